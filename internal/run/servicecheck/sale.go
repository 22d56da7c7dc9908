package servicecheck

import (
	"cmp"
	"context"
	"fmt"

	"github.com/lockbench/lockbench/internal/audit/tally"
	"github.com/lockbench/lockbench/internal/run/service"
	"github.com/lockbench/lockbench/internal/sys/clock"
	"github.com/lockbench/lockbench/workload"
	"github.com/lockbench/lockbench/workload/httpshop"
)

const (
	// plenty is enough for two buyers, and for one more after a crash.
	plenty = 3
	// mostBoughtDown bounds the purchases that one experiment makes to reach its stock.
	mostBoughtDown = 1000
	// usualPeople is how many buyers a sale has by default, and so how many a service may know.
	usualPeople = 200
)

// untested is the error of an experiment that could not have shown a violation. It says why.
type untested string

func (u untested) Error() string { return string(u) }

// A sale is the few purchases between two resets of the service.
type sale struct {
	*search
	counter *service.Counter
	replies tally.Replies
	// stockAtReset is what --before was asked for or is known to leave, or zero.
	stockAtReset int64
	// buyers is how many people have come.
	buyers int64
}

// A buyer is one person, at an instance that counts from 0.
type buyer struct {
	person   int64
	visit    *httpshop.Visit
	instance int
}

// openSale resets the service, and brings its stock to what the action needs.
func (s *search) openSale(ctx context.Context, first action) (_ *sale, err error) {
	if err := s.revive(ctx); err != nil {
		return nil, err
	}
	// Without a count of the stock, only selling out shows what became of it.
	units, exact := int64(plenty), s.Shop.CountStock == nil
	if first == buyingTheLast {
		units, exact = 1, true
	}
	reset := s.Stock
	if s.Shop.SetsStock() && (exact || reset < units) {
		reset = units
	}
	sale := &sale{search: s, replies: s.noReplies(), stockAtReset: reset}
	if sale.counter, err = s.site.Reset(ctx, reset, 1); err != nil {
		return nil, err
	}
	switch have := sale.counter.Units(); {
	case have == nil && first == buyingTheLast:
		return nil, untested("lockbench does not know the stock, so it cannot leave exactly one unit: put {stock} into --before, or give --stock or --count-stock")
	case have != nil && *have < 2 && first != buyingTheLast:
		s.doubt("--before leaves too few units for a person to get two: let it set the stock to {stock}", oneEach)
	case have != nil && exact && *have > units:
		return sale, sale.buyDown(ctx, *have, units)
	}
	return sale, nil
}

func (s *search) noReplies() tally.Replies {
	return tally.Replies{KeepAll: true, Silent: s.Shop.AnyReply}
}

func (s *sale) buyDown(ctx context.Context, from, to int64) error {
	if from-to > mostBoughtDown {
		return untested(fmt.Sprintf("--before leaves %d units, which is too many to buy before each experiment: let it set the stock to {stock}", from))
	}
	for range from - to {
		if result, err := s.buyAlone(ctx); err != nil {
			return err
		} else if !s.bought(result) {
			return s.notSold(result)
		}
	}
	counts, err := s.count(ctx, func(*tally.Balance) bool { return true })
	if err != nil {
		return err
	} else if problem := cmp.Or(counts.Describe(), counts.Doubt); problem != "" {
		return untested(fmt.Sprintf("after %d purchases, one after the other, that should have left %d in stock: %s", from-to, to, problem))
	}
	s.replies = s.noReplies()
	s.counter, err = s.site.Counter(ctx, to, 1)
	return err
}

