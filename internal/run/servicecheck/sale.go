package servicecheck

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/audit/tally"
	"github.com/lockbench/lockbench/internal/run/search"
	"github.com/lockbench/lockbench/internal/run/service"
	"github.com/lockbench/lockbench/internal/servers/state"
	"github.com/lockbench/lockbench/internal/sys/clock"
	"github.com/lockbench/lockbench/workload"
	"github.com/lockbench/lockbench/workload/httpshop"
)

const (
	// plenty is enough for two buyers, and for one more after a crash.
	plenty = 3
	// mostBought and longestBuying bound the purchases that use up a stock.
	mostBought    = 1000
	longestBuying = 30 * time.Second
	// usualPeople is how many buyers a sale has by default, and so how many a service may know.
	usualPeople = 200
)

func untested(format string, values ...any) error {
	return search.Untested(fmt.Sprintf(format, values...))
}

// A sale is the few purchases between two resets of the service.
type sale struct {
	*Check
	counter *service.Counter
	// answered are the calls so far, and extras the people who came only to buy a unit.
	answered []*call
	extras   int64
	// buyers are the two who race, and saved is the data once they are ready, if endings are compared.
	buyers [2]buyer
	saved  *state.Saved
	// earlierCalls are those that the stubs have had by then.
	earlierCalls []service.Call
}

// A buyer is one person, at an instance that counts from 0.
type buyer struct {
	person   int64
	visit    *httpshop.Visit
	instance int
}

// A stage is where a race begins.
type stage struct {
	// points has how far each buyer has come.
	points    [2]int
	units     int64
	onePerson bool
	// cast chooses the people, since a service may send other requests for others.
	cast int
}

func (s *scene) stage(cast int) stage {
	return stage{[2]int{s.actions[0].point, s.actions[1].point}, s.actions[0].units, s.onePerson, cast}
}

// prepare brings the service and both buyers to a stage. Where it can, it restores the data of the last time.
func (c *Check) prepare(at stage) (*sale, error) {
	if c.prepared != nil && c.preparedAt == at {
		return c.prepared.restore()
	}
	s, err := c.openSale(at.units)
	if err != nil {
		return nil, err
	}
	// Whoever goes further may take the last unit, and so goes last.
	sides := []int{1, 0}
	if at.points[0] < at.points[1] {
		slices.Reverse(sides)
	}
	for _, side := range sides {
		if at.onePerson && side == 1 {
			continue
		}
		s.buyers[side], err = s.newBuyer(int64(at.cast+side+1), side)
		if err == nil {
			err = s.walk(s.buyers[side], at.points[side])
		}
		if err != nil {
			return nil, err
		}
	}
	if at.onePerson {
		s.buyers[1] = s.buyers[0]
	}
	if err := s.save(); err != nil || !c.restores || c.preparesAnew {
		return s, err
	}
	c.prepared, c.preparedAt = new(*s), at
	clear(c.serialRuns) // they have the ids of other buyers
	return s, nil
}

func (s *sale) save() (err error) {
	s.earlierCalls = slices.Concat(s.earlierCalls, s.site.TakeCalls())
	if s.compares {
		s.saved, err = s.data.Save(s.ctx)
	}
	return err
}

func (s *sale) restore() (*sale, error) {
	if err := s.revive(); err != nil {
		return nil, err
	}
	s.site.TakeCalls()
	again := *s
	again.answered = slices.Clone(s.answered)
	return &again, s.saved.Restore(s.ctx)
}

// walk takes a buyer through the first steps of the purchase.
func (s *sale) walk(b buyer, steps int) error {
	if steps == 0 {
		return nil
	}
	recording := s.traffic.record()
	defer recording.Stop()
	result := b.visit.Steps(s.ctx, b.instance, 0, steps)
	s.awaitQuiet(recording, s.settling)
	switch {
	case !result.Ended:
		return nil
	case steps < len(s.StepNames()) || !s.bought(result):
		return s.failure("a buyer did not get as far as the race", result,
			"There must be two units in stock. If an earlier step takes the stock, mark that one with together")
	}
	// The order must be stored before anything is done to it.
	s.answered = append(s.answered, &call{buyer: b, result: result})
	_, err := s.count(func(b *tally.Balance) bool { return s.countsOrders() && b.LostOrders > 0 })
	return err
}

// openSale resets the service, and leaves it so many units, or plenty.
func (c *Check) openSale(units int64) (*sale, error) {
	if stocked := c.stocked[units]; stocked != nil {
		return stocked.restore()
	}
	s, err := c.reset(units)
	if err != nil {
		return nil, err
	}
	have := s.counter.Units()
	switch {
	case have == nil && units > 0:
		return nil, untested("lockbench does not know the stock, so it cannot leave exactly one unit: " +
			"let --setup leave only a few, put {stock} into --before, or give --stock or --count-stock")
	case have != nil && *have < 2 && units == 0:
		c.search.Doubt("there are too few units for a person to get two: leave at least two", oneEach)
	case units > 0 && *have > units:
		if err := s.buyDown(*have, units); err != nil {
			return nil, err
		}
	}
	if !c.restores {
		return s, nil
	}
	err = s.save()
	c.stocked[units] = new(*s)
	return s, err
}

