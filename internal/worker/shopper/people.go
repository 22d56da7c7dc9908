package shopper

import (
	"context"
	"errors"
	"math"
	"net/http"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/lockbench/lockbench/internal/worker/wire"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/workload"
	"github.com/lockbench/lockbench/workload/httpshop"
)

const (
	// preparedAtOnce keeps logging in from being a rush of its own.
	preparedAtOnce = 16
	// hopelessAfter is how many of a worker's people fail, while nobody gets through, before it stops
	// trying. Before a rush that only concerns those with no reply, who each wait for the whole --wait.
	hopelessAfter = 2 * preparedAtOnce
)

// A person is what the clicks of one person in a rush share.
type person struct {
	// visit has been through the steps before the one that races, unless early has ended it there.
	visit  *httpshop.Visit
	early  httpshop.Result
	clicks int

	mu       sync.Mutex
	answered int
	bought   *order
}

type order struct {
	visit    *httpshop.Visit
	person   int64
	instance int
}

// Prepare takes a rush's people through the steps before the one that races. itemOf takes a person's number from 0.
func (s *Seller) Prepare(ctx context.Context, itemOf func(person int) int) (prepared wire.Prepared) {
	plan := &s.plan
	if plan.Duration > 0 || !plan.Shop.Prepares() && plan.Cancel == 0 {
		return prepared
	}
	s.people = map[int64]*person{}
	var preparing errgroup.Group
	preparing.SetLimit(preparedAtOnce)
	for nth := range plan.Buyers() {
		buyer := plan.Number(nth)
		number := int64(buyer/max(1, plan.Clicks)) + 1
		p := s.people[number]
		if p == nil {
			p = &person{}
			s.people[number] = p
			if plan.Shop.Prepares() {
				preparing.Go(func() error {
					s.prepare(ctx, p, order{person: number, instance: s.instanceOf(buyer)}, itemOf(int(number-1)))
					return nil
				})
			}
		}
		p.clicks++
	}
	_ = preparing.Wait() // each person has their own error
	s.shop.Disconnect()
	for _, p := range s.people {
		if prepared.People++; p.early.Err != nil {
			prepared.Failed++
		}
	}
	prepared.Steps = s.shop.Steps()
	if prepared.Failed == prepared.People {
		prepared.Exchanges = s.shop.Exchanges()
	}
	return prepared
}

// luck is how the preparation has gone so far.
type luck struct {
	through, unanswered, refused atomic.Int64
	last                         atomic.Pointer[httpshop.Result]
}

func (s *Seller) prepare(ctx context.Context, p *person, of order, item int) {
	luck := &s.luck
	if luck.through.Load() == 0 && luck.unanswered.Load() >= hopelessAfter {
		p.early = *luck.last.Load()
		return
	}
	visit, err := s.visit(nil, of.person, item)
	if err != nil {
		p.early = httpshop.Result{Ended: true, Outcome: workload.Failed, Err: err}
		return
	}
	p.visit, p.early = visit, visit.Prepare(ctx, of.instance)
	p.visit = p.visit.Clone() // which is smaller: it has no cookie jar yet
	switch {
	case p.early.Err == nil:
		luck.through.Add(1)
	case p.early.Status == 0:
		luck.last.Store(&p.early)
		luck.unanswered.Add(1)
	}
}

// wholeFlow is an attempt of a steady sale, which has no barrier. It goes on when the sale
// ends, because a cart that was left behind may hold a unit, which would count as leaked.
func (s *Seller) wholeFlow(ctx context.Context, visit *httpshop.Visit, instance int) httpshop.Result {
	ctx = context.WithoutCancel(ctx)
	result := visit.Prepare(ctx, instance)
	switch busy := result.Status == 0 || result.Status == http.StatusTooManyRequests || result.Status >= http.StatusInternalServerError; {
	case result.Err == nil && s.luck.through.Load() == 0:
		s.luck.through.Add(1)
	case result.Err != nil && !busy && s.luck.refused.Add(1) == hopelessAfter && s.luck.through.Load() == 0:
		failure := results.FlowStep{Error: result.Err.Error()}
		for _, replies := range s.shop.Unmatched() {
			if replies.Step == result.Step && replies.Status == result.Status {
				failure.Sample = replies.Sample
			}
		}
		s.broken <- errors.New("no buyer got as far as the sale: " + failure.Failure())
	}
	if result.Ended {
		return result
	}
	return visit.Buy(ctx, instance)
}

// Broken tells of a steady sale whose flow fails for everybody before the step that races.
func (s *Seller) Broken() <-chan error { return s.broken }

func (s *Seller) clicksEndedEarly() (clicks int) {
	for _, p := range s.people {
		if p.early.Ended {
			clicks += p.clicks
		}
	}
	return clicks
}

// perhapsCancel returns what follows a click's answer. A person cancels only after their last
// click, or a later one could buy again, and look like a second order.
func (s *Seller) perhapsCancel(ctx context.Context, attempt *workload.Attempt, p *person, click order, sold bool) func() error {
	if p == nil {
		p = &person{clicks: 1}
	}
	return func() error {
		p.mu.Lock()
		if p.answered++; sold && p.bought == nil {
			p.bought = &click
		}
		last, bought := p.answered == p.clicks, p.bought
		p.mu.Unlock()
		if !last || bought == nil || !s.nextCancels() {
			return nil
		}
		result := bought.visit.Cancel(ctx, bought.instance)
		switch {
		case !result.Ended:
			attempt.Saw(workload.Cancelled, bought.person)
		case result.Outcome == workload.Unknown:
			attempt.Saw(workload.Cancelled, -bought.person)
		}
		return result.Err
	}
}

// nextCancels picks an exact share of the customers, evenly spread. It starts with the first, so that
// no share is too small to be tried.
func (s *Seller) nextCancels() bool {
	customers := &s.customers // a remote worker knows only its own
	if s.board != nil {
		customers = &s.board.Customers
	}
	n := float64(customers.Add(1))
	return math.Floor((n-1)*s.plan.Cancel) > math.Floor((n-2)*s.plan.Cancel)
}
