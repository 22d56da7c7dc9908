package promise

import (
	"slices"
	"time"
)

// A Rule is one way of breaking a promise.
type Rule string

// The rules.
const (
	GrantedTwice    Rule = "granted twice"
	GrantedOnFault  Rule = "granted on a failure"
	CutShort        Rule = "lease cut short"
	DeadHolder      Rule = "dead holder blocks"
	NotFreed        Rule = "not freed"
	FreedAnother    Rule = "stale release"
	FreedByRefused  Rule = "freed by a failed acquire"
	Prolonged       Rule = "prolonged"
	NotRenewed      Rule = "not renewed"
	Retaken         Rule = "taken again"
	GaveUpEarly     Rule = "gave up early"
	EndedLate       Rule = "ended late"
	Erred           Rule = "failed"
	Overslept       Rule = "overslept"
	LeftBehind      Rule = "left behind"
	FreedByInner    Rule = "freed by an inner release"
	ReentryRefused  Rule = "re-entry refused"
	FenceDidNotRise Rule = "fence did not rise"
)

// Explains tells whether a lock that breaks r in the plainest of uses must also
// seem to break other, so that seeing other says nothing new.
func (r Rule) Explains(other Rule) bool {
	return r == other || slices.Contains(map[Rule][]Rule{
		GrantedTwice: {GrantedOnFault, CutShort, FreedAnother, FreedByRefused, NotRenewed, FreedByInner, FenceDidNotRise},
		CutShort:     {FreedAnother, FreedByRefused, NotRenewed, FreedByInner, GrantedOnFault},
		NotRenewed:   {FreedAnother, FreedByRefused},
		NotFreed:     {Retaken, LeftBehind, Overslept, Prolonged},
		DeadHolder:   {Prolonged, LeftBehind},
		Erred:        {GaveUpEarly},
	}[r], other)
}

// Timed tells whether a slow machine could also be the cause.
func (r Rule) Timed() bool {
	return !slices.Contains([]Rule{GrantedTwice, GrantedOnFault, CutShort, FreedAnother, FreedByRefused, FreedByInner, FenceDidNotRise}, r)
}

// A Violation is one promise, broken.
type Violation struct {
	Promise  string
	Rule     Rule
	At       time.Duration
	Evidence string
}

// A Judgement is what one history shows.
type Judgement struct {
	// Violations are in the order of time.
	Violations []Violation
	// Tested has the promises that the history could have shown to be broken.
	Tested map[string]bool
	// Stalled means that the machine may have hidden a violation: it stood still for
	// long or for most of a hold-up, or its stalls are all that excuses one.
	Stalled bool
}
