package campaign

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/lockbench/lockbench/internal/fault"
	"github.com/lockbench/lockbench/internal/run/coordinator"
	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/worker/execlock"
	"github.com/lockbench/lockbench/strategies"
)

// An examination is what must be found out about a user's lock before a fault can
// be trusted to strike it.
type examination struct {
	// elsewhere, if set, says that the lock is not kept on the server that it was given.
	elsewhere error
	located   bool
	lease     *execlock.Lease
}

func (c *Campaign) examineUsersLocks(ctx context.Context) error {
	known := map[string]*examination{}
	for _, cell := range c.runnable() {
		if !cell.trial.Entry.UsersOwn || cell.Service || cell.trial.Lock == nil {
			continue
		}
		e := cmp.Or(known[cell.Strategy], &examination{})
		known[cell.Strategy] = e
		if err := cmp.Or(cell.locate(ctx, e), ctx.Err()); err != nil {
			return err
		}
		if err := cell.learnLease(ctx, e); err != nil {
			return fmt.Errorf("%s: %w", cell.Strategy, err)
		}
	}
	return nil
}

// locate keeps faults and distances from a server that does not keep the lock.
func (c *cell) locate(ctx context.Context, e *examination) error {
	t := c.trial
	_, distant := t.Distances[t.Lock.Kind]
	distant = distant || t.AddRTT > 0
	struck := c.during.Has(func(k *fault.Kind) bool {
		return k.Breaks() && k.Aim != fault.AtHolder && k.Aim != fault.AtStore
	})
	if !distant && !struck && (t.Fault == nil || t.Fault.Reach < fault.Release) {
		return nil
	}
	if !e.located {
		e.elsewhere = c.whereabouts(ctx, t)
		e.located = true
	}
	switch {
	case e.elsewhere == nil:
	case distant || struck:
		return Refusal{fmt.Errorf("%s: %w", c.Strategy, e.elsewhere)}
	default:
		c.skip(e.elsewhere)
	}
	return nil
}

// whereabouts is nil unless the lock is shown to live elsewhere. Without a second
// server to show that, it rests on the rehearsal, which sees whether anything is sent.
func (c *Campaign) whereabouts(ctx context.Context, t coordinator.Trial) error {
	spare := servers.NewFleet(c.name, servers.Options{Embedded: c.Servers.Embedded})
	defer func() { _ = spare.Close() }() // fails only for a guest
	t.RivalsLock, _ = spare.Get(ctx, t.Lock.Kind)
	if t.RivalsLock == nil {
		return nil
	}
	t.Namespace = c.newNamespace()
	t.Fault = fault.Whereabouts
	t.During = nil
	t.TTL = t.Fault.MinLease
	t.Clients, t.Procs, t.Clicks = 2, 2, 1
	t.AddRTT, t.Distances = 0, nil
	if _, err := coordinator.Run(ctx, t); fault.Skips(err) {
		return err
	}
	return nil // any other trouble will show in the trials themselves
}

// learnLease times an adapter's lease, which need not be the one that it is asked for.
func (c *cell) learnLease(ctx context.Context, e *examination) error {
	t := &c.trial
	if t.Entry.Command == nil || c.Skipped != "" || t.Fault == nil && t.During == nil {
		return nil
	}
	if e.lease == nil {
		addresses, err := t.Lock.AdapterAddresses(ctx)
		if err != nil {
			return err
		}
		adapter := execlock.Definition{Name: c.Strategy, Server: t.Entry.Needs, Command: t.Entry.Command}
		env := strategies.Env{Servers: addresses, Namespace: c.newNamespace(), TTL: min(c.TTL, time.Second)}
		lease, err := execlock.MeasureLease(ctx, adapter, t.Environment, env, c.note)
		if err != nil {
			return err
		}
		e.lease = &lease
	}
	t.Lease = new(e.lease.At(t.TTL))
	if remark := e.lease.Remark(); remark != "" {
		c.remarks = append(c.remarks, remark)
	}
	if t.Fault != nil && *t.Lease > t.TTL {
		// Buyers must outwait a dead holder's lease, or nothing can be said.
		t.Wait = max(t.Wait, t.StuckAfter(*t.Lease)+time.Second)
	}
	*t = c.reseeded(*t, 0)
	if err := t.During.Fit(t.Length(), cmp.Or(*t.Lease, t.TTL)); err != nil {
		return Refusal{fmt.Errorf("--during: with its lease of %s, %w", *t.Lease, err)}
	}
	return nil
}
