package audit

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/lockbench/lockbench/internal/audit/lockmodel"
	"github.com/lockbench/lockbench/internal/audit/tally"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/workload"
)

// An Auditor folds a history, event by event, in memory that does not grow with
// its length.
type Auditor struct {
	Setup
	stuckAfter time.Duration
	now        int64

	open     map[int32]*attempt // by buyer
	byItem   map[int32]*item
	locks    map[int64]*lock // those that attempts name
	wishes   []wish          // by person, in a rush
	upcoming map[source]announcement
	attempts int64
	// abandoned counts the answers that came after their buyers had stopped waiting.
	retries, abandoned int64
	outcomes           [workload.Abandoned + 1]int64
	// sales leaves out the replies that only repeat one.
	sales   int64
	unclear []unclearWrite

	contest  contest
	overlaps int64
	signs    signs

	replies      tally.Replies
	figures      figures
	course       *course // nil unless a sale that takes time has strikes or impatient buyers
	stalls       stalls
	struck       strikeRecord
	wanted       map[*lock]bool // locks with waiters and no holder
	stuck        string
	stuckWaiters int
	stuckLock    int64
	violations   []violation
	stories      map[string][]string // the texts of the violations, by kind
	traced       []*attempt
	victim       *attempt
}

// An attempt is one buyer's try, with the steps needed to tell its story.
type attempt struct {
	number        int64
	buyer, worker int32
	// client is its buyer or, for a retry, the buyer of the first attempt.
	client int32
	retry  bool
	item   *item
	lock   *lock
	// person is a service's, and order the number in the order's ID. Zero is none.
	person, order int64
	// instance is a service's, from 1.
	instance int
	// hadCompany means that another attempt for its item was under way when it arrived.
	hadCompany bool
	// soldBefore is the sales of its item by then.
	soldBefore int64
	untimed    bool
	// heldAt, unless zero, is when its buyer got past a step that may have taken a unit.
	heldAt time.Duration
	// paused is the time that its buyer took to think. It has moved scheduled and started on by as much.
	paused             int64
	scheduled, started int64
	// acquired and ended enclose the hold; ended is zero while it lasts.
	acquired, ended int64
	held, waiting   bool
	holderIndex     int
	// reads marks a reader. morePermits are those that it has of a semaphore beside its own.
	reads       bool
	morePermits int
	rivalries   []rivalry
	// beside counts the earlier holders that it surely found there, while that is too few for an overlap.
	beside  lockmodel.Holders
	counted bool // as an overlap
	steps   []Event
}

type item struct {
	id int32
	// open counts the attempts to buy that are under way, and unserved the people who wanted it in vain.
	open                    int
	sold, unknown, unserved int64
	// latest is the number of the last attempt to arrive, and lastAnswer when one last ended.
	latest, lastAnswer int64
	lock               lock
}

// A wish is what has become of one person's clicks and retries.
type wish uint8

const (
	inVain wish = iota + 1
	granted
)

// New returns an Auditor that has seen nothing.
func New(setup Setup) *Auditor {
	a := &Auditor{
		Setup:      setup,
		stuckAfter: setup.StuckAfter(setup.Lease),
		now:        setup.Start,
		open:       map[int32]*attempt{},
		byItem:     map[int32]*item{},
		locks:      map[int64]*lock{},
		stories:    map[string][]string{},
		upcoming:   map[source]announcement{},
		wanted:     map[*lock]bool{},
		contest:    contest{soldBeforeRepeat: math.MaxInt64},
		figures:    newFigures(setup),
		replies:    tally.Replies{Silent: setup.Silent, KeepAll: setup.ListsOrders},
	}
	a.replies.InOrder = !slices.ContainsFunc(setup.ClockErrors, func(bound time.Duration) bool { return bound > 0 })
	if !setup.steady() && !setup.Service {
		a.wishes = make([]wish, setup.Clients)
	}
	if setup.During || setup.Impatient() && setup.Length() > 0 {
		a.course = newCourse(setup)
	}
	return a
}

