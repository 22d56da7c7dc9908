package worker

import (
	"iter"
	"math"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/lockbench/lockbench/internal/sys/clock"
	"github.com/lockbench/lockbench/internal/worker/wire"
	"github.com/lockbench/lockbench/workload"
)

// A crowd is a worker's share of the ordinary buyers.
type crowd struct {
	*trial
	// threads are as many as can be at work at once. The other buyers are only numbers.
	threads    []*buyer
	popularity workload.Popularity
}

func newCrowd(t *trial) *crowd {
	c := &crowd{trial: t, popularity: workload.NewPopularity(t.plan.Items, t.plan.Skew)}
	for i := range t.plan.AtOnce() {
		c.threads = append(c.threads, t.newBuyer(c.plan.Number(i)))
	}
	return c
}

// itemOf is what a person in a rush wants, with every click.
func (c *crowd) itemOf(person int) int {
	if c.plan.Items <= 1 {
		return 0
	}
	return c.popularity.Pick(c.random(person))
}

func (c *crowd) capped() bool { return len(c.threads) < c.plan.Buyers() }

// random is one of the seed's independent streams.
func (c *crowd) random(stream int) *rand.Rand {
	return rand.New(rand.NewPCG(uint64(c.plan.Seed), uint64(stream+1)*goldenRatio))
}

// run leaves out the first arrivals, which a killed worker in this place has taken.
func (c *crowd) run(start, skip int64) {
	if len(c.threads) == 0 {
		return
	}
	_ = clock.SleepUntil(c.waits, start) // if the sale is stopped, each buyer finds that out
	c.markOpening(start)
	if c.plan.Duration == 0 {
		c.rush(start, int(skip))
		return
	}
	length := c.plan.Warmup + c.plan.Duration
	time.AfterFunc(length+wire.Drain-clock.Since(start), c.stopWaits)
	switch {
	case c.plan.Rate > 0:
		c.openLoop(start, length, skip)
	case c.capped():
		c.queuedLoop(start + int64(length))
	default:
		c.closedLoop(start + int64(length))
	}
}

// rush sends every buyer once. One person's clicks share an instant and an item.
func (c *crowd) rush(start int64, skip int) {
	people := (c.plan.Clients + c.plan.Clicks - 1) / c.plan.Clicks
	// arrive waits for a buyer's time, and gives up if the sale is stopped before it.
	arrive := func(nth int) (item int, scheduled int64, arrived bool) {
		person := c.plan.Number(nth) / c.plan.Clicks
		scheduled = start + int64(float64(c.plan.Ramp)*float64(person)/float64(people))
		return c.itemOf(person), scheduled, c.plan.Ramp == 0 || clock.SleepUntil(c.waits, scheduled) == nil
	}
	if !c.capped() {
		for nth := skip; nth < len(c.threads); nth++ {
			item, scheduled, arrived := arrive(nth)
			if !arrived {
				return
			}
			c.buyers.Go(func() { _, _ = c.threads[nth].buy(item, scheduled) })
		}
		return
	}
	var taken atomic.Int64
	taken.Store(int64(skip))
	buyers := int64(c.plan.Buyers())
	for _, b := range c.threads {
		c.buyers.Go(func() {
			for n := taken.Add(1); n <= buyers; n = taken.Add(1) {
				item, scheduled, arrived := arrive(int(n - 1))
				if !arrived {
					return
				}
				b.become(c.plan.Number(int(n - 1)))
				b.round = 0
				_, _ = b.buy(item, scheduled)
			}
		})
	}
}

func (c *crowd) closedLoop(end int64) {
	for _, b := range c.threads {
		random := c.random(b.attempt.Buyer)
		c.buyers.Go(func() {
			for now := clock.Now(); now < end && c.waits.Err() == nil; now = clock.Now() {
				_, _ = b.buy(c.popularity.Pick(random), now)
			}
		})
	}
}

// queuedLoop is a closed loop whose buyers queue for a thread, which is in their latency.
func (c *crowd) queuedLoop(end int64) {
	type queued struct {
		number int
		since  int64
	}
	queue, now := make(chan queued, c.plan.Buyers()), clock.Now()
	for nth := range cap(queue) {
		queue <- queued{c.plan.Number(nth), now}
	}
	for _, b := range c.threads {
		random := c.random(b.attempt.Buyer)
		c.buyers.Go(func() {
			for {
				select {
				case next := <-queue:
					b.become(next.number)
					_, _ = b.buy(c.popularity.Pick(random), next.since)
					if now := clock.Now(); now < end && c.waits.Err() == nil {
						queue <- queued{next.number, now}
					}
				default:
					return
				}
			}
		})
	}
}

// openLoop hands each arrival to a free thread, or starts another. While none is left the schedule
// itself is the queue, so a backlog takes no memory and its wait is still timed.
func (c *crowd) openLoop(start int64, length time.Duration, skip int64) {
	type arrival struct {
		item int
		at   int64
	}
	arrivals := make(chan arrival)
	defer close(arrivals)
	unstarted := c.threads
	random := c.random(c.plan.First)
	for offset := range c.schedule(length, random) {
		next := arrival{c.popularity.Pick(random), start + int64(offset)}
		if skip--; skip >= 0 {
			continue
		}
		if clock.SleepUntil(c.waits, next.at) != nil && next.at > clock.Now() {
			return // stopped early; what was due by then has been counted
		}
		select {
		case arrivals <- next:
			continue
		default:
		}
		if len(unstarted) == 0 {
			c.queued.Add(1)
			arrivals <- next
			continue
		}
		b := unstarted[0]
		unstarted = unstarted[1:]
		c.buyers.Go(func() {
			for a, more := next, true; more; a, more = <-arrivals {
				_, _ = b.buy(a.item, a.at)
			}
		})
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
		return int64(math.Round(perClient*float64(clientsBefore+p.Buyers())) - math.Round(perClient*float64(clientsBefore)))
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
