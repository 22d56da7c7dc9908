package coordinator

import (
	"context"
	"time"

	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/sys/clock"
)

// serverUsage measures the servers' CPU over the sale.
type serverUsage struct {
	since  int64
	before time.Duration
	known  bool
	cores  *float64
}

func (u *serverUsage) begin(ctx context.Context, services []*servers.Service) {
	u.before, u.known = serverCPU(ctx, services)
	u.since = clock.Now()
}

func (u *serverUsage) finish(ctx context.Context, services []*servers.Service) {
	if after, known := serverCPU(ctx, services); known && u.known && after >= u.before {
		u.cores = new(float64(after-u.before) / float64(clock.Since(u.since)))
	}
}

func serverCPU(ctx context.Context, services []*servers.Service) (total time.Duration, known bool) {
	ctx, cancel := context.WithTimeout(ctx, lostAfter)
	defer cancel()
	for _, service := range services {
		if service.CPU == nil {
			return 0, false
		}
		used, err := service.CPU(ctx)
		if err != nil {
			return 0, false
		}
		total += used
	}
	return total, len(services) > 0
}

// idleUsage measures the workers' CPU, their adapters' included, while a wanted
// lock stays unheld.
type idleUsage struct {
	since  int64
	before time.Duration
	cores  float64
}

func (u *idleUsage) follow(idle bool, workers []*worker) {
	if idle == (u.since != 0) {
		return
	}
	var used time.Duration
	for _, w := range workers {
		if w.Process != nil && !w.gone {
			used += w.Process.CPU()
		}
	}
	if idle {
		u.since, u.before = clock.Now(), used
	} else {
		u.since, u.cores = 0, float64(used-u.before)/float64(clock.Since(u.since))
	}
}
