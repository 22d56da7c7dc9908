package audit

import (
	"cmp"
	"time"

	"github.com/lockbench/lockbench/internal/audit/tally"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/workload"
)

// Ending is what is known once the history has ended.
type Ending struct {
	End int64
	// Replies are a service's, and Unmatched counts those that no pattern or status claimed.
	Replies   *tally.Replies
	Unmatched int64
	// Counts has the store's count of each item. For a service Outside is set in
	// its place; neither is if the store could not be read.
	Counts  []workload.ItemCount
	Outside *Outside
	// Unclear are the writes that got no answer. Stored tells of each whether it
	// has an order, and is nil where they could not be looked up.
	Unclear []workload.Order
	Stored  []bool
	// LastOrder is set where orders are stored after their answers.
	LastOrder int64

	// Spoiled, if set, is why the trial cannot be safe, such as a lost worker.
	Spoiled string
	// DataLost, if set, says what a server dropped unasked.
	DataLost string
	// WorkerCores is what the workers used while a wanted lock stayed unheld.
	WorkerCores float64
	// RefusedAlone means that a stuck lock also refused one lone acquire after the sale.
	RefusedAlone bool

	// Notes tell what the faults did. Strikes are those that landed, by number, and
	// Planned is how many should have during the sale.
	Notes   []Note
	Strikes []Strike
	Planned int
}

// A Note is one line of a fault's story.
type Note struct {
	At   int64
	Text string
}

// struckStore names a server that keeps stock and was struck, if there is one.
func (e Ending) struckStore() string {
	for _, s := range e.Strikes {
		if s.KeepsStock {
			return s.Server
		}
	}
	return ""
}

// Findings are a trial's result, and what its coordinator needs beside it.
type Findings struct {
	results.Trial
	// Void means that chance spoiled the trial, which is worth running again.
	Void bool
	// Fenced means that the lock gave tokens.
	Fenced bool
	// Busy is the time that all attempts took from their real start. LockWait is
	// the part spent waiting for the lock.
	Busy, LockWait time.Duration
}

// Finish gives the verdict. The Auditor is not used after it.
func (a *Auditor) Finish(after Ending) Findings {
	o := a.told()
	trial := results.Trial{
		Attempts: a.attempts, Retries: a.retries, Outcomes: o, FenceRefusals: a.signs.fenceRefusals,
		Unserved: o.GaveUp + o.Failed + o.Unknown + a.abandoned, Abandoned: a.abandoned + o.Abandoned,
	}
	a.figures.fill(&trial, after.End)
	if a.course != nil {
		a.course.fill(&trial, a.struck.strikes, after.Strikes, after.End, a.soldOut())
	}
	if a.Locked {
		trial.Overlaps = &a.overlaps
	}
	if a.Fault && a.struck.resumed != 0 {
		trial.ResumedMs = new(inMs(a.struck.resumed - a.struck.strikes[0].began))
	}
	if after.LastOrder != 0 {
		trial.DrainMs = new(inMs(max(0, after.LastOrder-a.figures.lastAnswer)))
	}

	void := a.voidedBy()
	switch {
	case after.Outside != nil:
		trial.Verdict, trial.Evidence = a.judgeService(&trial, after)
	case after.Counts == nil:
		trial.Verdict = results.Inconclusive
		trial.Evidence = cmp.Or(after.Spoiled, "the store could not be read after the sale")
	default:
		trial.Verdict, trial.Evidence = a.judgeStore(&trial, after, void)
	}
	doubt := a.untestedBy(after.Planned)
	if doubt != "" && !trial.Verdict.WorseThan(results.Overlap) {
		trial.Verdict = results.Inconclusive
		trial.Evidence = doubt
	}
	doubt = a.tooGentle(after)
	if doubt != "" && trial.Verdict == results.Safe {
		trial.Verdict = results.Inconclusive
		trial.Evidence = doubt
		trial.Uncontested = true
	}
	trial.Warnings = a.warnings(trial, after)
	trial.Violations = a.tellViolations(after.Notes)
	if a.Trace {
		trial.Trace = a.tell(a.traced, after.Notes)
	}
	again := void != "" || trial.Uncontested && a.missedByChance()
	return Findings{Trial: trial, Void: again, Fenced: a.signs.fenced, Busy: a.figures.busy,
		LockWait: a.figures.lockWait}
}

// judgeStore fills in the counts of a store that lockbench filled itself, and gives the verdict.
func (a *Auditor) judgeStore(trial *results.Trial, after Ending, void string) (results.Verdict, string) {
	books := a.reconcileStore(trial, after)
	store := after.struckStore()
	// Unless a queue or a condition stands between them, an order is written before its
	// buyer is told, and only the store can lose it.
	if books.missing || books.LostOrders > 0 && after.LastOrder == 0 && !a.GuardedWrite && after.Spoiled == "" {
		after.DataLost = cmp.Or(after.DataLost, "the store lost data")
	}
	if after.Spoiled != "" && store == "" {
		// The history may lack its end, and a queue its last orders.
		books.Unconfirmed = 0
		books.LostOrders = 0
		trial.LostOrders = nil
	}
	damage := books.Describe()
	switch {
	case store != "" && (books.LostOrders > 0 || books.missing):
		return results.Unsafe, sentence(store+" lost what it had confirmed when it was struck", damage)
	case after.DataLost != "":
		return results.Inconclusive, sentence(after.DataLost+", which is not the lock's doing: "+
			"use a server that nobody flushes and that has enough memory", damage)
	case void != "":
		return results.Inconclusive, void
	case damage != "" && store != "" && a.overlaps == 0:
		return results.Unsafe, sentence(store+" was struck, and may have forgotten writes", damage)
	case damage != "":
		return results.Unsafe, sentence(a.story(overlapKind), a.story(lostUpdateKind), damage)
	case after.Spoiled != "":
		return results.Inconclusive, after.Spoiled
	case a.stuck != "":
		return a.judgeStuck(after)
	case books.unsettled > 0:
		return results.Inconclusive, plural(books.unsettled, "write") +
			" got no clear answer and could not be looked up, so the counts may not be final"
	}
	if doubt := cmp.Or(a.fencesInDoubt(), a.mostlyErrors()); doubt != "" {
		return results.Inconclusive, doubt
	}
	refusals := a.signs.fenceRefusals
	whyRight := "the data is right, though nothing protected it"
	switch {
	case trial.Sold == 0:
		return results.Inconclusive, "nothing was sold, so no violation could have shown"
	case a.overlaps == 0:
		return results.Safe, ""
	case refusals > 0:
		whyRight = "the store refused " + plural(refusals, "stale fencing token") + ", so the data is right"
	case a.Model.Permits > 0:
		whyRight = "the store's conditional decrement kept the stock right"
	}
	return results.Overlap, sentence(a.story(overlapKind), whyRight)
}

func value(n *int64) int64 { return *cmp.Or(n, new(int64)) }
