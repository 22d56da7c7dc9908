package coordinator

import (
	"cmp"
	"context"
	"sync"

	"github.com/lockbench/lockbench/internal/audit"
	"github.com/lockbench/lockbench/internal/conn/proxy"
	"github.com/lockbench/lockbench/internal/fault"
	"github.com/lockbench/lockbench/internal/sys/clock"
	"github.com/lockbench/lockbench/internal/worker/wire"
	"github.com/lockbench/lockbench/workload"
)

// A script is a fault being played, in a goroutine of its own.
type script struct {
	news    chan wire.Progress
	log     eventLog
	running sync.WaitGroup
	// notes are the script's own until it has ended.
	notes   []audit.Note
	failure error
}

func (c *script) hear(progress wire.Progress) {
	select {
	case c.news <- progress:
	default: // the script is over, and nobody listens
	}
}

func (c *script) mark(step workload.Step, value int64) {
	c.log.stamp(audit.Event{Step: step, Value: value, Worker: audit.NoWorker})
}

func (c *script) note(text string) {
	c.notes = append(c.notes, audit.Note{At: clock.Now(), Text: text})
}

func (s *session) startScript(ctx context.Context, links []*proxy.Proxy) <-chan error {
	c := &script{news: make(chan wire.Progress, fault.MaxBuyers)}
	s.script = c
	victim := s.workers[0]
	stage := &fault.Stage{
		Workers: len(s.workers), FirstBuyer: s.Clients, Lease: cmp.Or(s.lease(), s.TTL), Wait: s.Wait,
		Send: func(worker int, instruction wire.Instruction) { s.workers[worker].send(instruction) },
		News: c.news,
		Note: c.note,
		Strike: func(text string) {
			c.mark(audit.Struck, 0)
			c.note(text)
		},
		Pause: func() error {
			victim.paused.Store(true)
			return victim.Process.Pause()
		},
		Resume: func() error {
			defer victim.paused.Store(false)
			return victim.Process.Resume()
		},
		Kill: func() {
			victim.doomed.Store(true)
			victim.Process.Kill()
		},
		Links:  links,
		Server: s.Lock,
		Break: func(ctx context.Context) (story string, err error) {
			s.watches[0].excuse(func() error {
				story, err = s.Lock.Break(ctx)
				return err
			})
			return story, err
		},
	}

	over := make(chan error, 1)
	c.mark(audit.FaultBegan, 0)
	c.running.Go(func() { over <- s.Fault.Play(ctx, stage) })
	return over
}