func (c *Check) reset(units int64) (s *sale, err error) {
	s = &sale{Check: c, saved: c.base}
	if c.restores {
		s, err = s.restore()
	} else {
		err = c.revive()
	}
	if err != nil {
		return nil, err
	}
	switch {
	case !c.SetsStock():
		units = c.Stock
	case units > 0:
	case c.CountStock == nil: // only selling out shows what became of such a stock
		units = plenty
	default:
		units = max(c.Stock, plenty)
	}
	s.counter, err = c.site.Reset(c.ctx, units, 1)
	return s, err
}

// buyDown leaves so many units, and counts afresh from there.
func (s *sale) buyDown(have, units int64) error {
	if have > mostBought {
		return untested("the stock is %d units, which is too many to buy before the last: "+
			"let --setup leave only a few, or let --before set it to {stock}", have)
	}
	for range have - units {
		result, err := s.buyAlone(0)
		if err != nil || !s.bought(result) {
			return cmp.Or(err, s.notSold(result))
		}
	}
	counts, err := s.count(func(*tally.Balance) bool { return true })
	problem := cmp.Or(counts.Describe(), counts.Doubt)
	if err != nil || problem != "" {
		return cmp.Or(err, untested("after %d purchases, one after the other, that should have left %s: %s",
			have-units, display.Count(units, "unit"), problem))
	}
	s.answered = nil
	s.counter, err = s.site.Counter(s.ctx, units, 1)
	return err
}

// buyAll lets up to so many more people buy, and tells how many did before one was told sold out.
func (s *sale) buyAll(most int64) (sold int64, soldOut bool, _ error) {
	for began := clock.Now(); sold < min(most, mostBought) && clock.Since(began) < longestBuying; sold++ {
		result, err := s.buyAlone(0)
		if err != nil || !s.bought(result) {
			return sold, result.Outcome == workload.SoldOut, err
		}
	}
	return sold, false, nil
}

func (s *sale) newBuyer(number int64, instance int) (buyer, error) {
	people := cmp.Or(s.People(), usualPeople+mostBought)
	if number > people {
		return buyer{}, untested("an experiment needs more people than the %d rows of --buyers: "+
			"add rows, or leave fewer units in stock", people)
	}
	person := (s.peopleSkipped+number-1)%people + 1
	row, err := s.Row(person)
	return buyer{person, s.client.NewVisit(row, 0), instance % s.Copies}, err
}

// buyAlone brings a person who has not come since the reset, and is in no cast.
func (s *sale) buyAlone(instance int) (httpshop.Result, error) {
	s.extras++
	b, err := s.newBuyer(casts+1+s.extras, instance)
	if err != nil {
		return httpshop.Result{}, err
	}
	recording := s.traffic.record()
	defer recording.Stop()
	result := s.await(s.start(b, action{}, false))
	if !s.Counted() { // which would wait for the order
		s.awaitQuiet(recording, s.settling)
	}
	return result, s.ctx.Err()
}

func (c *Check) bought(result httpshop.Result) bool {
	return result.Outcome == workload.Sold || c.AnyReply && result.Outcome == workload.SoldOut
}

func (c *Check) notSold(result httpshop.Result) error {
	return c.failure("a purchase with nobody else about did not succeed", result,
		"A sale with --clients 1 --trace shows its requests and replies")
}

func (c *Check) failure(what string, result httpshop.Result, advice string) error {
	if c.restores && c.soldBefore {
		advice += ". If the service keeps state outside its servers, give --before a command that resets it"
	}
	return untested("%s: %s. %s", what, display.Join("; ", c.describe(result), c.site.StrayCall()), advice)
}

// told has the replies so far.
func (s *sale) told() *tally.Replies {
	all := &tally.Replies{KeepAll: true, Silent: s.AnyReply}
	sold := map[int64]bool{}
	for _, c := range s.answered {
		switch {
		case c.cancels:
			all.Cancel(c.person, 0, !c.result.Ended)
		case c.operates(): // it may have made an order, or taken one back, and a job may do so for anybody
			for _, b := range s.buyers {
				all.Add(tally.Reply{Person: b.person, Outcome: workload.Unknown})
				all.Cancel(b.person, 0, false)
			}
		case !sold[c.person] || s.Counted(): // the replies cannot tell a second order from the same one
			all.Add(tally.Reply{Person: c.person, Outcome: c.result.Outcome, Instance: c.instance + 1})
			sold[c.person] = c.result.Outcome == workload.Sold
		}
	}
	return all
}

// count reads the counts once the service has had the time that it usually needs. If they
// do not add up, and worthWaiting says that it matters, it waits until they are final.
func (s *sale) count(worthWaiting func(*tally.Balance) bool) (tally.Counts, error) {
	told := s.told()
	final := s.Patience
	final.Still = s.settling
	brief := final
	if s.CountPending == nil {
		brief.Disagreeing = s.settling
	}
	counts, err := s.counter.Final(s.ctx, told, brief)
	// A service that does not say whom it accepted may only be slow to store the last order.
	mayBeLate := told.Silent && counts.Counted && counts.Orders == 0 && !slices.ContainsFunc(s.answered, isOperation)
	if err != nil || !mayBeLate && (counts.Agrees() && counts.Doubt == "" || !worthWaiting(&counts.Balance)) {
		return counts, err
	}
	if counts.Irreparable {
		final.Still = final.Disagreeing // or the certain violation would end the wait for the others
	}
	return s.counter.Final(s.ctx, told, final)
}
