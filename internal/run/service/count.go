package service

import (
	"context"
	"strconv"

	"github.com/lockbench/lockbench/internal/audit"
	"github.com/lockbench/lockbench/internal/worker/catalog"
	"github.com/lockbench/lockbench/internal/worker/wire"
)

// A saleCount is the [catalog.Count] of a sale against the service.
type saleCount struct {
	*Site
	counter *Counter
}

// OpenCount resets the service, and notes what it has before the sale.
func (s *Site) OpenCount(ctx context.Context, plan wire.Plan) (catalog.Count, error) {
	if err := s.shop.CheckRows(plan.Sale); err != nil {
		return nil, err
	}
	s.ampleStock = plan.AmpleStock()
	counter, err := s.Reset(ctx, plan.Stock, plan.Items)
	return saleCount{s, counter}, err
}

func (c saleCount) Read(ctx context.Context, into *audit.Ending) error {
	counts, err := c.counter.Final(ctx, into.Replies, UsualPatience)
	if err != nil {
		counts.Balance, counts.Doubt = c.counter.unread(into.Replies), "the service could not be counted"
	}
	into.LastOrder = counts.LastChange
	into.Outside = &audit.Outside{Counts: counts, BuyerID: c.shop.buyerID}
	if people := c.shop.buyers; people != nil && c.board.Numbered.Load() > people.Rows() {
		into.Outside.RowsUsedUp = people.Rows()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	into.Outside.Stoppages = c.stoppages
	return err
}

func (saleCount) Close(bool) {}

// buyerID is what filled {buyer} for a person.
func (s *Shop) buyerID(person int64) string {
	if s.buyers != nil {
		if row, err := s.buyers.Row(person); err == nil {
			return row[0]
		}
	}
	return strconv.FormatInt(person, 10)
}
