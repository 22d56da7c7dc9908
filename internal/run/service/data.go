package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/lockbench/lockbench/internal/servers/state"
	"github.com/lockbench/lockbench/internal/worker/wire"
	"github.com/lockbench/lockbench/strategies"
)

// What a sale does with the data in the service's servers: it puts them back, and asks the invariants.

// writeCounters are queries whose answer changes when anybody writes.
var writeCounters = map[strategies.Server]string{
	strategies.Postgres: "SELECT txid_current_snapshot()::text",
	strategies.MySQL:    "SELECT count FROM information_schema.innodb_metrics WHERE name = 'os_log_bytes_written'",
}

// openData refuses an invariant that cannot judge the sale, and saves what the next trial must start from.
func (c *Counter) openData(ctx context.Context, plan wire.Plan) (err error) {
	if !c.Restores && !c.HasInvariants() {
		return nil
	}
	if c.data, err = state.Open(ctx, c.setting.Servers, false); err != nil {
		return err
	}
	broken, err := c.brokenInvariants(ctx)
	if broken != "" {
		err = errors.New(
			"before anybody buys, " + broken + ": correct the query, or the data that the sale starts from",
		)
	}
	if err != nil || !c.Restores {
		return err
	}
	if err := c.data.Restorable(); err != nil {
		if plan.Stock == 0 && plan.Duration > 0 { // it can go on from where the last one ended
			return nil
		}
		return err
	}
	start := fmt.Sprint(c.earlierOrders, c.earlierListed, *cmp.Or(c.stock.Units, new(int64)))
	c.firstStart = cmp.Or(c.firstStart, start)
	if start != c.firstStart {
		return errors.New("lockbench restored the servers, but the counts are not those of the first trial's start, " +
			"so the service keeps state somewhere else: give --before a command that resets it")
	}
	c.saved, err = c.data.Save(ctx)
	return err
}

// Close restores the data after a sale that ran to its end. A failure is that of the next.
func (c saleCount) Close(whole bool) {
	if whole && c.saved != nil {
		c.unrestored = c.saved.Restore(c.ctx)
		c.restored = true
	}
	if c.data != nil {
		c.data.Close()
	}
}

// Stale tells whether the instances may remember what a restore has taken from their servers.
func (s *Site) Stale() bool { return s.cluster != nil && s.restored }

// HasInvariants tells whether the flow has any.
func (s *Shop) HasInvariants() bool { return len(s.Description().Invariants) > 0 }

// brokenInvariants names those that return a row.
func (c *Counter) brokenInvariants(ctx context.Context) (string, error) {
	var broken []string
	for _, invariant := range c.Description().Invariants {
		rows, err := c.data.Query(ctx, invariant.Server, invariant.Query)
		if err != nil {
			return "", fmt.Errorf("the invariant %q, on line %d: %w", invariant.Name, invariant.Line, err)
		}
		if len(rows) > 0 {
			broken = append(broken, fmt.Sprintf("the invariant %q returns a row", invariant.Name))
		}
	}
	return strings.Join(broken, "; "), nil
}

// writes differs from one call to the next while the service writes to a SQL server. It is asked only where
// no command tells whether the service is still at work.
func (c *Counter) writes(ctx context.Context) string {
	all := map[strategies.Server][][]string{}
	for server, query := range writeCounters {
		if !c.Counted() && c.countPending == nil {
			all[server], _ = c.data.Query(ctx, server, query) // the service may have no such server
		}
	}
	return fmt.Sprint(all)
}