// newBuyer brings a person who has not come since the reset, and takes them through the steps
// before the one that races. If the result has Ended, they did not get that far.
func (s *sale) newBuyer(ctx context.Context, instance int) (b buyer, early httpshop.Result, _ error) {
	people := cmp.Or(s.Shop.People(), usualPeople+mostBoughtDown)
	if s.buyers++; s.buyers > people {
		return b, early, untested(fmt.Sprintf("an experiment needs more people than the %d rows of --buyers: add rows, or let --before set the stock to {stock}", people))
	}
	b = buyer{person: (s.peopleSkipped+s.buyers-1)%people + 1, instance: instance}
	row, err := s.Shop.Row(b.person)
	if err != nil {
		return b, early, err
	}
	b.visit = s.client.NewVisit(row, 0)
	return b, b.visit.Prepare(ctx, instance), ctx.Err()
}

// changePeople lets other people come in the next sales, in case these have left a lock behind.
func (s *sale) changePeople() { s.peopleSkipped = (s.peopleSkipped + s.buyers) % usualPeople }

func (s *sale) buyAlone(ctx context.Context) (httpshop.Result, error) {
	b, result, err := s.newBuyer(ctx, 0)
	if err == nil && !result.Ended {
		result = s.await(ctx, s.start(ctx, b, buying))
	}
	return result, cmp.Or(err, ctx.Err())
}

func (s *search) bought(result httpshop.Result) bool {
	return result.Outcome == workload.Sold || s.Shop.AnyReply && result.Outcome == workload.SoldOut
}

func (s *search) notSold(result httpshop.Result) error {
	return untested("a purchase with nobody else about did not succeed: " + s.describe(result) + ". A sale with --clients 1 --trace shows its requests and replies")
}

// A call is a purchase or a cancel that is under way. The rest is set once done is closed.
type call struct {
	buyer
	cancels bool
	sentAt  int64
	done    chan struct{}

	result     httpshop.Result
	answeredAt int64
}

func (s *sale) start(ctx context.Context, b buyer, does action) *call {
	// An idle connection may occupy the worker that this call, or a count, is waiting for.
	s.client.Disconnect()
	c := &call{buyer: b, cancels: does == cancelling, sentAt: clock.Now(), done: make(chan struct{})}
	go func() {
		defer close(c.done)
		defer s.client.Disconnect()
		if c.cancels {
			c.result = b.visit.Cancel(ctx, b.instance)
		} else {
			c.result = b.visit.Buy(ctx, b.instance)
		}
		c.answeredAt = clock.Now()
	}()
	return c
}

func (c *call) answered() bool {
	select {
	case <-c.done:
		return true
	default:
		return false
	}
}

// await waits for a call's result, and adds it to the replies.
func (s *sale) await(ctx context.Context, c *call) httpshop.Result {
	select {
	case <-c.done:
	case <-ctx.Done():
		return httpshop.Result{Ended: true, Outcome: workload.Unknown, Err: ctx.Err()}
	}
	if c.cancels {
		s.replies.Cancel(c.person, 0, !c.result.Ended)
	} else {
		s.replies.Add(tally.Reply{Person: c.person, Outcome: c.result.Outcome, Instance: c.instance + 1})
	}
	return c.result
}

// count reads the counts once the service has had the time that it usually needs. If they
// do not add up, and worthWaiting says that it matters, it waits until they are final.
func (s *sale) count(ctx context.Context, worthWaiting func(*tally.Balance) bool) (tally.Counts, error) {
	brief := s.Patience
	if brief.Still = s.settling; s.Shop.CountPending == nil {
		brief.Disagreeing = s.settling
	}
	counts, err := s.counter.Final(ctx, &s.replies, brief)
	// A service that does not say whom it accepted may only be slow to store the last order.
	mayBeLate := s.replies.Silent && counts.Counted && counts.Orders == 0
	if err != nil || !mayBeLate && (counts.Agrees() && counts.Doubt == "" || !worthWaiting(&counts.Balance)) {
		return counts, err
	}
	final := s.Patience
	if final.Still = s.settling; counts.Irreparable {
		final.Still = final.Disagreeing // or the certain violation would end the wait for the others
	}
	return s.counter.Final(ctx, &s.replies, final)
}
