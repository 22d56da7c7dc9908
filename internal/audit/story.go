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
	results.Violation
	cast []*attempt
}

func (a *Auditor) hasEnough(kind string) bool { return len(a.stories[kind]) >= violationsOfEachKind }

// record keeps the first few violations of each kind. Any of the cast may be nil.
func (a *Auditor) record(kind string, at int64, text string, cast ...*attempt) {
	if a.hasEnough(kind) {
		return
	}
	a.stories[kind] = append(a.stories[kind], text)
	cast = slices.Compact(slices.DeleteFunc(cast, func(at *attempt) bool { return at == nil }))
	told := results.Violation{Kind: kind, AtMs: inMs(at - a.Start), Text: text}
	a.violations = append(a.violations, violation{told, cast})
}

// story tells the first violation of a kind, if there is one.
func (a *Auditor) story(kind string) string { return cmp.Or(a.stories[kind]...) }

func (a *Auditor) tellViolations(notes []Note) (told []results.Violation) {
	for _, v := range a.violations {
		v.Events = a.tell(v.cast, notes)
		if len(v.cast) > 0 {
			v.Item = int(v.cast[0].item.id)
		}
		told = append(told, v.Violation)
	}
	slices.SortStableFunc(told, func(x, y results.Violation) int { return cmp.Compare(x.AtMs, y.AtMs) })
	return told
}

// tell puts some attempts' steps and the fault's notes in order of time.
func (a *Auditor) tell(cast []*attempt, notes []Note) []results.Event {
	events := Timeline{}
	for _, note := range notes {
		events.AddFault(inMs(note.At-a.Start), note.Text)
	}
	for _, at := range cast {
		for _, e := range at.steps {
			step, result := a.describe(e)
			events.Add(inMs(e.At-a.Start), int(at.worker)+1, at.name(), step, result)
		}
	}
	return events
}

func (a *Auditor) describe(e Event) (step, result string) {
	switch e.Step {
	case workload.Arrived:
		if a.Items > 1 {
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

var plural = tally.Plural

// brief rounds a duration to three digits.
func brief(d time.Duration) time.Duration {
	unit := time.Duration(1)
	for d.Abs()/unit >= 1000 {
		unit *= 10
	}
	return d.Round(unit)
}
