package coordinator

import (
	"cmp"
	"context"
	"time"

	"github.com/lockbench/lockbench/internal/sys/clock"
)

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
