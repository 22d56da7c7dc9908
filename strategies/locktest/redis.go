package locktest

import (
	"sync"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
)

// Redis starts a stand-in for Redis inside the test's process, and returns its
// URL. It is miniredis with keys that really expire, and stops with the test.
func Redis(t testing.TB) string {
	t.Helper()
	server := miniredis.RunT(t)
	var expiring sync.WaitGroup
	t.Cleanup(expiring.Wait)
	expiring.Go(func() {
		// Its own ClockTTL would let keys expire in the middle of a script.
		for last := time.Now(); t.Context().Err() == nil; {
			time.Sleep(5 * time.Millisecond)
			step := time.Since(last)
			server.FastForward(step)
			last = last.Add(step)
		}
	})
	return "redis://" + server.Addr()
}
