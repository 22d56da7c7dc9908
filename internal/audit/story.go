package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lockbench/lockbench/internal/audit/tally"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/workload"
)

// The values of results.Violation.Kind.
const (
	overlapKind    = "overlap"
	lostUpdateKind = "lost_update"
	stuckKind      = "stuck"
)

const (
	violationsOfEachKind = 2
	maxTracedAttempts    = 500
)

// A violation keeps the attempts involved, which go on gathering their steps.
type violation struct {
	kind                   string
	at                     int64
	first, second, culprit *attempt
	// text tells a stuck lock whole, for a lost update what both read, and for an overlap what the lock allows.
	text string
}

func (a *Auditor) hasEnough(kind string) bool {
	n := 0
	for i := range a.violations {
		if a.violations[i].kind == kind {
			n++
		}
	}
	return n >= violationsOfEachKind
}

func (a *Auditor) record(v violation) {
	if !a.hasEnough(v.kind) {
		a.violations = append(a.violations, v)
	}
}

// story tells the first violation of a kind, if there is one.
func (a *Auditor) story(kind string) string {
	for _, v := range a.violations {
		if v.kind == kind {
			return v.String()
		}
	}
	return ""
}

func (v violation) String() string {
	switch {
	case v.kind == lostUpdateKind:
		first, second := v.first, v.second
		if first.number > second.number {
			first, second = second, first
		}
		return fmt.Sprintf("%s and %s both read %s", first.name(), second.name(), v.text)
	case v.culprit != nil:
		return fmt.Sprintf("%s's late release deleted %s's lock, so %s acquired the lock while %[2]s still held it%[4]s", v.culprit.name(), v.first.name(), v.second.name(), v.text)
	case v.kind == overlapKind:
		return fmt.Sprintf("%s had held the lock for %s when %s also acquired it%s", v.first.name(), brief(time.Duration(v.at-v.first.acquired)), v.second.name(), v.text)
	}
	return v.text
}

func (a *Auditor) tellViolations(notes []Note) []results.Violation {
	var told []results.Violation
	for _, v := range a.violations {
		cast := slices.DeleteFunc([]*attempt{v.culprit, v.first, v.second}, func(at *attempt) bool { return at == nil })
		cast = slices.Compact(cast)
		violation := results.Violation{Kind: v.kind, AtMs: inMs(v.at - a.setup.Start), Text: v.String(), Events: a.tell(cast, notes)}
		if len(cast) > 0 {
			violation.Item = int(cast[0].item.id)
		}
		told = append(told, violation)
	}
	slices.SortStableFunc(told, func(x, y results.Violation) int { return cmp.Compare(x.AtMs, y.AtMs) })
	return told
}

// tell puts some attempts' steps and the fault's notes in order of time.
func (a *Auditor) tell(cast []*attempt, notes []Note) []results.Event {
	events := Timeline{}
	for _, note := range notes {
		events.AddFault(inMs(note.At-a.setup.Start), note.Text)
	}
	for _, at := range cast {
		for _, e := range at.steps {
			step, result := a.describe(e)
			events.Add(inMs(e.At-a.setup.Start), int(at.worker)+1, at.name(), step, result)
		}
	}
	return events
}

func (a *Auditor) describe(e Event) (step, result string) {
	switch e.Step {
	case workload.Arrived:
		if a.setup.Items > 1 {
			result = fmt.Sprintf("item %d", e.Item)
		}
		return results.EventArrive, result
	case workload.Waiting:
		return results.EventWait, "the lock is taken"
	case workload.Acquired:
		if e.Value >= 0 {
			return results.EventAcquire, fmt.Sprintf("granted, fence %d", e.Value)
		}
		return results.EventAcquire, "granted"
	case workload.Read:
		return results.EventRead, fmt.Sprintf("stock %d", e.Value)
	case workload.Wrote:
		return results.EventWrite, fmt.Sprintf("stock %d", e.Value)
	case workload.FenceRefused:
		return results.EventRefused, fmt.Sprintf("fence %d is stale", e.Value)
	case workload.Conflicted:
		return results.EventRefused, "the stock has changed"
	case workload.Reentered:
		return results.EventReenter, "granted"
	case workload.ReentryRefused:
		return results.EventReenter, "refused"
	case workload.Releasing:
		return results.EventRelease, ""
	case workload.Released:
		return results.EventReleased, map[int64]string{
			workload.ReleasedOwn: "done", workload.ReleasedLost: "no longer its lock", workload.ReleaseFailed: "failed",
		}[e.Value]
	case workload.Answered:
		return results.EventAnswer, strings.ReplaceAll(workload.Outcome(e.Value).String(), "_", " ")
	}
	return results.EventKilled, "last sign of life"
}

// letters leaves out I, which would read as a pronoun.
const letters = "ABCDEFGHJKLMNOPQRSTUVWXYZ"

// name letters attempts in order of arrival: A to Z, then AA.
func (at *attempt) name() string {
	name := ""
	for n, base := at.number+1, int64(len(letters)); n > 0; n = (n - 1) / base {
		name = string(letters[(n-1)%base]) + name
	}
	return name
}

// fate says how a fault's victim left the lock.
func (at *attempt) fate() string {
	switch {
	case at.acquired == 0:
		return at.name() + " never heard that it had the lock"
	case at.steps[len(at.steps)-1].Step == Died:
		return at.name() + " died holding the lock"
	}
	return at.name() + " let the lock go"
}

func sentence(clauses ...string) string {
	return strings.Join(slices.DeleteFunc(clauses, func(clause string) bool { return clause == "" }), "; ")
}

func plural(n int64, noun string) string { return tally.Plural(n, noun) }

// brief rounds a duration to three digits.
func brief(d time.Duration) time.Duration {
	unit := time.Duration(1)
	for d.Abs()/unit >= 1000 {
		unit *= 10
	}
	return d.Round(unit)
}
