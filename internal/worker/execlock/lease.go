package execlock

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/lockbench/lockbench/internal/sys/clock"
	"github.com/lockbench/lockbench/internal/sys/process"
	"github.com/lockbench/lockbench/strategies"
)

// A LeaseKind says what frees the lock of a holder that has stopped.
type LeaseKind int

const (
	// AsAsked is a lease of ttl_ms. It is also assumed of a lock that kept nobody out.
	AsAsked LeaseKind = iota
	// Claimed is the ready line's lease_ms, which may be zero.
	Claimed
	// Timed is a lease of another length than ttl_ms, such as a session's.
	Timed
	// UntilDeath is no lease: the lock lives with its holder's connection.
	UntilDeath
	// Endless is no lease, or one of over a minute: not even the holder's death freed the lock.
	Endless
)

// A Lease is what [MeasureLease] found.
type Lease struct {
	Kind LeaseKind
	// Length is zero for a lock that has none. Asked is the ttl_ms that it was found with.
	Length, Asked time.Duration
}

// At is the lease to reckon with under any --ttl, and zero if there is none.
func (l Lease) At(ttl time.Duration) time.Duration {
	switch {
	case l.Kind == AsAsked:
		return ttl
	case l.Kind == Timed && l.Length > l.Asked:
		// It may be the server's minimum. Too short a guess would pass a pause as safe.
		return max(l.Length, ttl)
	}
	return l.Length
}

// Remark tells the user of a lease that was measured and is not --ttl. It is empty otherwise.
func (l Lease) Remark() string {
	switch l.Kind {
	case Timed:
		return fmt.Sprintf(
			`its lease was measured as %v when %v was asked for; claim "lease_ms" in the ready line to save the wait`,
			l.Length, l.Asked)
	case UntilDeath:
		return `it has no lease: a stopped holder kept the lock for a minute, and lost it when killed; claim ` +
			`"lease_ms": 0 in the ready line to save the wait`
	case Endless:
		return `it has no lease, or one of over a minute: a stopped holder kept the lock that long, and still when ` +
			`killed; claim "lease_ms" in the ready line to save the wait`
	}
	return ""
}

// MeasureLease returns the lease that the adapter claims, or else times it, for up to
// 65 s: one process fills a lock and is stopped, which also stops its renewals, and
// another keeps asking. progress, if not nil, gets a line about once a second. The
// lock's key begins with env.Namespace, and the caller removes what is left of it.
func MeasureLease(
	ctx context.Context,
	d Definition,
	environment map[string]string,
	env strategies.Env,
	progress func(line string),
) (Lease, error) {
	if env.TTL > time.Minute {
		env.TTL = time.Second
	}
	holder, err := open(ctx, d, environment, env)
	if err != nil {
		return Lease{}, err
	}
	defer holder.Close()
	defer holder.Process.Kill() // it may be stopped
	if holder.Claims.LeaseMs != nil {
		return Lease{Claimed, holder.Lease(), env.TTL}, nil
	}
	rival, err := open(ctx, d, environment, env)
	if err != nil {
		return Lease{}, err
	}
	defer rival.Close()
	trial := leaseTrial{holder: holder, rival: rival, key: env.Namespace + ":lease:" + randomID(), progress: progress}
	lease, err := trial.run(ctx)
	if err != nil {
		return Lease{}, fmt.Errorf(`measuring the lease of %s (a "lease_ms" in its ready line would spare this): %w`,
			d.Name, err)
	}
	return lease, nil
}

type leaseTrial struct {
	holder, rival *Locker
	key           string
	progress      func(string)

	// The lease began between asked and stopped, and still ran at refused.
	asked, stopped, refused time.Time
}

func (t *leaseTrial) run(ctx context.Context) (Lease, error) {
	limits := t.holder.limits
	ttl := t.holder.ttl
	t.asked = time.Now()
	for range t.holder.Claims.Model.Capacity() {
		request := strategies.Request{Key: t.key, Owner: "holder-" + randomID(), Wait: limits.dead}
		_, err := t.holder.Acquire(ctx, request)
		if errors.Is(err, strategies.ErrNotAcquired) {
			err = errors.New("it refused a lock that was free")
		}
		if err != nil {
			return Lease{}, err
		}
	}
	if !process.CanPause {
		t.holder.Process.Kill()
	} else if err := t.holder.Process.Pause(); err != nil {
		return Lease{}, err
	}
	t.stopped = time.Now()
	freed, err := t.askUntil(ctx, t.stopped.Add(limits.stopped))
	if err != nil {
		return Lease{}, err
	}
	if !freed.IsZero() {
		return leaseBetween(t.refused.Sub(t.stopped), freed.Sub(t.asked), ttl), nil
	}
	t.holder.Process.Kill()
	freed, err = t.askUntil(ctx, time.Now().Add(limits.dead))
	if freed.IsZero() {
		return Lease{Kind: Endless, Asked: ttl}, err
	}
	return Lease{Kind: UntilDeath, Asked: ttl}, nil
}

// askUntil returns when the rival was granted the lock, or zero if it never was.
// An error counts as a refusal, since some libraries refuse so.
func (t *leaseTrial) askUntil(ctx context.Context, deadline time.Time) (time.Time, error) {
	var shown time.Duration
	for {
		sent := time.Now()
		hold, err := t.rival.Acquire(ctx, strategies.Request{Key: t.key, Owner: "rival-" + randomID()})
		if err == nil {
			freed := time.Now()
			_ = hold.Release(ctx) // the lease is known by now
			return freed, nil
		}
		if closed(t.rival.gone) {
			return time.Time{}, t.rival.err
		}
		t.refused = sent
		if sent.After(deadline) {
			return time.Time{}, t.stillServes(ctx, err)
		}
		waited := time.Since(t.stopped)
		if t.progress != nil && waited >= shown+time.Second {
			shown = waited.Truncate(time.Second)
			const line = `timing the lease of %s: %v of at most 65s (a "lease_ms" in its ready line saves this wait)`
			t.progress(fmt.Sprintf(line, t.rival.name, shown))
		}
		pause := min(max(waited/40, 10*time.Millisecond), 250*time.Millisecond)
		if err := clock.Sleep(ctx, pause); err != nil {
			return time.Time{}, err
		}
	}
}

// stillServes keeps a server that has gone from passing for a lock that is held.
func (t *leaseTrial) stillServes(ctx context.Context, refusal error) error {
	hold, err := t.rival.Acquire(ctx, strategies.Request{Key: t.key + ":" + randomID(), Owner: "rival-" + randomID()})
	switch {
	case err == nil:
		_ = hold.Release(ctx)
	case errors.Is(err, strategies.ErrNotAcquired) && errors.Is(refusal, strategies.ErrNotAcquired):
		return errors.New(`it refuses a free lock when "wait_ms" is 0, which means to try once`)
	}
	return err
}

// leaseBetween names a lease that is known to lie between two lengths. least is
// negative if the rival was never refused.
func leaseBetween(least, most, ttl time.Duration) Lease {
	slack := ttl / 10
	if least < 0 || least <= ttl+slack && most >= ttl-slack && most <= 2*ttl+time.Second {
		return Lease{AsAsked, ttl, ttl}
	}
	whole := most.Truncate(time.Second)
	if whole > 0 && whole >= least {
		return Lease{Timed, whole, ttl}
	}
	return Lease{Timed, most.Round(10 * time.Millisecond), ttl}
}
