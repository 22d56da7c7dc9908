package shopper

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/lockbench/lockbench/internal/sys/clock"
	"github.com/lockbench/lockbench/internal/worker/wire"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/workload/httpshop"
)

const (
	// preparedAtOnce keeps logging in from being a rush of its own.
	preparedAtOnce = 16
	// hopelessAfter is how many of a worker's people fail, while nobody gets through, before it stops
	// trying. Before a rush that only concerns those with no reply, who each wait for the whole --wait.
	hopelessAfter = 2 * preparedAtOnce
)

// A person is what the clicks of one person share.
type person struct {
	number int64
	clicks int
	// prepared is where the barrier of a rush has stopped them, or nil.
	prepared *trip

	mu       sync.Mutex
	drawn    map[int]int
	answered int
	bought   *trip
}

// Prepare takes a rush's people through the steps before the one that races. itemOf takes a person's number from 0.
func (s *Seller) Prepare(ctx context.Context, itemOf func(person int) int) (prepared wire.Prepared) {
	if s.Duration > 0 || s.race == 0 && (s.Clicks <= 1 || s.Shop.Flow == nil) {
		return prepared
	}
	s.people = map[int64]*person{}
	var trips []*trip
	for nth := range s.Buyers() {
		buyer := s.Number(nth)
		number := s.personOf(buyer)
		p := cmp.Or(s.people[number], &person{number: number})
		s.people[number] = p
		p.clicks++
		if p.clicks == 1 && s.race > 0 {
			p.prepared = s.newTrip(p, itemOf(int(number-1)), s.instanceOf(buyer))
			trips = append(trips, p.prepared)
		}
	}
	s.walkToBarrier(ctx, trips)
	for _, t := range trips {
		prepared.People++
		if t.result.Err != nil {
			prepared.Failed++
		}
		if t.result.Ended {
			s.endedEarly += t.person.clicks
		}
	}
	prepared.Steps = s.client.Steps()
	if prepared.Failed == prepared.People {
		prepared.Exchanges = s.client.Exchanges()
	}
	return prepared
}

// walkToBarrier has all people pause together, also before the step that races, so that they still race.
func (s *Seller) walkToBarrier(ctx context.Context, trips []*trip) {
	for step := 0; len(trips) > 0; step++ {
		s.client.Disconnect()
		_ = clock.Sleep(ctx, s.steps[step].Pause.Max) // the steps give up
		if step == s.race {
			return
		}
		var walking errgroup.Group
		walking.SetLimit(preparedAtOnce)
		for _, t := range trips {
			walking.Go(func() error {
				t.prepare(ctx)
				return nil
			})
		}
		_ = walking.Wait() // each person has their own error
	}
}

// luck is how the preparation has gone so far.
type luck struct {
	through, unanswered, refused atomic.Int64
	last                         atomic.Pointer[httpshop.Result]
}

func (t *trip) prepare(ctx context.Context) {
	luck := &t.luck
	switch {
	case t.result.Ended:
		return
	case luck.through.Load() == 0 && luck.unanswered.Load() >= hopelessAfter:
		t.result = *luck.last.Load()
		return
	}
	t.step(ctx)
	switch {
	case t.result.Err == nil:
		t.gotThrough()
	case t.result.Status == 0:
		luck.last.Store(&t.result)
		luck.unanswered.Add(1)
	}
}

func (t *trip) gotThrough() {
	if t.result.Ended || t.next == t.race {
		t.luck.through.CompareAndSwap(0, 1)
	}
}

// noteLuck ends a steady sale in which the service refuses everybody before the step that races.
func (t *trip) noteLuck() {
	result := t.result
	busy := result.Status == 0 || result.Status == http.StatusTooManyRequests ||
		result.Status >= http.StatusInternalServerError
	switch {
	case result.Err == nil:
		t.gotThrough()
	case !busy && t.luck.refused.Add(1) == hopelessAfter && t.luck.through.Load() == 0:
		failure := results.FlowStep{Error: result.Err.Error()}
		for _, replies := range t.client.Unmatched() {
			if replies.Step == result.Step && replies.Status == result.Status {
				failure.Sample = replies.Sample
			}
		}
		t.Broken <- errors.New("no buyer got as far as the sale: " + failure.Failure())
	}
}
