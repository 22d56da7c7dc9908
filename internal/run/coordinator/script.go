package coordinator

import (
	"context"
	"slices"
	"sync"

	"github.com/lockbench/lockbench/internal/audit"
	"github.com/lockbench/lockbench/internal/fault"
	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/sys/clock"
	"github.com/lockbench/lockbench/internal/worker/wire"
	"github.com/lockbench/lockbench/workload"
)

// faults are a trial's script or its strikes, if any, played in goroutines of their own.
type faults struct {
	engine *fault.Engine
	news   chan wire.Progress
	// dating keeps the stream in order.
	dating  sync.Mutex
	stream  *audit.Stream
	running sync.WaitGroup
	// over delivers once, when all has been played.
	over    chan error
	failure error
}

// stamp adds events that happen now. With none, it only says that nothing else has happened.
func (f *faults) stamp(events ...audit.Event) {
	f.dating.Lock()
	defer f.dating.Unlock()
	now := clock.Now()
	for i := range events {
		events[i].At = now
	}
	f.stream.Add(events, now)
}

func (f *faults) mark(step workload.Step, value int64) {
	f.stamp(audit.Event{Step: step, Value: value, Worker: audit.NoWorker})
}

func (s *session) startFaults(ctx context.Context) {
	f := &faults{engine: fault.NewEngine(), news: make(chan wire.Progress, fault.MaxBuyers), over: make(chan error, 1),
		stream: s.merger.Grow()}
	f.engine.Stamp = func(e audit.Event) { f.stamp(e) }
	s.faults = f
	if s.Fault == nil {
		striker := s.newStriker()
		f.running.Go(func() { f.over <- striker.play(ctx) })
		return
	}

	workers := slices.Clone(s.workers)
	script := &fault.Script{
		Engine: f.engine, Workers: len(workers), FirstBuyer: s.Clients, Lease: s.lease, Wait: s.Wait,
		Send: func(worker int, instruction wire.Instruction) { workers[worker].send(instruction) },
		News: f.news,
		Target: fault.Target{Process: workers[0], Number: 1, Links: s.links[0], Break: s.breaker(s.Lock),
			Server: product(s.Lock)},
		Server: s.Lock,
	}
	f.mark(audit.FaultBegan, 0)
	f.running.Go(func() { f.over <- s.Fault.Play(ctx, script) })
}

func product(server *servers.Service) string {
	if server == nil {
		return ""
	}
	return server.Info.Product
}

// breaker breaks a server while the watch on it looks away. It is nil for a server
// that is not the trial's own.
func (s *session) breaker(server *servers.Service) func(context.Context, servers.Breakage) (string, error) {
	if server == nil || server.Undergo == nil {
		return nil
	}
	w := s.watches[slices.Index(s.Services(), server)]
	return func(ctx context.Context, breakage servers.Breakage) (string, error) {
		w.pinging.Lock()
		defer w.pinging.Unlock()
		story, err := server.Undergo(ctx, breakage)
		w.broken = err != nil
		w.due = clock.Now() + int64(pingEvery)
		return story, err
	}
}
