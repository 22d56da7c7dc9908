package service

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"time"

	"github.com/lockbench/lockbench/internal/audit/tally"
	"github.com/lockbench/lockbench/internal/sys/clock"
)

// Patience is how long a service's counts are watched, since it may store orders
// after it has answered.
type Patience struct {
	// Every is the shortest pause between two readings.
	Every time.Duration
	// Still is how long counts that add up must stand still: an order may yet be stored twice.
	Still time.Duration
	// Disagreeing is the same for counts that late writes could still mend.
	Disagreeing time.Duration
	// Longest bounds the whole wait.
	Longest time.Duration
}

// UsualPatience is that of a sale. A caller who knows that the service has nothing
// left to do may give less.
var UsualPatience = Patience{
	Every:       100 * time.Millisecond,
	Still:       3 * time.Second,
	Disagreeing: 30 * time.Second,
	Longest:     2 * time.Minute,
}

// progressEvery is just beyond the usual wait, which needs no explaining.
const progressEvery = 5 * time.Second

// Final reads the counts until they are final, and sets them against the replies.
// If they do not become final, the result says why.
func (c *Counter) Final(
	ctx context.Context,
	replies *tally.Replies,
	patience Patience,
) (counts tally.Counts, err error) {
	start := clock.Now()
	if !c.Counted() && (c.data == nil || !c.HasInvariants()) {
		return tally.Counts{Balance: c.reconcile(reading{}, replies)}, nil
	}
	if err := clock.Sleep(ctx, c.Settle); err != nil {
		return counts, err
	}
	w := watch{Patience: patience, silent: replies.Silent, asksPending: c.countPending != nil}
	for told := start; ; {
		asked := clock.Now()
		next, err := c.read(ctx)
		if err := cmp.Or(c.health(), err); err != nil {
			return counts, err
		}
		if w.see(next, asked, clock.Now()) {
			counts.Balance = c.reconcile(next, replies)
		}
		counts.Watched = clock.Since(start)
		if c.Counted() { // or else what changed need not be an order
			counts.LastChange, counts.LongestPause = w.lastChange, w.longestPause
		}
		needed, reason := w.needs(&counts.Balance)
		if over, doubt := w.outcome(&counts.Balance, needed); over {
			counts.Doubt = cmp.Or(doubt, c.mismatch(next))
			counts.Pending = next.pending
			counts.Broken = next.broken
			return counts, nil
		}
		if clock.Since(told) >= progressEvery {
			told = clock.Now()
			c.setting.tell(fmt.Sprintf("waiting for the service's counts (%v so far, at most %v): %s",
				counts.Watched.Round(time.Second), c.Settle+patience.Longest, reason))
		}
		// The user's commands may be heavy, so they run ever less often while nothing happens.
		pause := max(patience.Every, min(w.still/10, needed-w.still))
		if err := clock.Sleep(ctx, pause); err != nil {
			return counts, err
		}
	}
}

func (c *Counter) mismatch(r reading) string {
	if c.CountOrders == nil || r.listed == nil || r.orders == int64(len(r.listed)) {
		return ""
	}
	return fmt.Sprintf("--count-orders prints %d, but --list-orders lists %d: both must count the same orders",
		r.orders, len(r.listed))
}

// A watch follows the readings over time. It reads no clock.
type watch struct {
	Patience
	silent, asksPending bool

	last reading
	// repeated means that the last reading was the same as the one before it.
	repeated bool
	// first is when the first reading ended, and lastChange when a later one differed.
	first, lastChange int64
	// age is the time since the first reading, and still that since the last change.
	age, still, longestPause time.Duration
}

// see takes a reading that ran between two times, and tells whether it is news.
func (w *watch) see(next reading, asked, answered int64) (news bool) {
	w.repeated = w.first != 0 && reflect.DeepEqual(next, w.last)
	stillSince := max(w.first, w.lastChange)
	switch {
	case w.first == 0:
		w.first = answered
	case w.repeated:
		w.still = time.Duration(asked - stillSince)
	default:
		w.longestPause = max(w.longestPause, time.Duration(answered-stillSince))
		w.lastChange = answered
		w.still = 0
	}
	w.last = next
	w.age = time.Duration(answered - w.first)
	return !w.repeated
}

func (w *watch) agrees(b *tally.Balance) bool { return b.Agrees() && w.last.broken == "" }

// needs tells how long the counts must stand still, and why.
func (w *watch) needs(b *tally.Balance) (still time.Duration, reason string) {
	const shortens = "; --count-pending shortens this wait"
	until := func(still time.Duration) string {
		return fmt.Sprint(". They are final once they have stood still for ", still.Round(time.Second))
	}
	switch {
	case w.asksPending && w.last.pending == 0:
		return 0, "--count-pending prints 0, but the counts are still changing"
	case b.Irreparable || b.Strangers > 0:
		return w.Still, "they are still changing"
	case w.asksPending:
		return w.Disagreeing, fmt.Sprintf("--count-pending prints %d", w.last.pending)
	case !w.agrees(b):
		return w.Disagreeing, "they do not add up yet, and late writes could mend that" + until(
			w.Disagreeing,
		) + shortens
	case !w.silent || b.TurnedAway == 0:
		return w.Still, "they add up" + until(w.Still)
	case b.RanOut:
		// A job that stores orders in batches may have another batch to come.
		still = max(w.Still, 2*w.longestPause)
		return still, "the stock has run out" + until(still)
	}
	return w.Disagreeing, fmt.Sprint(b.TurnedAway, " buyers have no order yet", until(w.Disagreeing), shortens)
}

// outcome tells whether the watch is over and, if the counts are not final by then, why.
func (w *watch) outcome(b *tally.Balance, needed time.Duration) (over bool, doubt string) {
	const notFinal = "the service's counts are not final: "
	age := w.age.Round(time.Second)
	stood := w.still >= needed && (w.repeated || !w.asksPending)
	switch {
	case !stood && w.age < w.Longest:
		return false, ""
	case w.last.pending != 0 && (!stood || w.agrees(b) || w.still < w.Disagreeing && !b.Irreparable):
		// Work that has stood still for as long as counts are ever watched excuses no fault.
		return true, fmt.Sprintf(notFinal+"--count-pending still prints %d after %v. Check that the service's "+
			"consumers are running, or give --settle the time that they need", w.last.pending, age)
	case !stood:
		return true, fmt.Sprintf(notFinal+"they were still changing after %v. "+
			"Give --settle the time that the service needs, or --count-pending", age)
	case b.Irreparable && (!w.asksPending || w.last.pending != 0) && w.still < w.Disagreeing:
		return true, notFinal + "the counting stopped once a violation was certain"
	}
	return true, ""
}
