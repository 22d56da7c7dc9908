// Package shopper is a worker's side of --url: it decides who buys, at which instance, and who cancels.
package shopper

import (
	"context"
	"errors"
	"strconv"
	"sync/atomic"
	"syscall"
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
	shop *httpshop.Shop
	plan wire.Plan
	// table is nil without --buyers, and board where nothing needs to be shared.
	table *buyers.Table
	board *board.Board
	// people are a rush's, by number, where anything lasts beyond one click.
	people map[int64]*person

	turns, numbered, customers atomic.Int64
	outOfSockets               atomic.Bool
	luck                       luck
	broken                     chan error
}

// Open makes sure that the service of a plan can be reached.
func Open(ctx context.Context, plan wire.Plan, meter *strategies.Meter) (_ *Seller, err error) {
	s := &Seller{plan: plan, broken: make(chan error, 1)}
	if plan.BuyersTable != "" {
		s.table, err = buyers.Open(plan.BuyersTable)
	}
	if plan.Board != "" && err == nil {
		s.board, err = board.Open(plan.Board)
	}
	if err == nil {
		config := *plan.Shop
		config.TLSCA = plan.TLSCA
		s.shop, err = httpshop.Open(config, httpshop.Options{Wait: plan.Wait, Retry: plan.Retry, Meter: meter, Trace: plan.Trace})
	}
	if err == nil {
		err = s.shop.Reach(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Connect opens a connection for each buyer who sends a request at the very start.
// Those who arrive later connect when they need to.
func (s *Seller) Connect(ctx context.Context) {
	if s.plan.Rate == 0 && s.plan.Ramp == 0 {
		s.shop.Connect(ctx, min(s.plan.AtOnce(), s.plan.Buyers()-s.clicksEndedEarly()))
	}
}

// OpenAt tells the time of the start, on this process's clock.
func (s *Seller) OpenAt(start int64) {
	if s.plan.Warmup > 0 {
		s.shop.MeasureFrom(time.Now().Add(s.plan.Warmup - clock.Since(start)))
	}
}

// Summarize adds what only the service's client knows.
func (s *Seller) Summarize(done *wire.Done) {
	done.Unmatched, done.Steps, done.Exchanges = s.shop.Unmatched(), s.shop.Steps(), s.shop.Exchanges()
	done.OutOfSockets = s.outOfSockets.Load()
}

// Close disconnects. No attempt may be under way.
func (s *Seller) Close() (err error) {
	if s.shop != nil {
		err = s.shop.Close()
	}
	if s.table != nil {
		err = errors.Join(err, s.table.Close())
	}
	if s.board != nil {
		err = errors.Join(err, s.board.Close())
	}
	return err
}

// Sell announces the attempt's person, and takes that person through the steps that are left.
func (s *Seller) Sell(ctx context.Context, attempt *workload.Attempt) (workload.Outcome, error) {
	number, instance := s.assign(attempt)
	if s.table != nil && number > s.table.Rows() {
		// Starting over would measure how the service refuses a second purchase.
		<-ctx.Done()
		return workload.GaveUp, errors.New("--buyers has no more rows")
	}
	attempt.Saw(workload.Named, number)
	p := s.people[number]
	if p != nil && p.early.Ended {
		attempt.Saw(workload.Untimed, 0)
		return p.early.Outcome, p.early.Err
	}
	visit, err := s.visit(p, number, attempt.Item)
	if err != nil {
		return workload.Failed, err
	}
	prepared := p != nil && p.visit != nil
	if s.board != nil && s.board.Watched.Load() {
		instance = s.route(ctx, instance, prepared)
		s.board.Instances[instance].Open.Add(1)
		defer s.board.Instances[instance].Open.Add(-1)
	}
	if instance > 0 {
		attempt.Saw(workload.Routed, int64(instance)+1)
	}
	var result httpshop.Result
	if prepared || !s.plan.Shop.Prepares() {
		result = visit.Buy(ctx, instance)
	} else {
		result = s.wholeFlow(ctx, visit, instance)
	}
	s.noteResult(result, instance)
	if s.plan.Cancel > 0 {
		attempt.Then = s.perhapsCancel(ctx, attempt, p, order{visit, number, instance}, result.Outcome == workload.Sold)
	} else {
		visit.Free()
	}
	return result.Outcome, result.Err
}

// visit is a click of a person who has been prepared, or else a new start.
func (s *Seller) visit(p *person, number int64, item int) (*httpshop.Visit, error) {
	switch {
	case p != nil && p.visit != nil:
		return p.visit.Clone(), nil
	case s.table == nil:
		return s.shop.NewVisit([]string{strconv.FormatInt(number, 10)}, item), nil
	}
	row, err := s.table.Row(number)
	if err != nil {
		return nil, err
	}
	return s.shop.NewVisit(row, item), nil
}

func (s *Seller) noteResult(result httpshop.Result, instance int) {
	switch err, p := result.Err, &s.plan; {
	case err != nil:
		if errors.Is(err, syscall.EADDRNOTAVAIL) || errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) {
			s.outOfSockets.Store(true)
		}
	case result.Outcome == workload.GaveUp:
	default:
		if s.board != nil && s.board.Watched.Load() {
			s.board.Instances[instance].Answered.Add(1)
			s.board.FirstAnswer.CompareAndSwap(0, clock.Now())
		}
		if p.Duration == 0 && p.Ramp == 0 && p.AtOnce() == p.Buyers() {
			// Nobody comes after this buyer, and the connection may keep a worker from those who still wait.
			go s.shop.Leave(instance)
		}
	}
}

// assign numbers the person from 1. In a steady sale each attempt is a new one, unless it says who it is.
func (s *Seller) assign(attempt *workload.Attempt) (person int64, instance int) {
	p, instances := &s.plan, len(s.plan.Shop.URLs)
	if p.Duration == 0 {
		return int64(attempt.Buyer/max(1, p.Clicks)) + 1, s.instanceOf(attempt.Buyer)
	}
	if person = int64(attempt.Person); person == 0 {
		person = s.NextPerson()
	}
	return person, int((s.turns.Add(1) - 1 + int64(p.First)) % int64(instances))
}

// NextPerson numbers a new person of a steady sale, from 1.
func (s *Seller) NextPerson() int64 {
	if s.board == nil { // a remote worker
		return (s.numbered.Add(1)-1)*int64(s.plan.Stride) + int64(s.plan.First) + 1
	}
	return s.board.Numbered.Add(1)
}

// instanceOf spreads a rush's buyers, and one person's clicks, over the instances.
func (s *Seller) instanceOf(buyer int) int {
	p := &s.plan
	if p.Clicks <= 1 {
		return (buyer/p.Stride + p.First) % len(p.Shop.URLs)
	}
	// A person's clicks are neighbouring buyers. The shift keeps a process, which
	// has every nth buyer, from calling one instance alone.
	shift := int(uint32(buyer/p.Clicks+1) * 0x9e3779b1 >> 16)
	return (buyer + shift) % len(p.Shop.URLs)
}

// route picks as a load balancer would. Otherwise every buyer would soon be waiting for a paused
// instance, and nobody would contend for its lock. A person with a session stays unless the instance is down.
func (s *Seller) route(ctx context.Context, instance int, hasSession bool) int {
	if hasSession && !s.board.Instances[instance].Down.Load() {
		return instance
	}
	instance, up := s.board.LeastBusy(instance, len(s.plan.Shop.URLs))
	if !up {
		_ = clock.Sleep(ctx, 20*time.Millisecond) // or refused buyers would spin, and starve the new instance
	}
	return instance
}
