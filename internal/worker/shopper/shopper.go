// Package shopper is a worker's side of --url: it decides who buys, and at which instance.
package shopper

import (
	"context"
	"errors"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/lockbench/lockbench/internal/sys/clock"
	"github.com/lockbench/lockbench/internal/worker/board"
	"github.com/lockbench/lockbench/internal/worker/buyers"
	"github.com/lockbench/lockbench/internal/worker/wire"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/workload"
	"github.com/lockbench/lockbench/workload/httpshop"
)

// A Seller sends one worker's buyers to the service.
type Seller struct {
	*httpshop.Shop
	plan wire.Plan
	// table is nil without --buyers, and board where nothing needs to be shared.
	table *buyers.Table
	board *board.Board
	turns atomic.Int64
}

// Open connects to the service of a plan.
func Open(ctx context.Context, plan wire.Plan, meter *strategies.Meter) (_ *Seller, err error) {
	s := &Seller{plan: plan}
	if plan.BuyersTable != "" {
		s.table, err = buyers.Open(plan.BuyersTable)
	}
	if plan.Board != "" && err == nil {
		s.board, err = board.Open(plan.Board)
	}
	if err == nil {
		config := *plan.Shop
		config.TLSCA = plan.TLSCA
		s.Shop, err = httpshop.Open(ctx, config, plan.Env().Contenders, meter)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Close disconnects. No attempt may be under way.
func (s *Seller) Close() (err error) {
	if s.Shop != nil {
		err = s.Shop.Close()
	}
	if s.table != nil {
		err = errors.Join(err, s.table.Close())
	}
	if s.board != nil {
		err = errors.Join(err, s.board.Close())
	}
	return err
}

// Sell announces the attempt's person, and sends the request.
func (s *Seller) Sell(ctx context.Context, attempt *workload.Attempt) (outcome workload.Outcome, err error) {
	person, instance := s.assign(attempt)
	var row []string
	switch {
	case s.table == nil:
		row = []string{strconv.FormatInt(person, 10)}
	case person > s.table.Rows():
		// Starting over would measure how the service refuses a second purchase.
		<-ctx.Done()
		return workload.GaveUp, errors.New("--buyers has no more rows")
	default:
		if row, err = s.table.Row(person); err != nil {
			return workload.Failed, err
		}
	}
	if attempt.Saw != nil {
		attempt.Saw(workload.Named, person)
	}
	if s.board != nil && s.board.Watched.Load() {
		return s.sellWatched(ctx, attempt, instance, row)
	}
	return s.SellTo(ctx, attempt, instance, row)
}

// assign numbers the person from 1. In a steady sale each attempt is a new one.
func (s *Seller) assign(attempt *workload.Attempt) (person int64, instance int) {
	p, instances := &s.plan, len(s.plan.Shop.URLs)
	switch {
	case attempt.Person > 0:
		// A person's clicks are neighbouring buyers. The shift keeps a process, which
		// has every nth buyer, from calling one instance alone.
		shift := int(uint32(attempt.Person) * 0x9e3779b1 >> 16)
		return int64(attempt.Person), (attempt.Buyer + shift) % instances
	case p.Duration == 0:
		return int64(attempt.Buyer) + 1, (attempt.Buyer/p.Stride + p.First) % instances
	}
	turn := s.turns.Add(1) - 1
	instance = int((turn + int64(p.First)) % int64(instances))
	if s.board == nil { // a remote worker
		return turn*int64(p.Stride) + int64(p.First) + 1, instance
	}
	return s.board.Numbered.Add(1), instance
}

// sellWatched routes as a load balancer would. Otherwise every buyer would soon
// be waiting for a paused instance, and nobody would contend for its lock.
func (s *Seller) sellWatched(ctx context.Context, attempt *workload.Attempt, instance int, row []string) (workload.Outcome, error) {
	instance, up := s.board.LeastBusy(instance, len(s.plan.Shop.URLs))
	if !up {
		_ = clock.Sleep(ctx, 20*time.Millisecond) // or refused buyers would spin, and starve the new instance
	}
	posted := &s.board.Instances[instance]
	posted.Open.Add(1)
	defer posted.Open.Add(-1)
	outcome, err := s.SellTo(ctx, attempt, instance, row)
	if outcome == workload.Sold || outcome == workload.SoldOut || outcome == workload.Limit {
		posted.Answered.Add(1)
		s.board.FirstAnswer.CompareAndSwap(0, clock.Now())
	}
	return outcome, err
}
