package coordinator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockbench/lockbench/internal/audit"
	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/sys/clock"
)

const pingEvery = 100 * time.Millisecond

// A watch pings a server throughout the sale. The audit gets no further than its
// last answer, so a frozen server is never mistaken for a stuck lock.
type watch struct {
	*servers.Service
	stream *audit.Stream
	// before is the server's health at the start, and evicted the keys that it has dropped since.
	before  servers.Health
	evicted atomic.Int64

	// pinging is held to break the server on purpose, too.
	pinging sync.Mutex
	due     int64
	// broken means that a planned outage did not end as planned.
	broken bool
}

func (s *session) makeWatches(ctx context.Context) error {
	for _, server := range s.Services() {
		health, err := server.Health(ctx)
		if err != nil {
			return lostServer(server, err)
		}
		s.watches = append(s.watches, &watch{Service: server, stream: s.merger.Grow(), before: health})
	}
	return nil
}

func (s *session) startWatches(ctx context.Context) <-chan error {
	lost := make(chan error, len(s.watches))
	for _, w := range s.watches {
		w.due = clock.Now() + int64(pingEvery)
		go func() {
			for clock.Sleep(ctx, pingEvery) == nil {
				err := w.ping(ctx)
				if err != nil && ctx.Err() == nil {
					lost <- err
					return
				}
			}
		}()
	}
	return lost
}

func (w *watch) ping(ctx context.Context) error {
	w.pinging.Lock()
	defer w.pinging.Unlock()
	if w.broken {
		w.stream.Add(nil, clock.Now())
		return nil
	}
	// A client that ignores its deadline must not hold up the verdict, and the end
	// of one trial must not cancel a ping on a connection that others share.
	answer := make(chan error, 1)
	ping := w.Ping
	go func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lostAfter)
		defer cancel()
		answer <- ping(ctx)
	}()
	var err error
	select {
	case err = <-answer:
	case <-time.After(lostAfter):
		err = context.DeadlineExceeded
	case <-ctx.Done():
		return ctx.Err()
	}
	if err != nil {
		return lostServer(w.Service, err)
	}

	// Timed from when it was due, since the proxies and the stand-in stall with
	// this process.
	now := clock.Now()
	usual := int64(w.Info.RTTMs * float64(time.Millisecond))
	w.stream.Add(audit.StallEvents(w.due+usual, now, audit.NoWorker), now)
	err = w.checkRoom(ctx)
	w.due = clock.Now() + int64(pingEvery)
	return err
}

// checkRoom ends the sale before it can cost the user any more of their keys.
func (w *watch) checkRoom(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lostAfter)
	defer cancel()
	health, err := w.Health(ctx)
	if err != nil {
		return lostServer(w.Service, err)
	}
	w.evicted.Store(max(w.evicted.Load(), health.Evicted-w.before.Evicted))
	if trouble := cmp.Or(w.evictions(), health.Short); trouble != "" {
		return errors.New("the sale was stopped: " + trouble)
	}
	return nil
}

func (w *watch) evictions() string {
	if n := w.evicted.Load(); n > 0 {
		return fmt.Sprintf("%s evicted %d keys during the trial, perhaps some of yours", w.Info.Product, n)
	}
	return ""
}

func lostServer(server *servers.Service, err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("no answer for %s", lostAfter)
	}
	return fmt.Errorf("%s (%s) was lost: %w", server.Info.Product, server.Kind, err)
}

// confirmServers catches a server that died since its last ping.
func (s *session) confirmServers(ctx context.Context) error {
	for _, w := range s.watches {
		if err := w.ping(ctx); err != nil {
			s.serverLost = true
			return err
		}
	}
	return nil
}

// A cpuReading is the processor time that some processes had used by some time.
type cpuReading struct {
	at   int64
	used time.Duration
}

// coresSince is nil unless both readings were taken, of the same processes.
func (r cpuReading) coresSince(before cpuReading) *float64 {
	if before.at == 0 || r.at == 0 || r.used < before.used {
		return nil
	}
	return new(float64(r.used-before.used) / float64(r.at-before.at))
}

// serverCPU is the zero reading unless every server tells its time.
func (s *session) serverCPU(ctx context.Context) (total cpuReading) {
	ctx, cancel := context.WithTimeout(ctx, lostAfter)
	defer cancel()
	for _, service := range s.Services() {
		if service.CPU == nil {
			return cpuReading{}
		}
		used, err := service.CPU(ctx)
		if err != nil {
			return cpuReading{}
		}
		total = cpuReading{clock.Now(), total.used + used}
	}
	return total
}

// idleUsage measures the workers' CPU, their adapters' included, while a wanted
// lock stays unheld.
type idleUsage struct {
	since cpuReading
	cores float64
}

func (u *idleUsage) follow(idle bool, workers []*worker) {
	if idle == (u.since.at != 0) {
		return
	}
	now := cpuReading{at: clock.Now()}
	for _, w := range workers {
		if w.Process != nil {
			now.used += w.Process.CPU()
		}
	}
	if idle {
		u.since = now
	} else {
		*u = idleUsage{cores: *cmp.Or(now.coresSince(u.since), new(0.0))}
	}
}
