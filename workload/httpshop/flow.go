package httpshop

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lockbench/lockbench/internal/sys/placeholder"
	"github.com/lockbench/lockbench/internal/sys/secret"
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
	texts := slices.Clone(c.Headers)
	for _, s := range c.AsFlow().AllSteps() {
		texts = append(append(texts, s.URL, s.Body), s.Headers...)
	}
	for _, o := range c.AsFlow().Operations {
		for _, name := range c.Flow.outsideNames(o.Run) {
			texts = append(texts, "{"+name+"}")
		}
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
			if indexOf(own, name) < 0 && name != "item" && (name != "port" || c.Flow == nil) && !selectsFields(text, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// A step is a Step that is ready to be sent.
type step struct {
	name string
	// writes means that it may change the orders: it races, comes later, or is an operation's.
	writes bool
	// Only an operation's steps have a pause, a leave, or a command to run.
	pause Pause
	leave float64
	run   []string
	// requests has one for each instance.
	requests []*request
	judge
	captures []capture
}

// A program is a Config that is ready to be sent.
type program struct {
	purchase []*step
	// race is the place in purchase of the step that races.
	race       int
	operations map[string][]*step
	// captures are those of all steps.
	captures []capture
	typed    secret.Set
	// names has one for each value of a visit: the columns, and then the captures.
	names []string
}

func (c Config) compile() (*program, error) {
	if len(c.URLs) == 0 {
		return nil, errors.New("--url is missing: give the endpoint that buys one unit")
	}
	if err := c.checkShape(); err != nil {
		return nil, err
	}
	p := &program{race: c.RacingStep(), operations: map[string][]*step{}}
	known := &scope{
		names: slices.Clone(c.Columns), columns: max(1, len(c.Columns)),
		strict: c.Columns != nil || c.Flow != nil, inFlow: c.Flow != nil, variant: c.Variant, typed: &p.typed,
	}
	if c.Columns == nil {
		known.names = []string{"buyer"}
	}
	flow := c.AsFlow()
	var knownAfter []int
	for i, s := range flow.Steps {
		compiled, err := c.compileStep(p, s, known, i == len(flow.Steps)-1)
		if err != nil {
			return nil, err
		}
		compiled.writes = i >= p.race
		p.purchase = append(p.purchase, compiled)
		knownAfter = append(knownAfter, len(known.names))
	}
	for i, o := range flow.Operations {
		own := known
		if len(o.After) > 0 {
			own = known.upTo(knownAfter[slices.Min(o.After)])
		}
		if err := flow.checkOperation(i, own); err != nil {
			return nil, err
		}
		if o.Run != nil {
			p.operations[o.Name] = []*step{{name: o.Name, run: o.Run}}
		}
		for _, s := range o.Steps {
			compiled, err := c.compileStep(p, s, own, false)
			if err != nil {
				return nil, err
			}
			compiled.pause = s.Pause
			compiled.leave = s.Leave
			p.operations[o.Name] = append(p.operations[o.Name], compiled)
		}
		known.names = append(known.names, own.names[len(known.names):]...)
	}
	p.names = known.names
	return p, flow.checkStubs(known.names)
}

func (c Config) compileStep(p *program, s Step, known *scope, last bool) (_ *step, err error) {
	compiled := &step{name: s.Name, writes: true}
	for i := range c.URLs {
		r, err := c.newRequest(s, i, known)
		if err != nil {
			return nil, err
		}
		compiled.requests = append(compiled.requests, r)
	}
	if compiled.judge, err = c.newJudge(s, last); err != nil {
		return nil, err
	}
	for _, written := range s.Captures {
		capture, err := newCapture(written, known)
		if err != nil {
			return nil, c.Flow.mistake(written.Line, fmt.Errorf("the capture %s %w", written.Name, err))
		}
		compiled.captures = append(compiled.captures, capture)
		p.captures = append(p.captures, capture)
		compiled.needsBody = compiled.needsBody || capture.inBody
	}
	return compiled, nil
}

// checkShape finds the mistakes that lie between steps.
func (c Config) checkShape() error {
	steps := c.AsFlow().Steps
	race := c.RacingStep()
	for i, s := range steps {
		switch {
		case s.Together && i != race:
			return c.blame(s, "together", fmt.Errorf("is on the step %q already, and only one step can race", steps[race].Name))
		case s.Leave > 0 && i == len(steps)-1:
			return c.blame(s, "leave", errors.New("is on the last step, when the purchase is over; put it on the step after which buyers walk away"))
		case s.Sold.given() && i < race:
			return c.blame(s, "sold", errors.New("comes before the step with together, so the sale would be over before the race; move together up"))
		}
	}
	const otherwise = "If the replies do not tell, give no pattern or status at all, and --count-orders or --list-orders"
	switch {
	case slices.ContainsFunc(steps, func(s Step) bool { return s.Sold.given() }), c.AnyReply && !slices.ContainsFunc(steps, Step.tells):
		return nil
	case c.Flow == nil:
		return errors.New("--url needs --sold, a regular expression that only the reply to a sale matches, or --sold-status. " + otherwise)
	}
	return c.Flow.mistake(steps[len(steps)-1].Lines[""], errors.New("no step has sold, a regular expression that only the reply to a sale matches, or sold-status. "+otherwise))
}

// blame puts the flag, or the file's line and key, before what is wrong with it.
func (c Config) blame(s Step, key string, err error) error {
	said := strings.Replace(key+" "+err.Error(), key+" :", key+":", 1)
	if c.Flow == nil {
		return errors.New("--" + said)
	}
	return c.Flow.mistake(cmp.Or(s.Lines[key], s.Lines[key+"-status"], s.Lines[""]), errors.New(said))
}

// A Mistake is on a line of a flow.
type Mistake struct {
	File string
	Line int
	Err  error
}

func (m Mistake) Error() string { return fmt.Sprintf("%s: line %d: %v", m.File, m.Line, m.Err) }

func (f *Flow) mistake(line int, err error) error { return Mistake{f.File, line, err} }
