package httpshop

import (
	"fmt"
	"slices"
	"time"

	"github.com/lockbench/lockbench/internal/sys/placeholder"
)

// A Flow is the requests through which each buyer goes.
type Flow struct {
	// File is named in messages. It is empty for a flow that stands in a plan.
	File string
	// Steps are the purchase.
	Steps      []Step
	Operations []Operation
	Stubs      []Stub
	Invariants []Invariant
	Ignore     []Ignored
}

// A Step is one request of a Flow, and what its reply means.
type Step struct {
	// URL is a path below each instance's address, or one captured {name} that holds a link.
	Name, URL, Method string
	Headers           []string
	Body              string
	Captures          []Capture

	Sold, SoldOut, Limit, Again, Expect Match
	// Together marks the step that races.
	Together bool
	// Pause comes before the step. Leave, from 0 to 1, is the share of buyers who walk away after it.
	Pause Pause
	Leave float64

	// Lines has the line of each key in the file, and under "" that of the step.
	Lines map[string]int
}

// A Pause is a buyer's time to think, which is spread evenly between its bounds.
type Pause struct{ Min, Max time.Duration }

// A Match recognises replies. Where it has both a pattern and statuses, both must fit.
type Match struct {
	Pattern  string
	Statuses []int
}

func (m Match) given() bool { return m.Pattern != "" || len(m.Statuses) > 0 }

// A Capture takes a value from a reply. Source is json, regex, header or cookie, and
// Query is accordingly a path, an expression or a name.
type Capture struct {
	Name, Source, Query string
	Line                int
}

// Tells reports whether any reply of the flow tells a buyer's outcome.
func (f *Flow) Tells() bool { return slices.ContainsFunc(f.Steps, Step.tells) }

func (s Step) tells() bool { return s.Sold.given() || s.SoldOut.given() || s.Limit.given() }

// AsFlow gives a single request as a flow of one step.
func (c Config) AsFlow() *Flow {
	if c.Flow != nil {
		return c.Flow
	}
	return &Flow{Steps: []Step{{
		Method:  c.Method,
		Body:    c.Body,
		Sold:    Match{c.Sold, c.SoldStatus},
		SoldOut: Match{c.SoldOut, c.SoldOutStatus},
		Limit:   Match{c.Limit, c.LimitStatus},
		Again:   Match{c.Again, c.AgainStatus},
	}}}
}

// AllSteps lists the steps of the purchase, and then those of the operations.
func (f *Flow) AllSteps() []Step {
	steps := slices.Clone(f.Steps)
	for _, o := range f.Operations {
		steps = append(steps, o.Steps...)
	}
	return steps
}

// Cancels reports whether there are steps that give an order back.
func (c Config) Cancels() bool {
	return slices.ContainsFunc(c.AsFlow().Operations, c.AsFlow().givesBack)
}

// RacingStep is the place of the step with Together, or else of the first.
func (c Config) RacingStep() int {
	return max(0, slices.IndexFunc(c.AsFlow().Steps, func(s Step) bool { return s.Together }))
}

// StepNames lists the steps of the purchase. A single request is one step, with an empty name.
func (c Config) StepNames() (names []string) {
	for _, s := range c.AsFlow().Steps {
		names = append(names, s.Name)
	}
	return names
}

// Thinking is the longest that the pauses of one buyer in a sale can take.
func (c Config) Thinking() (longest time.Duration) {
	for _, s := range c.AsFlow().AllSteps() {
		longest += s.Pause.Max
	}
	return longest
}

// Texts lists the parts of the requests and commands, but for URLs, in which a {name} may stand.
func (c Config) Texts() []string {
	texts := slices.Concat(c.Headers, textsOf(c.AsFlow().AllSteps()))
	for _, o := range c.AsFlow().Operations {
		for _, name := range c.Flow.outsideNames(o.Run) {
			texts = append(texts, "{"+name+"}")
		}
	}
	return texts
}

func textsOf(steps []Step) (texts []string) {
	for _, s := range steps {
		texts = append(append(texts, s.URL, s.Body), s.Headers...)
	}
	return texts
}

// NeededColumns lists the names in Texts that only a file of buyers can fill.
func (c Config) NeededColumns() (names []string) {
	own := []string{"buyer"}
	if c.Variant != "" {
		own = append(own, "variant")
	}
	for _, s := range c.AsFlow().AllSteps() {
		for _, capture := range s.Captures {
			own = append(own, capture.Name)
		}
	}
	for _, text := range c.Texts() {
		for _, name := range placeholder.Names(text) {
			if indexOf(own, name) < 0 && name != "item" && (name != "port" || c.Flow == nil) &&
				!selectsFields(text, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// A Mistake is on a line of a flow.
type Mistake struct {
	File string
	Line int
	Err  error
}

func (m Mistake) Error() string { return fmt.Sprintf("%s: line %d: %v", m.File, m.Line, m.Err) }

func (f *Flow) mistake(line int, format string, args ...any) error {
	return Mistake{f.File, line, fmt.Errorf(format, args...)}
}
