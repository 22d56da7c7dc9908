package audit

import (
	"cmp"
	"fmt"
	"time"

	"github.com/lockbench/lockbench/workload"
)

// A contest records whether the sale did what could do harm. Where it did not, a sale
// without harm proves nothing.
type contest struct {
	// met means that an attempt which may have bought was under way together with
	// another for the same item. Those that were refused could have done no harm.
	met bool
	// dueTogether means that an attempt was due before an earlier one had ended. If
	// they never met all the same, the machine happened to run them one by one.
	dueTogether bool
	// mostAtOneLock is the most attempts that held or wanted one lock at once.
	mostAtOneLock int
	// soldBeforeRepeat is the fewest sales of an item that came before a request which was
	// recognised as a person's second. "Sold out" does not count: it needs no look at the person.
	soldBeforeRepeat int64
	cancelled        bool
}

func (c *contest) answered(at *attempt, now int64, outcome workload.Outcome) {
	c.dueTogether = c.dueTogether || at.scheduled < at.item.lastAnswer
	at.item.lastAnswer = now
	switch outcome {
	case workload.Sold, workload.Unknown:
		c.met = c.met || at.hadCompany || at.item.latest > at.number
	case workload.Limit:
		c.soldBeforeRepeat = min(c.soldBeforeRepeat, at.soldBefore)
	default:
	}
}

// tooGentle names something that the sale was to try, and that did not happen where it
// could do harm. A heavier load may bring it about.
func (a *Auditor) tooGentle(after Ending) string {
	return cmp.Or(a.lastUnitUncontested(after.Outside), a.uncontested(), a.nobodyAskedAgain(after.Outside),
		a.nothingToForget(after.Strikes))
}

func (a *Auditor) nobodyAskedAgain(o *Outside) string {
	units := a.InitialStock()
	if o != nil {
		// A sale whose stock is not known gets this far only if it never ran out.
		units = cmp.Or(o.Stock.PerItem, value(o.Stock.Units), units)
	}
	const doubt = "nobody who got a unit is known to have asked again while units were left, " +
		"so a second order could not have shown. "
	switch {
	case !a.repeats() || a.contest.soldBeforeRepeat < units:
		return ""
	case a.Clicks > 1:
		return doubt + "Raise --stock, or spread the people over a --ramp"
	}
	return doubt + "A buyer retries only after an error or after --patience, so lower --patience, raise --stock, " +
		"or run a rush with --clicks 2"
}

// nothingToForget finds a server that was struck when it had no write to lose. A
// failover can lose only the writes within its lag, which is its Length.
func (a *Auditor) nothingToForget(told []Strike) string {
	for _, s := range a.struck.strikes {
		if s.effect != Forgotten || !a.During {
			continue
		}
		strike := told[s.number]
		lastWrite := s.lastSale
		if !strike.KeepsStock {
			// A lock that another strike has just kept from changing hands is a case of its own.
			lastWrite = max(s.lastGrant, min(s.calmSince, s.began)+int64(a.Lease))
		}
		if strike.Length > 0 && time.Duration(s.began-lastWrite) > strike.Length {
			return fmt.Sprintf("no write was confirmed in the %s before the %s at %s, "+
				"so the replica had nothing to lose. Raise the load, or the lag, as in %[2]s@%[3]s+%s",
				strike.Length, strike.Kind, a.course.timeOf(s), 5*strike.Length)
		}
		if strike.KeepsStock && s.lastSale == 0 {
			return fmt.Sprintf("nothing was sold before the %s at %s, so there was nothing to lose. Strike later",
				strike.Kind, a.course.timeOf(s))
		}
	}
	return ""
}

// uncontested says why the sale was too gentle to show a race, if it was.
func (a *Auditor) uncontested() string {
	const remedy = ", so no race could have shown. Send more buyers in the same time: raise --clients or --rate, " +
		"or shorten --ramp"
	switch {
	case a.Fault: // its script decides who meets whom
	case a.Service && !a.contest.dueTogether:
		return "no two attempts competed: each was answered before the next arrived" + remedy
	case a.Model.Permits > 1 && a.contest.mostAtOneLock <= a.Model.Permits:
		return fmt.Sprintf("the semaphore has %d permits and no more than %d attempts wanted one at once, "+
			"so it never had to refuse anyone. Raise --clients, --rate or --hold",
			a.Model.Permits, a.contest.mostAtOneLock)
	case a.Readers > 0 && a.outcomes[workload.Looked] == 0:
		return "no reader got to read the stock, so readers and buyers never met. Raise --readers or --clients"
	case a.Service || a.contest.met:
	case a.Readers > 0:
		return "no two attempts to buy competed for an item, so no race could have shown. Raise --clients, " +
			"or lower --readers"
	case a.contest.dueTogether:
		return "no two attempts competed for an item: they ran one after another, so no race could have shown. " +
			"Raise --clients, --hold or --threads"
	default:
		return "no two attempts competed for an item: each was over before the next arrived" + remedy
	}
	return ""
}

// missedByChance tells whether the attempts of a brief rush that was too gentle, or a person's
// clicks, were due at once and yet did not meet. They may well meet the next time.
func (a *Auditor) missedByChance() bool {
	brief := a.sinceStart(a.figures.lastAnswer) < time.Second
	return !a.Service && !a.steady() && brief && a.contest.dueTogether && (!a.contest.met || a.Clicks > 1)
}
