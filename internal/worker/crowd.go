package worker

import (
	"iter"
	"math"
	"math/rand/v2"
	"time"

	"github.com/lockbench/lockbench/internal/sys/clock"
	"github.com/lockbench/lockbench/internal/sys/process"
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
	c := &crowd{trial: t, popularity: workload.NewPopularity(t.Items, t.Skew)}
	for i := range t.AtOnce() {
		c.threads = append(c.threads, t.newBuyer(c.Number(i)))
	}
	return c
}

// itemOf is what a person in a rush wants, with every click.
func (c *crowd) itemOf(person int) int {
	if c.Items <= 1 {
		return 0
	}
	return c.popularity.Pick(c.random(person))
}

// random is one of the seed's independent streams.
func (c *crowd) random(stream int) *rand.Rand {
	return rand.New(rand.NewPCG(uint64(c.Seed), uint64(stream+1)*goldenRatio))
}

// run leaves out the first arrivals, which a killed worker in this place has taken.
func (c *crowd) run(start, skip int64) {
	if len(c.threads) == 0 {
		return
	}
	_ = clock.SleepUntil(c.waits, start) // if the sale is stopped, each buyer finds that out
	if c.shopper != nil {
		c.shopper.OpenAt(start)
	}
	c.before.CPU = process.OwnCPU()
	c.began = clock.Now()
	length := c.Warmup + c.Duration
	if c.Duration > 0 {
		time.AfterFunc(length+wire.Drain-clock.Since(start), c.stopWaits)
	}
	switch {
	case c.Impatient() || c.Pauses():
		c.runImpatient(start, skip)
	case c.Duration > 0 && c.Rate == 0:
		c.closedLoop(start + int64(length))
	default:
		c.dispatch(c.arrivals(start, skip))
	}
}

// An arrival is a buyer who wants an item at a time. In an open loop, the buyer is whichever thread is free.
type arrival struct {
	buyer, item int
	due         int64
}

// inRush is the arrival of the worker's nth buyer. One person's clicks share an instant and an item.
func (c *crowd) inRush(start int64, nth int) arrival {
	buyer := c.Number(nth)
	people := (c.Clients + c.Clicks - 1) / c.Clicks
	share := float64(buyer/c.Clicks) / float64(people)
	if c.Spike {
		share = workload.SpikeArrival(share)
	}
	delay := time.Duration(share * float64(c.Ramp))
	if c.Shop != nil && c.Clicks > 1 && buyer >= c.Clicks {
		delay = max(delay, headStart)
	}
	return arrival{buyer, c.itemOf(buyer / c.Clicks), start + int64(delay)}
}

// headStart lets the first person's clicks reach a service together, before the crowd has bought all there is.
const headStart = 10 * time.Millisecond

// closedLoop has each buyer come back at once. Those who find no thread free queue for one, which is in their latency.
func (c *crowd) closedLoop(end int64) {
	queue := make(chan arrival, c.Buyers())
	for nth := range cap(queue) {
		queue <- arrival{buyer: c.Number(nth), due: clock.Now()}
	}
	takeTurns := len(c.threads) < cap(queue)
	for _, b := range c.threads {
		random := c.random(b.Buyer)
		next := <-queue
		c.buyers.Go(func() {
			for {
				b.become(next.buyer)
				_, _ = b.buy(c.popularity.Pick(random), next.due)
				next.due = clock.Now()
				if next.due < end && c.waits.Err() == nil {
					if !takeTurns {
						continue
					}
					queue <- next
				}
				select {
				case next = <-queue:
				default:
					return
				}
			}
		})
	}
}

// dispatch hands each arrival to a free thread, or starts another. While none is left the schedule
// itself is the queue, so a backlog takes no memory and its wait is still timed.
func (c *crowd) dispatch(arrivals iter.Seq[arrival]) {
	due := make(chan arrival)
	defer close(due)
	unstarted := c.threads
	for next := range arrivals {
		if clock.SleepUntil(c.waits, next.due) != nil && next.due > clock.Now() {
			return // stopped early; what was due by then has been counted
		}
		select {
		case due <- next:
			continue
		default:
		}
		if len(unstarted) == 0 {
			c.queued.Add(1)
			due <- next
			continue
		}
		b := unstarted[0]
		unstarted = unstarted[1:]
		c.buyers.Go(func() {
			for a, more := next, true; more; a, more = <-due {
				if c.Duration == 0 {
					b.become(a.buyer)
					b.round = 0
				}
				_, _ = b.buy(a.item, a.due)
			}
		})
	}
}

// arrivals are those of an open loop, with its surges in place, or else each buyer's first. It leaves out the
// first few.
func (c *crowd) arrivals(start, skip int64) iter.Seq[arrival] {
	return func(yield func(arrival) bool) {
		if c.Rate == 0 {
			for nth := int(skip); nth < c.Buyers(); nth++ {
				if !yield(c.inRush(start, nth)) {
					return
				}
			}
			return
		}
		random := c.random(c.First)
		for offset := range c.schedule(c.Surges.Stretch(c.Duration), random) {
			due := start + int64(c.Warmup+c.Surges.Compress(offset-c.Warmup))
			next := arrival{c.First, c.popularity.Pick(random), due}
			skip--
			if skip < 0 && !yield(next) {
				return
			}
		}
	}
}

// schedule is this worker's arrivals, in the warm-up and a window of that length.
// Even ones are dealt out in turn; Poisson
// ones are shared like the clients, so that the shares add up exactly.
func (c *crowd) schedule(length time.Duration, random *rand.Rand) iter.Seq[time.Duration] {
	if c.EvenArrivals {
		return workload.EvenArrivals(c.Rate/float64(c.Stride), float64(c.First)/float64(c.Stride), c.Warmup+length)
	}
	clientsBefore := c.First*(c.Clients/c.Stride) + min(c.First, c.Clients%c.Stride)
	share := func(of time.Duration) int64 {
		perClient := c.Rate * of.Seconds() / float64(c.Clients)
		ofEarlierWorkers := math.Round(perClient * float64(clientsBefore))
		return int64(math.Round(perClient*float64(clientsBefore+c.Buyers())) - ofEarlierWorkers)
	}
	return func(yield func(time.Duration) bool) {
		for at := range workload.PoissonArrivals(share(c.Warmup), c.Warmup, random) {
			if !yield(at) {
				return
			}
		}
		for at := range workload.PoissonArrivals(share(length), length, random) {
			if !yield(c.Warmup + at) {
				return
			}
		}
	}
}