// Progress is the number of attempts that have ended so far, and of those under way.
func (a *Auditor) Progress() (answered int64, open int) {
	return a.attempts - int64(len(a.open)), len(a.open)
}

// Observe takes the next event. Events come in order of time.
func (a *Auditor) Observe(e Event) {
	a.now = max(a.now, e.At)
	switch e.Step {
	case workload.Arrived:
		a.arrive(e)
	case StallBegan, StallEnded, FaultBegan, FaultOver, Struck, StrikeOver:
		a.interruption(e)
	case Died:
		a.bury(e)
	case workload.Looking, Numbered:
		a.announce(e)
	case workload.Operated:
		a.replies.Operate(e.Value>>8, int(uint8(e.Value)))
	case workload.Operating:
		a.replies.MayReturn(e.Value, e.Item)
	case workload.Cancelled:
		confirmed := e.Value > 0
		a.replies.Cancel(max(e.Value, -e.Value), e.Item, confirmed)
		a.contest.cancelled = a.contest.cancelled || confirmed
	default:
		if at := a.open[e.Buyer]; at != nil {
			a.step(at, e)
		}
	}
}

// An announcement tells of a buyer's next attempt. It comes before the arrival, so that a worker that
// is killed at any moment leaves no attempt that cannot be looked up.
type announcement struct {
	reads bool
	order int64
}

// A source has the worker too, because the one that replaces it has the same buyers.
type source struct{ worker, buyer int32 }

func sourceOf(e Event) source { return source{e.Worker, e.Buyer} }

func (a *Auditor) announce(e Event) {
	next := a.upcoming[sourceOf(e)]
	if e.Step == Numbered {
		next.order = e.Value
	} else {
		next.reads = true
	}
	a.upcoming[sourceOf(e)] = next
}

func (a *Auditor) arrive(e Event) {
	it := a.byItem[e.Item]
	if it == nil {
		it = &item{id: e.Item, lock: lock{id: int64(e.Item)}}
		a.byItem[e.Item] = it
	}
	const usualSteps = 8
	announced := a.upcoming[sourceOf(e)]
	at := &attempt{
		number: a.attempts, buyer: e.Buyer, client: e.Buyer, worker: e.Worker, item: it, lock: &it.lock, instance: 1,
		scheduled: e.Value, started: e.At, steps: append(make([]Event, 0, usualSteps), e),
		reads: announced.reads, order: announced.order,
	}
	a.open[e.Buyer] = at
	a.attempts++
	delete(a.upcoming, sourceOf(e))
	if !at.reads {
		at.hadCompany = it.open > 0
		at.soldBefore = it.sold
		it.latest = at.number
		it.open++
	}
	it.lock.users++
	if a.Trace && len(a.traced) < maxTracedAttempts {
		a.traced = append(a.traced, at)
	}
	if a.Fault && int(e.Buyer) == a.Clients {
		a.victim = at
	}
	if a.Locked && !a.NamesLocks {
		a.beginWait(at)
	}
}

func (a *Auditor) step(at *attempt, e Event) {
	switch e.Step {
	case workload.Named:
		at.person = e.Value
	case workload.Routed:
		at.instance = int(e.Value)
	case workload.Retried:
		at.retry = true
		at.client = int32(e.Value)
		a.retries++
	case workload.Untimed:
		at.untimed = true
	case workload.Holding:
		at.heldAt = max(1, a.sinceStart(e.At))
	case workload.Resumed:
		at.paused += e.Value
		at.scheduled += e.Value
		at.started += e.Value
		at.soldBefore = at.item.sold
	case workload.Filled:
		at.morePermits = int(e.Value)
	case workload.Asking:
		a.ask(at, e.Value)
	case workload.Worked:
		a.figures.record(results.LatencyWork, at, e.At, e.Value)
	default:
		a.toldStep(at, e)
	}
}

