package remote

import (
	"sync"
	"time"

	"github.com/lockbench/lockbench/internal/worker/launch"
	"github.com/lockbench/lockbench/internal/worker/wire"
)

// A relay stands between the coordinator and one trial's process.
type relay struct {
	*tunnel
	worker  *launch.Worker
	clock   *steadyClock
	running sync.WaitGroup
}

// startRelay returns nil if no process starts, and tells the coordinator either way.
func (h Host) startRelay(l *link, steady *steadyClock) *relay {
	l.post(frame{Kind: begun, Offset: steady.offset, ClockError: time.Duration(steady.bound)})
	workers, err := h.Workers.Launch(l.life, 1)
	if err != nil {
		l.post(frame{Kind: died, Text: err.Error()})
		return nil
	}
	r := &relay{tunnel: l.newTunnel(), worker: workers[0], clock: steady}
	r.running.Go(func() { r.passInstructions(h.Allow) })
	r.running.Go(r.passReports)
	r.running.Go(func() {
		<-r.life.Done()
		r.worker.Dismiss()
	})
	return r
}

// stop returns once the process is dead and the relay will send no more.
func (r *relay) stop() {
	if r != nil {
		r.close()
		r.running.Wait()
	}
}

func (r *relay) passInstructions(allow func(wire.Plan) error) {
	defer r.close()
	for {
		var instruction wire.Instruction
		if r.Receive(&instruction) != nil {
			return
		}
		if instruction.Plan != nil {
			if err := allow(*instruction.Plan); err != nil {
				_ = r.Send(wire.Report{Failed: err.Error()})
				return
			}
		}
		if instruction.Kind == wire.Open {
			instruction.At = r.clock.open(instruction.At)
		}
		_ = r.worker.Conn.Send(instruction) // passReports meets the same error
	}
}

func (r *relay) passReports() {
	for {
		var report wire.Report
		err := r.worker.Conn.Receive(&report)
		if err == nil && report.Failed == "" {
			err = r.clock.correct(&report)
		}
		if r.life.Err() != nil {
			return
		}
		if err != nil {
			r.link.post(frame{Kind: died, Text: r.worker.ExitReason()})
			return
		}
		if r.Send(report) != nil || report.Done != nil || report.Failed != "" {
			return
		}
	}
}
