package locktest

import (
	"context"
	"runtime/pprof"
	"strings"
	"time"
)

// leakCheck runs last, when whatever a library starts once for the whole process
// is already there.
var leakCheck = check{"no goroutine outlives Close", exact, leaks}

// leaks marks the lock's goroutines with a profiler label, which their children
// inherit. Comparing all goroutines before and after would blame the lock for
// those of parallel tests, and of a server in this process.
func leaks(b *bench) {
	pprof.Do(b.ctx, pprof.Labels("locktest", b.env.Namespace), func(context.Context) {
		cancellingInFlight(b)
		b.closeAll()
	})
	deadline := time.Now().Add(b.patience)
	for pause := time.Millisecond; ; pause = min(2*pause, time.Second) {
		left := b.labelledGoroutines()
		if left == "" {
			return
		}
		if time.Now().After(deadline) {
			b.failf("goroutines were still running %v after Close:\n%s", b.patience, left)
		}
		time.Sleep(pause)
	}
}

func (b *bench) labelledGoroutines() (stacks string) {
	var profile strings.Builder
	if err := pprof.Lookup("goroutine").WriteTo(&profile, 1); err != nil {
		b.failf("listing goroutines: %w", err)
	}
	for stack := range strings.SplitSeq(profile.String(), "\n\n") {
		if strings.Contains(stack, b.env.Namespace) {
			stacks += stack + "\n"
		}
	}
	return stacks
}
