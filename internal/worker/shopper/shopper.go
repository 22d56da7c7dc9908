// Package shopper is a worker's side of --url: it decides who buys, at which instance,
// and who pauses, leaves or runs an operation.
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
	wire.Plan
	// Broken tells of a steady sale whose flow fails for everybody before the step that races.
	Broken chan error

	client *httpshop.Shop
	// table is nil without --buyers, and board where nothing needs to be shared.
	table *buyers.Table
	board *board.Board
	// people are a rush's, by number, where anything lasts beyond one click.
	people map[int64]*person
	// endedEarly counts the clicks of those who did not get as far as the barrier.
	endedEarly int

	steps []httpshop.Step
	race  int
	// takes is the first step that can be sold out, and so may take a unit. It is -1 if nobody walks away.
	takes int
	// shared are the operations with a share. draws counts the people for whom each lot has been drawn.
	shared []httpshop.Operation
	draws  *board.Draws

	turns, numbered atomic.Int64
	outOfSockets    atomic.Bool
	luck            luck
}

// Open makes sure that the service of a plan can be reached.
func Open(ctx context.Context, plan wire.Plan, meter *strategies.Meter) (_ *Seller, err error) {
	s := &Seller{
		Plan: plan, steps: plan.Shop.AsFlow().Steps, race: plan.Shop.RacingStep(), shared: sharedOperations(plan),
		draws: new(board.Draws), Broken: make(chan error, 1),
	}
	s.takes = takingStep(s.steps)
	config := *s.Shop
	config.TLSCA = s.TLSCA
	s.client, err = httpshop.Open(config, httpshop.Options{
		Wait: s.Wait, Retry: s.Retry, Meter: meter, Trace: s.Trace, Pauses: true,
	})
	if err != nil {
		return nil, err
	}
	err = s.client.Reach(ctx)
	if err == nil && s.BuyersTable != "" {
		s.table, err = buyers.Open(s.BuyersTable)
	}
	if err == nil && s.Board != "" {
		s.board, err = board.Open(s.Board)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	if s.board != nil { // a remote worker knows only its own people
		s.draws = &s.board.Draws
	}
	return s, nil
}

// Connect opens a connection for each buyer who sends a request at the very start.
// Those who arrive later connect when they need to.
func (s *Seller) Connect(ctx context.Context) {
	if s.Rate == 0 && s.Ramp == 0 && (s.race > 0 && s.Duration == 0 || s.steps[0].Pause.Max == 0) {
		s.client.Connect(ctx, min(s.AtOnce(), s.Buyers()-s.endedEarly))
	}
}

// OpenAt tells the time of the start, on this process's clock.
func (s *Seller) OpenAt(start int64) {
	if s.Warmup > 0 {
		s.client.MeasureFrom(time.Now().Add(s.Warmup - clock.Since(start)))
	}
}

// Summarize adds what only the service's client knows.
func (s *Seller) Summarize(done *wire.Done) {
	done.Unmatched = s.client.Unmatched()
	done.Steps = s.client.Steps()
	done.Exchanges = s.client.Exchanges()
	done.OutOfSockets = s.outOfSockets.Load()
}

// Close disconnects. No attempt may be under way.
func (s *Seller) Close() error {
	err := s.client.Close()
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
	if p == nil {
		p = &person{number: number, clicks: 1}
	}
	if p.prepared == nil {
		t := s.newTrip(p, attempt.Item, instance)
		t.attempt = attempt
		return t.goOn(ctx)
	}
	t := &trip{Seller: s, place: p.prepared.place, person: p, attempt: attempt, instance: instance, thought: true}
	t.visit = t.visit.Clone()
	if t.result.Ended {
		attempt.Saw(workload.Untimed, 0)
	}
	if attempt.Buyer%max(1, s.Clicks) == 0 { // the clicks share what was held before the barrier
		t.noteHold(0)
	}
	t.operate(t.visit, 0, t.next) // they have waited at the barrier too
	return t.goOn(ctx)
}

func (s *Seller) newTrip(p *person, item, instance int) *trip {
	t := &trip{Seller: s, person: p, instance: instance}
	row := []string{strconv.FormatInt(p.number, 10)}
	var err error
	if s.table != nil {
		row, err = s.table.Row(p.number)
	}
	t.visit = s.client.NewVisit(row, item)
	t.result = httpshop.Result{Ended: err != nil, Outcome: workload.Failed, Err: err}
	return t
}

// personOf numbers the person of a rush's buyer, from 1.
func (s *Seller) personOf(buyer int) int64 { return int64(buyer/max(1, s.Clicks)) + 1 }

// assign numbers the person from 1. In a steady sale each attempt is a new one, unless it says who it is.
func (s *Seller) assign(attempt *workload.Attempt) (person int64, instance int) {
	if s.Duration == 0 {
		return s.personOf(attempt.Buyer), s.instanceOf(attempt.Buyer)
	}
	person = int64(attempt.Person)
	if person == 0 {
		person = s.NextPerson()
	}
	return person, (int(s.turns.Add(1)-1) + s.First) % len(s.Shop.URLs)
}

// NextPerson numbers a new person of a steady sale, from 1.
func (s *Seller) NextPerson() int64 {
	if s.board == nil { // a remote worker
		return (s.numbered.Add(1)-1)*int64(s.Stride) + int64(s.First) + 1
	}
	return s.board.Numbered.Add(1)
}

// instanceOf spreads a rush's buyers, and one person's clicks, over the instances.
func (s *Seller) instanceOf(buyer int) int {
	if s.Clicks <= 1 {
		return (buyer/s.Stride + s.First) % len(s.Shop.URLs)
	}
	// A person's clicks are neighbouring buyers. The shift keeps a process, which
	// has every nth buyer, from calling one instance alone.
	shift := int(uint32(buyer/s.Clicks+1) * 0x9e3779b1 >> 16)
	return (buyer + shift) % len(s.Shop.URLs)
}
