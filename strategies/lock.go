// Package strategies is the contract between lockbench and a lock: how one is
// taken and released, and how it describes itself.
package strategies

import (
	"context"
	"errors"
	"time"
)

var (
	// ErrNotAcquired means that the wait ran out while the lock was taken.
	ErrNotAcquired = errors.New("lock not acquired")
	// ErrNotHeld means that a release found the lock gone, or someone else's.
	ErrNotHeld = errors.New("lock no longer held")
)

// MaxFence is the highest fencing token: the largest integer that Lua and
// JavaScript hold exactly.
const MaxFence = 1<<53 - 1

// A Locker is one process's client of a lock. Many goroutines call it at once.
//
// It may also implement io.Closer, [Leaser] and [Warner].
type Locker interface {
	// Acquire takes the lock. It returns ErrNotAcquired when req.Wait runs out
	// and the context's error when ctx ends first. The context limits the wait
	// alone: a hold outlives it. A cancelled wait must leave nothing behind that
	// keeps others out.
	Acquire(ctx context.Context, req Request) (Hold, error)
}

// LockerFunc makes a function a [Locker].
type LockerFunc func(ctx context.Context, req Request) (Hold, error)

// Acquire calls f.
func (f LockerFunc) Acquire(ctx context.Context, req Request) (Hold, error) { return f(ctx, req) }

// A Request asks for one lock on behalf of one owner.
type Request struct {
	// Key names the lock. Whatever else a lock stores must contain Key or
	// Env.Namespace in its name, so that it is removed after the run.
	Key string
	// Owner is unique to an attempt, across processes. The same Owner asking
	// again is a re-entry.
	Owner string
	// Shared asks a read-write lock for a reader's hold. Other locks ignore it.
	Shared bool
	// Wait is the longest wait. Zero means try once.
	Wait time.Duration
	// Seed, unless zero, decides the jitter of [Retry.Poll].
	Seed uint64
	// OnWait, if set, is called through [Request.Waiting].
	OnWait func()
}

// Waiting tells the caller that the request was refused or queued and now
// waits. A lock should call it, so that faults need not guess at that moment.
func (r Request) Waiting() {
	if r.OnWait != nil {
		r.OnWait()
	}
}

// A Hold is a lock that was granted.
type Hold struct {
	// Release gives the lock up, even if ctx has already ended. It returns
	// ErrNotHeld when it can tell that the lock had been lost.
	Release func(ctx context.Context) error
	// Fence is a token from 0 to MaxFence, higher for every new holder and the
	// same on re-entry. It counts only when Fenced is set.
	Fence  int64
	Fenced bool
}

// A Leaser is a [Locker] whose server may grant another lease than Env.TTL.
type Leaser interface {
	// Lease is the lease really granted, or zero for a lock that has none.
	Lease() time.Duration
}

// A Warner is a [Locker] that can explain its own bad figures.
type Warner interface {
	// Warnings is called after the sale. Each names symptom, cause and remedy.
	// Equal texts from several processes are shown once.
	Warnings() []string
}
