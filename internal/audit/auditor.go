package audit

import (
	"time"

	"github.com/lockbench/lockbench/workload"
)

// An Auditor folds a history, event by event, in memory that does not grow with
// its length.
type Auditor struct {
	setup Setup
	now   int64

	open     []*attempt // by buyer
	spare    []*attempt // answered, and referred to by nothing
	items    map[int32]*item
	attempts int64
	outcomes [workload.Unknown + 1]int64

	overlaps      int64
	fenceRefusals int64
	lostLeases    int64
	unanswered    int64 // Unknown outcomes of buyers that lived
	competed      bool
	people        map[int32]wish // a rush's people who were not turned away

	replies    replies
	figures    figures
	stalls     stalls
	fault      faultRecord
	wanted     map[*item]struct{} // items with waiters and no holder
	stuck      string
	violations []violation
	trace      []*attempt
	victim     *attempt
}

// An attempt is one buyer's try, with the steps needed to tell its story.
type attempt struct {
	number             int64
	buyer, worker      int32
	item               *item
	person             int64
	scheduled, started int64
	// acquired and ended enclose the hold; ended is zero while it lasts.
	acquired, ended int64
	held, waiting   bool
	holderIndex     int
	rivalries       []rivalry
	counted         bool // as an overlap
	kept            bool // something may refer to it after its answer
	steps           []Event
}

type item struct {
	id int32
	// open counts attempts under way, and waiting those that have no hold yet.
	open, waiting int
	holders       []*attempt
	lastEnd       int64
	staleRelease  *attempt
	writes        [4]write
	nextWrite     int
	idle          idleness
	sold, unknown int64
}

// A wish is what became of one person in a rush.
type wish struct {
	item   int32
	bought bool
}

type faultRecord struct {
	struck, over  int64
	resumed       int64
	acquiredAfter bool
	overstayed    time.Duration
}

// New returns an Auditor that has seen nothing.
func New(setup Setup) *Auditor {
	return &Auditor{
		setup:   setup,
		now:     setup.Start,
		items:   map[int32]*item{},
		people:  map[int32]wish{},
		wanted:  map[*item]struct{}{},
		figures: newFigures(setup),
	}
}

// Answered is the number of attempts that have ended so far.
func (a *Auditor) Answered() (n int64) {
	for _, count := range a.outcomes {
		n += count
	}
	return n
}

// Observe takes the next event. Events come in order of time.
func (a *Auditor) Observe(e Event) {
	a.now = max(a.now, e.At)
	switch e.Step {
	case workload.Arrived:
		a.arrive(e)
	case StallBegan, StallEnded, FaultBegan, Struck, FaultOver:
		a.interruption(e)
	case Died:
		a.bury(e)
	default:
		if int(e.Buyer) < len(a.open) && a.open[e.Buyer] != nil {
			a.step(a.open[e.Buyer], e)
		}
	}
}

func (a *Auditor) arrive(e Event) {
	it := a.items[e.Item]
	if it == nil {
		it = &item{id: e.Item}
		a.items[e.Item] = it
	}
	var at *attempt
	if n := len(a.spare); n > 0 {
		at, a.spare = a.spare[n-1], a.spare[:n-1]
	} else {
		at = &attempt{}
	}
	*at = attempt{
		number: a.attempts, buyer: e.Buyer, worker: e.Worker, item: it,
		scheduled: e.Value, started: e.At, steps: append(at.steps[:0], e),
	}
	for int(e.Buyer) >= len(a.open) {
		a.open = append(a.open, nil)
	}
	a.open[e.Buyer] = at
	a.attempts++
	it.open++
	a.competed = a.competed || it.open > 1
	if a.setup.Trace && len(a.trace) < maxTracedAttempts {
		at.kept = true
		a.trace = append(a.trace, at)
	}
	if a.setup.Fault && int(e.Buyer) == a.setup.Buyers {
		at.kept = true
		a.victim = at
	}
	if a.setup.Locked {
		a.beginWait(at)
	}
}

func (a *Auditor) step(at *attempt, e Event) {
	if e.Step != workload.Worked && e.Step != workload.Named && e.Step != workload.Asking {
		at.remember(e)
	}
	switch e.Step {
	case workload.Named:
		at.person = e.Value
	case workload.Acquired:
		a.beginHold(at, e.At)
		a.endWait(at, false)
	case workload.Worked:
		a.figures.worked(at, e)
	case workload.Wrote:
		a.wrote(at, e.Value)
	case workload.FenceRefused:
		a.fenceRefusals++
	case workload.ReentryRefused:
		a.selfDeadlock(at)
	case workload.Releasing:
		a.endHold(at, e.At)
	case workload.Released:
		a.released(at, e)
	case workload.Answered:
		if workload.Outcome(e.Value) == workload.Unknown {
			a.unanswered++
		}
		a.answer(at, e.At, workload.Outcome(e.Value))
	}
}

// bury closes a dead worker's open attempts: any of them may have an order.
func (a *Auditor) bury(e Event) {
	for _, at := range a.open {
		if at != nil && at.worker == e.Worker {
			at.remember(e)
			a.answer(at, e.At, workload.Unknown)
		}
	}
}

func (a *Auditor) answer(at *attempt, now int64, outcome workload.Outcome) {
	a.endHold(at, now)
	a.endWait(at, outcome == workload.GaveUp)
	a.open[at.buyer] = nil
	at.item.open--
	a.outcomes[outcome]++
	switch outcome {
	case workload.Sold:
		at.item.sold++
		if a.fault.struck != 0 && a.fault.resumed == 0 {
			a.fault.resumed = now
		}
	case workload.Unknown:
		at.item.unknown++
	}
	if !a.setup.steady() && int(at.buyer) < a.setup.Buyers && outcome != workload.SoldOut {
		person := at.buyer / int32(max(1, a.setup.Clicks))
		a.people[person] = wish{at.item.id, a.people[person].bought || outcome == workload.Sold || outcome == workload.Limit}
	}
	a.replies.answered(at, outcome)
	a.figures.answered(at, now, outcome)
	if !at.kept {
		a.spare = append(a.spare, at)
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
