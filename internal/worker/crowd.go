package worker

import (
	"iter"
	"math"
	"math/rand/v2"
	"time"

	"github.com/lockbench/lockbench/internal/sys/clock"
	"github.com/lockbench/lockbench/internal/worker/wire"
	"github.com/lockbench/lockbench/workload"
)

// A crowd is a worker's share of the ordinary buyers.
type crowd struct {
	*trial
	members    []*buyer
	popularity workload.Popularity
}

func newCrowd(t *trial) *crowd {
	c := &crowd{trial: t, popularity: workload.NewPopularity(t.plan.Items, t.plan.Skew)}
	for number := t.plan.First; number < t.plan.Clients; number += t.plan.Stride {
		c.members = append(c.members, t.newBuyer(number))
	}
	return c
}

// random is one of the seed's independent streams.
func (c *crowd) random(stream int) *rand.Rand {
	// Neighbouring streams are spread out, since PCG takes its seed as it comes.
	return rand.New(rand.NewPCG(uint64(c.plan.Seed), uint64(stream+1)*0x9e3779b97f4a7c15))
}

func (c *crowd) run(start int64) {
	if len(c.members) == 0 {
		return
	}
	_ = clock.SleepUntil(c.waits, start) // if the sale is stopped, each buyer finds that out
	c.markOpening()
	if c.plan.Duration == 0 {
		c.rush(start)
		return
	}
	length := c.plan.Warmup + c.plan.Duration
	time.AfterFunc(length+wire.Drain-clock.Since(start), c.stopWaits)
	if c.plan.Rate > 0 {
		c.openLoop(start, length)
	} else {
		c.closedLoop(start + int64(length))
	}
}

// rush sends every buyer once. One person's clicks share an instant and an item.
func (c *crowd) rush(start int64) {
	people := (c.plan.Clients + c.plan.Clicks - 1) / c.plan.Clicks
	for _, b := range c.members {
		person := b.attempt.Buyer / c.plan.Clicks
		scheduled := start + int64(float64(c.plan.Ramp)*float64(person)/float64(people))
		if c.plan.Ramp > 0 && clock.SleepUntil(c.waits, scheduled) != nil {
			return
		}
		item := 0
		if c.plan.Items > 1 {
			item = c.popularity.Pick(c.random(person))
		}
		c.buyers.Go(func() { _, _ = b.buy(item, scheduled) })
	}
}

func (c *crowd) closedLoop(end int64) {
	for _, b := range c.members {
		random := c.random(b.attempt.Buyer)
		c.buyers.Go(func() {
			for now := clock.Now(); now < end && c.waits.Err() == nil; now = clock.Now() {
				_, _ = b.buy(c.popularity.Pick(random), now)
			}
		})
	}
}

// openLoop hands each arrival to a free client. While none is free the schedule
// itself is the queue, so a backlog takes no memory and its wait is still timed.
func (c *crowd) openLoop(start int64, length time.Duration) {
	type arrival struct {
		item int
		at   int64
	}
	arrivals := make(chan arrival)
	defer close(arrivals)
	for _, b := range c.members {
		c.buyers.Go(func() {
			for a := range arrivals {
				_, _ = b.buy(a.item, a.at)
			}
		})
	}
	random := c.random(c.plan.First)
	for offset := range c.schedule(length, random) {
		at := start + int64(offset)
		if clock.SleepUntil(c.waits, at) != nil && at > clock.Now() {
			return // stopped early; what was due by then has been counted
		}
		arrivals <- arrival{c.popularity.Pick(random), at}
	}
}

// schedule is this worker's arrivals. Even ones are dealt out in turn; Poisson
// ones are shared like the clients, so that the shares add up exactly.
func (c *crowd) schedule(length time.Duration, random *rand.Rand) iter.Seq[time.Duration] {
	p := c.plan
	if p.EvenArrivals {
		return workload.EvenArrivals(p.Rate/float64(p.Stride), float64(p.First)/float64(p.Stride), length)
	}
	clientsBefore := p.First*(p.Clients/p.Stride) + min(p.First, p.Clients%p.Stride)
	share := func(of time.Duration) int64 {
		perClient := p.Rate * of.Seconds() / float64(p.Clients)
		return int64(math.Round(perClient*float64(clientsBefore+len(c.members))) - math.Round(perClient*float64(clientsBefore)))
	}
	return func(yield func(time.Duration) bool) {
		for at := range workload.PoissonArrivals(share(p.Warmup), p.Warmup, random) {
			if !yield(at) {
				return
			}
		}
		for at := range workload.PoissonArrivals(share(p.Duration), p.Duration, random) {
			if !yield(p.Warmup + at) {
				return
			}
		}
	}
}
