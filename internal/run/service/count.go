package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/audit"
	"github.com/lockbench/lockbench/internal/servers/state"
	"github.com/lockbench/lockbench/internal/worker/catalog"
	"github.com/lockbench/lockbench/internal/worker/wire"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/workload/httpshop"
)

// A saleCount is the [catalog.Count] of a sale against the service.
type saleCount struct {
	*Counter
	// ctx is the sale's.
	ctx context.Context
}

// OpenCount resets the service, and notes what it has before the sale.
func (s *Site) OpenCount(ctx context.Context, plan wire.Plan) (catalog.Count, error) {
	if err := cmp.Or(s.unrestored, s.CheckRows(plan.Sale)); err != nil {
		return nil, err
	}
	s.ampleStock = plan.AmpleStock()
	counter, err := s.Reset(ctx, plan.Stock, plan.Items)
	if err != nil {
		return nil, err
	}
	count := saleCount{counter, ctx}
	err = counter.openData(ctx, plan)
	if err != nil {
		count.Close(false)
	}
	return count, err
}

func (c saleCount) Read(ctx context.Context, into *audit.Ending) error {
	counts, err := c.Final(ctx, into.Replies, UsualPatience)
	if err != nil {
		counts.Balance = c.unread(into.Replies)
		counts.Doubt = "the service could not be counted"
	}

	into.LastOrder = counts.LastChange
	into.Outside = &audit.Outside{
		Counts: counts, Invariants: c.HasInvariants(),
		BuyerID: c.buyerID, Stoppages: c.stoppages, Warning: c.StrayCall(),
	}
	if rows := c.People(); rows > 0 && c.board.Numbered.Load() > rows {
		into.Outside.RowsUsedUp = rows
	}
	return err
}

// buyerID is what filled {buyer} for a person.
func (s *Shop) buyerID(person int64) string {
	if row, err := s.Row(person); err == nil {
		return row[0]
	}
	return strconv.FormatInt(person, 10)
}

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
	c.data, err = state.Open(ctx, c.setting.Servers, false)
	if err != nil {
		return err
	}
	broken, err := c.brokenInvariants(ctx)
	if broken != "" {
		err = fmt.Errorf("before anybody buys, %s: correct the query, or the data that the sale starts from", broken)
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
func (s *Site) Stale() bool { return s.Starts() && s.restored }

// HasInvariants tells whether the flow has any.
func (s *Shop) HasInvariants() bool { return len(s.Description().Invariants) > 0 }

// A Breach is an invariant that returns a row.
type Breach struct {
	Name string
	Row  []string
}

// Breaches asks each of the flow's invariants.
func (s *Shop) Breaches(ctx context.Context, data *state.State) (all []Breach, _ error) {
	for _, invariant := range s.Description().Invariants {
		row, err := data.Query(ctx, invariant.Server, invariant.Query)
		if err != nil {
			err = fmt.Errorf("the invariant %q cannot run: %w", invariant.Name, err)
			return nil, httpshop.Mistake{File: s.Flow.File, Line: invariant.Line, Err: err}
		}
		if row != nil {
			all = append(all, Breach{invariant.Name, row})
		}
	}
	return all, nil
}

func (c *Counter) brokenInvariants(ctx context.Context) (broken string, _ error) {
	breaches, err := c.Breaches(ctx, c.data)
	for _, breach := range breaches {
		broken = display.Join("; ", broken, fmt.Sprintf("the invariant %q returns a row", breach.Name))
	}
	return broken, err
}

// writes differs from one call to the next while the service writes to a SQL server. It is asked only where
// no command tells whether the service is still at work.
func (c *Counter) writes(ctx context.Context) string {
	all := map[strategies.Server][]string{}
	for server, query := range writeCounters {
		if !c.Counted() && c.countPending == nil {
			all[server], _ = c.data.Query(ctx, server, query) // the service may have no such server
		}
	}
	return fmt.Sprint(all)
}
