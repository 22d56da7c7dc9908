package audit

import (
	"cmp"
	"time"

	"github.com/lockbench/lockbench/internal/audit/lockmodel"
	"github.com/lockbench/lockbench/strategies"
)

// A Sale is the load of one trial, as the flags describe it.
type Sale struct {
	Clients, Procs, Items, Clicks int
	// Segments is at least 1. Threads is zero for no cap.
	Segments, Threads int
	// Permits is what a semaphore is asked to admit, and zero for other strategies.
	Permits int
	// Readers is the share of the attempts that only read the stock.
	Readers float64
	// Stock is zero where it must never run out.
	Stock int64
	Skew  float64

	Hold, TTL, Wait        time.Duration
	Retry                  strategies.Retry
	Ramp, Duration, Warmup time.Duration
	// Rate above zero opens the loop.
	Rate         float64
	EvenArrivals bool
	// Spike crowds a ramp's arrivals at its start. Surge is the factor of each surge.
	Spike bool
	Surge float64
	// Patience, unless zero, is how long a buyer waits for an answer. Retries is how
	// often one who got none asks again.
	Patience time.Duration
	Retries  int
	Precheck string
	// Cancel is the share of a flow's successful buyers who give their order back.
	Cancel float64

	// Pool is zero for each server's default.
	Pool     int
	Pipeline bool
	// AddRTT is the distance to every server that has none of its own.
	AddRTT time.Duration
	Seed   int64
}

// endlessStock outlasts any trial, and is exact in Lua's numbers.
const endlessStock = 1_000_000_000_000

// InitialStock is what each item is filled with.
func (s Sale) InitialStock() int64 {
	if s.Stock == 0 {
		return endlessStock
	}
	return s.Stock
}

// Impatient tells whether buyers stop waiting, or ask again.
func (s Sale) Impatient() bool { return s.Patience > 0 || s.Retries > 0 }

// PoolFor is the pool size for a kind of server.
func (s Sale) PoolFor(kind strategies.Server) int {
	switch {
	case s.Pool > 0:
		return s.Pool
	case kind == strategies.MySQL || kind == strategies.Postgres:
		return 10
	}
	return 64
}

// Length is that of the measured window, or of a rush's ramp.
func (s Sale) Length() time.Duration { return cmp.Or(s.Duration, s.Ramp) }

func (s Sale) steady() bool { return s.Duration > 0 }

// repeats tells whether a person may ask more than once.
func (s Sale) repeats() bool { return s.Clicks > 1 || s.Retries > 0 }

// Setup is what the audit must know before the first event.
type Setup struct {
	// The buyers of the Sale are numbered from 0, and Clicks consecutive ones are one person.
	// Those from Clients up belong to the fault, and the first of them is its victim.
	Sale
	// Start is the common start.
	Start int64
	// GuardedWrite means that buyers are admitted in one place, and the store then
	// refuses any order beyond its own stock.
	GuardedWrite bool

	// Service means that the user's own service sells. It is Silent if its replies do not
	// tell what happened. ListsOrders and AsksPending say which commands it has.
	// Limits means that it has a reply for a person who has bought already.
	Service, Silent, ListsOrders, AsksPending, Limits bool

	// Locked means that buyers take a lock: the item's, unless they name one.
	Locked, NamesLocks bool
	// Model says who may hold it together.
	Model lockmodel.Model
	// Lease is what stalls and holds are compared with; Expires says whether the
	// lock really has one.
	Lease   time.Duration
	Expires bool
	// ClockErrors bounds each worker's clock error. It is zero on one host.
	ClockErrors []time.Duration

	// Fault means that a script runs before the crowd is let in, and During that
	// strikes land while the crowd is at work.
	Fault, During bool
	Trace         bool
}

// StuckAfter is how long a wanted lock may stay unheld: two leases and the longest retry pause.
func (s Sale) StuckAfter(lease time.Duration) time.Duration {
	return max(2*lease+s.Retry.Max, 2*time.Second)
}

func (s Setup) calm() bool { return !s.Fault && !s.During }

func (s Setup) sinceStart(at int64) time.Duration { return time.Duration(at - s.Start) }
