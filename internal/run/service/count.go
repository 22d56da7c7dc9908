package service

import (
	"cmp"
	"context"
	"strconv"

	"github.com/lockbench/lockbench/internal/audit"
	"github.com/lockbench/lockbench/internal/worker/catalog"
	"github.com/lockbench/lockbench/internal/worker/wire"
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
	if err = counter.openData(ctx, plan); err != nil {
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
