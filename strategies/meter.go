package strategies

import (
	"sync"
	"sync/atomic"
	"time"
)

// A Meter counts a client's traffic. A lock that leaves it untouched gets no
// commands_per_attempt. A nil Meter counts nothing.
type Meter struct {
	commands atomic.Int64

	mu    sync.Mutex
	pools []func() time.Duration
}

// Sent counts n requests to a server.
func (m *Meter) Sent(n int) {
	if m != nil {
		m.commands.Add(int64(n))
	}
}

// WatchPool adds a connection pool, as a function that gives the total time
// that callers have waited for it.
func (m *Meter) WatchPool(waited func() time.Duration) {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.pools = append(m.pools, waited)
}

// Totals returns the requests sent and the time waited for pools so far.
func (m *Meter) Totals() (commands int64, poolWait time.Duration) {
	if m == nil {
		return 0, 0
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, waited := range m.pools {
		poolWait += waited()
	}
	return m.commands.Load(), poolWait
}