// toldStep takes a step that is part of the attempt's story.
func (a *Auditor) toldStep(at *attempt, e Event) {
	at.remember(e)
	switch e.Step {
	case workload.Acquired:
		a.noteGrant(at, e)
		a.beginHold(at, e.At)
		a.endWait(at, false)
	case workload.Wrote:
		a.wrote(at, e.Value)
	case workload.FenceRefused:
		a.signs.fenceRefusals++
	case workload.ReentryRefused:
		a.selfDeadlock(at)
	case workload.Releasing:
		a.endHold(at, e.At)
	case workload.Released:
		a.released(at, e)
	case workload.Answered:
		a.answer(at, e.At, workload.Outcome(e.Value))
	}
}

// openAttempts lists those under way, in order of arrival.
func (a *Auditor) openAttempts() []*attempt {
	return slices.SortedFunc(maps.Values(a.open), byArrival)
}

func byArrival(x, y *attempt) int { return cmp.Compare(x.number, y.number) }

// bury closes a dead worker's open attempts: any but a reader may have an order.
func (a *Auditor) bury(e Event) {
	for _, at := range a.openAttempts() {
		if at.worker == e.Worker {
			at.remember(e)
			outcome := workload.Unknown
			if at.reads {
				outcome = workload.Failed
			}
			a.answer(at, e.At, outcome)
		}
	}
}

func (a *Auditor) answer(at *attempt, now int64, outcome workload.Outcome) {
	a.endHold(at, now)
	a.endWait(at, outcome == workload.GaveUp)
	a.leaveLock(at)
	delete(a.open, at.buyer)
	a.outcomes[outcome]++
	if a.Service {
		outcome = a.noteReply(at, now, outcome)
	}
	switch {
	case outcome == workload.Sold, outcome == workload.SoldOut && a.Silent:
		a.sales++
		at.item.sold++
		a.struck.sold(now)
	case outcome == workload.Unknown:
		a.noteUnclear(at)
	}
	if at.client >= 0 && int(at.client) < len(a.wishes) {
		a.noteWish(at, outcome)
	}
	a.noteAnswer(at, outcome)
	if !at.reads {
		at.item.open--
		a.contest.answered(at, now, outcome)
	}
	served := outcome.IsAnswer()
	if served && a.Patience > 0 && time.Duration(now-at.scheduled) > a.Patience {
		served = false
		a.abandoned++
	}
	a.figures.answered(at, now, outcome, served)
	if a.course != nil {
		a.course.answered(at, now, outcome, served)
	}
}

// noteReply returns what a service's reply amounts to: good news that a person has had already is no sale.
func (a *Auditor) noteReply(at *attempt, now int64, outcome workload.Outcome) workload.Outcome {
	repeated := a.replies.Add(tally.Reply{
		Person: at.person, Item: at.item.id, Outcome: outcome, Instance: at.instance, HeldAt: at.heldAt,
		Sent: a.sinceStart(at.started - at.paused), At: a.sinceStart(now),
	})
	if !repeated {
		return outcome
	}
	if a.Silent {
		// Such an answer does not show that the person was recognised, so only its own time counts.
		at.soldBefore = at.item.sold
	}
	return workload.Limit
}

// noteWish keeps count of the people of a rush who wanted an item in vain.
func (a *Auditor) noteWish(at *attempt, outcome workload.Outcome) {
	w := &a.wishes[int(at.client)/max(1, a.Clicks)]
	switch {
	case outcome == workload.Sold || outcome == workload.Limit:
		if *w == inVain {
			at.item.unserved--
		}
		*w = granted
	case *w == 0 && outcome != workload.SoldOut && !at.reads:
		*w = inVain
		at.item.unserved++
	}
}

// maxSteps bounds the story of an attempt that tries again and again.
const maxSteps = 64

func (at *attempt) remember(e Event) {
	if len(at.steps) == maxSteps {
		at.steps = at.steps[:maxSteps-1]
	}
	at.steps = append(at.steps, e)
}
