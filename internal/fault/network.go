package fault

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/lockbench/lockbench/internal/conn/proxy"
	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/worker/wire"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/workload"
)

// The steps that strike between the holder and the lock's server. They aim at single
// requests on the wire, so they need no help from the lock, and cannot be misled by it.

// traffic is how many requests one uncontended call sends through a link.
type traffic struct{ acquire, release int }

const (
	// The first rehearsal may load scripts, and any may meet a renewal; the least count is the call's own.
	rehearsals = 3
	// rehearsalWait is ample for a free lock, and far below the longest leases.
	rehearsalWait = 5 * time.Second
	nameTheServer = "; say where it lives, as in --exec NAME:mysql=COMMAND, and take its address from the environment"
)

func (s *Script) rehearse() {
	s.sent = traffic{math.MaxInt, math.MaxInt}
	for range rehearsals {
		s.sent.acquire = min(s.sent.acquire, s.countCall())
		s.sent.release = min(s.sent.release, s.countCall())
	}
	if s.sent.acquire == 0 {
		s.fail(OutOfReach("this lock sent nothing to the server that lockbench gave it" + nameTheServer))
	}
}

// countCall has the victim's process take the lock, or give it back. It tells how many requests passed one link.
func (s *Script) countCall() int {
	recording := proxy.Record(s.Links)
	news := s.call(victimsWorker, wire.Instruction{Wait: rehearsalWait})
	requests := recording.Stop()
	if news.Outcome == workload.GaveUp {
		s.fail(Hopeless(fmt.Sprintf("with nobody else about, the lock stayed taken for %s: "+
			"its release may free nothing; try lockbench check", rehearsalWait)))
	} else if news.Err != "" {
		s.fail(errors.New("the lock failed with nobody else about: " + news.Err))
	}
	if s.Server.Kind == strategies.Etcd {
		return len(requests) // its client takes the endpoints in turn
	}
	sent := make([]int, len(s.Links))
	for _, request := range requests {
		sent[request.Link]++
	}
	return slices.Max(sent)
}

func (s *Script) call(worker int, call wire.Instruction) (news wire.Progress) {
	if s.err != nil {
		return news
	}
	call.Kind = wire.Rehearse
	s.Send(worker, call)
	select {
	case <-s.ctx.Done():
		s.fail(s.ctx.Err())
	case <-time.After(patience + call.Wait):
		s.fail(errTooSlow)
	case news = <-s.News:
	}
	return news
}

// atRequest is the trigger of a request that the victim is about to send. It fails if the
// victim's call ends without it.
func (s *Script) atRequest(_ context.Context, target *Target) error {
	s.await(patience, func() bool { return s.catch.CaughtAt() != 0 || s.victim.finished() })
	if s.catch.CaughtAt() == 0 {
		return errors.New("the fault never struck: the request that it waited for was not sent")
	}
	target.Catch = s.catch
	return nil
}

func (s *Script) loseReply() {
	// In SQL the grant follows BEGIN or SET; elsewhere it is the first request.
	aim := proxy.Aim{AtReply: true}
	if servers.IsSQL(s.Server.Kind) {
		aim.Skip = s.sent.acquire - 1
	}
	s.catch = proxy.Arm(s.Links, aim)
	s.victim = s.start(victimsWorker, s.Wait, 0)
	s.strike(Injection{Action: Drop, Trigger: s.atRequest, Story: "the server's reply to an acquire is lost"}, "")
	// A library that tries again may now wait for its own lease to run out.
	s.awaitAtMost(s.Lease/2, func() bool { return !s.victim.silent() })
}

// stallRelease holds back the first or the last request of a release. With no link
// to hold a request in, the victim is stalled just before its release.
func (s *Script) stallRelease(last bool) {
	const ending = "the stale release goes on"
	story := "the holder's release is held up"
	if len(s.Links) == 0 {
		s.haltVictim(workload.BeforeRelease)
		s.strike(Injection{Action: Mark, Story: story}, ending)
		return
	}
	s.rehearse()
	if s.sent.release == 0 {
		s.fail(OutOfReach("this lock's release returns without having sent anything"))
	}
	if s.err != nil {
		return
	}
	// Every request from there on is held, or the client's own retry would get through.
	aim := proxy.Aim{Every: true}
	if last {
		aim.Skip = s.sent.release - 1
		story = "the last command of " + story
	}
	s.haltVictim(workload.BeforeRelease)
	s.catch = proxy.Arm(s.Links, aim)
	if s.victim.halted() {
		s.resume(s.victim, workload.GoOn)
	}
	s.strike(Injection{Action: Delay, Trigger: s.atRequest, Story: story}, ending)
}

func (s *Script) awaitRelease() {
	if !s.victim.finished() {
		s.finish(s.victim)
		return
	}
	// The client has timed out, so only the server's reply shows that the release ran.
	select {
	case <-s.catch.Answered():
	case <-time.After(s.Lease / 4):
	case <-s.ctx.Done():
	}
}

// leaveBareMajority keeps the victim from all of Redlock's nodes that it can do without, the last ones.
func (s *Script) leaveBareMajority() {
	if s.Server.Kind != strategies.Redlock {
		return
	}
	for _, link := range s.Links[len(s.Links)/2+1:] {
		link.Close()
	}
	s.Note("the holder's process can reach only a bare majority of the nodes")
}

// Whereabouts is no fault, but the test of whether a lock lives on the server that
// it was given. The rival's process gets another, empty server of that kind, so only
// a lock that is kept elsewhere can refuse it. Its error is then OutOfReach.
var Whereabouts = &Fault{Reach: Holder, MinLease: longLease, steps: "locate"}

func (s *Script) locate() {
	if s.call(victimsWorker, wire.Instruction{Wait: rehearsalWait, Fill: true}).Err == "" {
		news := s.call(rivalsWorker, wire.Instruction{Wait: min(time.Second, s.Lease/3)})
		s.call(victimsWorker, wire.Instruction{}) // the release, which spares the user's other server a stray lock
		if news.Outcome == workload.GaveUp {
			s.fail(OutOfReach(fmt.Sprintf("this lock is not kept on the %s that lockbench gave it%s",
				s.Server.Kind, nameTheServer)))
		}
	}
	s.fail(Hopeless("there is no sale in this trial"))
}
