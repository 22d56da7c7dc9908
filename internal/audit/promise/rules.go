package promise

import (
	"slices"
	"time"
)

// A Rule is one way of breaking a promise.
type Rule string

// The rules of safety.
const (
	GrantedTwice    Rule = "granted twice"
	GrantedOnFault  Rule = "granted on a failure"
	CutShort        Rule = "lease cut short"
	FreedAnother    Rule = "freed by another's release"
	FreedByRefused  Rule = "freed by a failed acquire"
	FreedByInner    Rule = "freed by an inner release"
	NotRenewed      Rule = "not renewed"
	FenceDidNotRise Rule = "fence did not rise"
)

// The rules of liveness.
const (
	DeadHolder     Rule = "dead holder blocks"
	Prolonged      Rule = "prolonged"
	NotFreed       Rule = "not freed"
	Retaken        Rule = "taken again"
	LeftBehind     Rule = "left behind"
	NotAdmitted    Rule = "not admitted"
	ReentryRefused Rule = "re-entry refused"
	GaveUpEarly    Rule = "gave up early"
	EndedLate      Rule = "ended late"
	Erred          Rule = "failed"
	Overslept      Rule = "overslept"
	Spins          Rule = "spins"
	Hinders        Rule = "hinders"
)

// consequences lists what a lock must also seem to break if it breaks a rule in the plainest of uses.
var consequences = map[Rule][]Rule{
	GrantedTwice: {GrantedOnFault, CutShort, FreedAnother, FreedByRefused, NotRenewed, FreedByInner, FenceDidNotRise},
	CutShort:     {FreedAnother, FreedByRefused, NotRenewed, FreedByInner, GrantedOnFault},
	NotRenewed:   {FreedAnother, FreedByRefused},
	NotFreed:     {Retaken, LeftBehind, Overslept, Prolonged},
	NotAdmitted:  {NotFreed, Retaken, LeftBehind, Overslept, Prolonged, DeadHolder},
	DeadHolder:   {Prolonged, LeftBehind},
	LeftBehind:   {Overslept},
	Erred:        {GaveUpEarly},
}

// Explains tells whether seeing other says nothing new of a lock that breaks r in the plainest of uses.
func (r Rule) Explains(other Rule) bool { return r == other || slices.Contains(consequences[r], other) }

// A Violation is one symptom, with the promises that it breaks and its story.
type Violation struct {
	Rule     Rule
	Promises []string
	At       time.Duration
	Evidence string
}

// Timed tells whether a slow machine could also be the cause.
func (v Violation) Timed() bool {
	certain := slices.Contains(v.Promises, Exclusion) && !slices.Contains(v.Promises, Renewal)
	return !certain && v.Rule != FenceDidNotRise && v.Rule != Spins
}
