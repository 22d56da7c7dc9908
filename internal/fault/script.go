package fault

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/lockbench/lockbench/internal/conn/proxy"
	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/worker/script"
	"github.com/lockbench/lockbench/internal/worker/wire"
	"github.com/lockbench/lockbench/workload"
)

// A Script is a fault's steps as they are played: what they can see and do.
type Script struct {
	Workers int
	// FirstBuyer is the victim's number; the script's other buyers follow it.
	FirstBuyer  int
	Lease, Wait time.Duration

	Send func(worker int, instruction wire.Instruction)
	News <-chan wire.Progress
	*Engine

	// Target is the victim's process, its links to the lock's servers, and those servers.
	Target
	Server *servers.Service

	ctx context.Context
	// err is the first failure. From then on nothing strikes, and nothing is waited for.
	err error

	buyers, waiters []*buyer
	// victim is A. second is the rival that got in, if one did.
	victim, second *buyer
	// sent is what the rehearsal counted.
	sent  traffic
	catch *proxy.Catch
	// ending tells the end of the strike that is under way.
	ending string
}

// Play runs the fault's steps. Its error, unless it [Skips], says why the trial shows nothing.
func (f *Fault) Play(ctx context.Context, s *Script) error {
	s.ctx = ctx
	for _, step := range script.Split(f.steps) {
		if s.err == nil {
			s.do(step)
		}
	}
	s.heal()
	if s.catch != nil {
		s.catch.Disarm()
	}
	return cmp.Or(ctx.Err(), s.err)
}

// strikes are the steps that begin a fault, with the stories of its beginning and its end.
var strikes = map[string]struct {
	action        Action
	story, ending string
}{
	"dawdle":   {Mark, "the holder works on and on", ""},
	"reenter":  {Mark, "the holder asks for its own lock again", ""},
	"unlock":   {Mark, "the holder releases before its write", ""},
	"pause":    {Pause, "the holder's process is stopped (SIGSTOP)", "the holder's process runs again"},
	"kill":     {Kill, "the holder's process is killed (SIGKILL)", ""},
	"cut":      {Cut, "the holder's process is cut off from the lock's server", "the network heals"},
	"failover": {Failover, "the lock's server goes down", ""},
	"restart":  {Restart, "the lock's server goes down", ""},
}

// do plays a step. The notation is that of check's scenes, and a verb that both have means the same. But
// the owners here are buyers, so one who holds the lock has read the stock, and writes before it releases.
func (s *Script) do(step script.Step) {
	if strike, ok := strikes[step.Verb]; ok {
		s.strike(Injection{Action: strike.action, Story: strike.story}, strike.ending)
	}
	switch step.Verb {
	case "take":
		s.haltVictim(workload.AfterRead)
	case "reenter":
		s.misstep(workload.Reenter)
	case "unlock":
		s.misstep(workload.ReleaseEarly)
	case "free":
		s.finish(map[string]*buyer{"A": s.victim, "X": s.second}[step.Word()])
	case "probe":
		s.rival(map[string]int{"X": rivalsWorker, "Y": (rivalsWorker + 1) % s.Workers}[step.Word()], 0)
	case "watch":
		s.rivalsUntilAdmitted(step.Time(s.Lease), 0)
	case "claim":
		s.rivalsUntilAdmitted(step.Time(s.Lease), workload.AfterRead)
	case "queue":
		s.queueWaiters()
	case "await-queue":
		// A fair lock whose lease has run out turns rivals away for the sake of the
		// frozen waiters. They get their turn, or it would pass for safe.
		s.awaitAtMost(s.Lease/2, func() bool {
			return s.second != nil || slices.ContainsFunc(s.waiters, func(b *buyer) bool { return b.Admitted })
		})
	case "heal":
		s.heal()
	case "rehearse":
		s.rehearse()
	case "lose-reply":
		s.loseReply()
	case "stall-release":
		s.stallRelease(step.Word() == "last")
	case "await-release":
		s.awaitRelease()
	case "freeze-replica":
		// It goes before the rehearsal: a replica that got one of its grants and not the
		// release would turn the rival away, and the lock would pass for safe.
		if s.Server.FreezeReplica != nil {
			s.fail(s.Server.FreezeReplica(s.ctx))
		}
	case "bare-majority":
		s.leaveBareMajority()
	case "locate":
		s.locate()
	}
}

func (s *Script) fail(err error) { s.err = cmp.Or(s.err, err) }

func (s *Script) strike(in Injection, ending string) {
	if s.err != nil {
		return
	}
	in.Target = s.Target
	_, err := s.Inject(s.ctx, in)
	s.fail(err)
	if err == nil {
		s.ending = ending
	}
}

func (s *Script) heal() {
	if s.ending != "" {
		s.Note(s.ending)
		s.ending = ""
	}
	s.fail(s.Heal())
}
