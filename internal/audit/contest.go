package audit

import (
	"fmt"
	"time"

	"github.com/lockbench/lockbench/workload"
)

// A contest records whether attempts met. Where none did, no lock was needed, and
// a sale without harm proves nothing.
type contest struct {
	// met means that an attempt which may have bought was under way together with
	// another for the same item. Those that were refused could have done no harm.
	met bool
	// dueTogether means that an attempt was due before an earlier one had ended. If
	// they never met all the same, the machine happened to run them one by one.
	dueTogether bool
	// mostAtOneLock is the most attempts that held or wanted one lock at once.
	mostAtOneLock int
}

func (c *contest) arrived(at *attempt) {
	it := at.item
	at.hadCompany, it.latest = it.open > 0, at.number
	c.dueTogether = c.dueTogether || at.hadCompany || at.scheduled < it.lastAnswer
}

func (c *contest) answered(at *attempt, now int64, outcome workload.Outcome) {
	at.item.lastAnswer = now
	if outcome == workload.Sold || outcome == workload.Unknown {
		c.met = c.met || at.hadCompany || at.item.latest > at.number
	}
}

// uncontested says why the sale was too gentle to show a race, if it was.
func (a *Auditor) uncontested() string {
	const remedy = ", so no race could have shown. Send more buyers in the same time: raise --clients or --rate, or shorten --ramp"
	switch {
	case a.setup.Fault: // its script decides who meets whom
	case a.setup.Service && !a.contest.dueTogether:
		return "no two attempts competed: each was answered before the next arrived" + remedy
	case a.setup.Model.Permits > 1 && a.contest.mostAtOneLock <= a.setup.Model.Permits:
		return fmt.Sprintf("the semaphore has %d permits and no more than %d attempts wanted one at once, so it never had to refuse anyone. Raise --clients, --rate or --hold",
			a.setup.Model.Permits, a.contest.mostAtOneLock)
	case a.setup.Service || a.contest.met:
	case a.setup.Readers:
		return "no two attempts to buy competed for an item, so no race could have shown. Raise --clients, or lower --readers"
	case a.contest.dueTogether:
		return "no two attempts competed for an item: they ran one after another, so no race could have shown. Raise --clients, --hold or --threads"
	default:
		return "no two attempts competed for an item: each was over before the next arrived" + remedy
	}
	return ""
}

// missedByChance tells whether the attempts of a brief rush were due at once and yet
// did not meet. They may well meet the next time.
func (a *Auditor) missedByChance() bool {
	brief := time.Duration(a.figures.lastAnswer-a.setup.Start) < time.Second
	return !a.setup.Service && !a.setup.steady() && brief && a.contest.dueTogether && !a.contest.met
}
