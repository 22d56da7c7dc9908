package httpshop

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/internal/sys/placeholder"
	"github.com/lockbench/lockbench/internal/sys/secret"
)

// A step is a Step that is ready to be sent, or else a command to run.
type step struct {
	Step
	run []string
	// writes means that it may change the orders: it races, comes later, or is an operation's.
	writes bool
	// requests has one for each instance.
	requests []*request
	judge
	captures []capture
	// skips is a name that an operation uses, and only a later step of the purchase captures.
	skips string
	tally
}

// A program is a Config that is ready to be sent.
type program struct {
	purchase []*step
	// race is the place in purchase of the step that races.
	race       int
	operations map[string][]*step
	// captures are those of all steps.
	captures []capture
	// typed has the values in the requests, any of which may be a credential.
	typed secret.Set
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
	known := &scope{Config: c, program: p, names: slices.Clone(c.Columns)}
	if c.Columns == nil {
		known.names = []string{"buyer"}
	}
	flow := c.AsFlow()
	var knownAfter []int
	for i, s := range flow.Steps {
		compiled, err := known.newStep(s, i == len(flow.Steps)-1)
		if err != nil {
			return nil, err
		}
		compiled.writes = i >= p.race
		p.purchase = append(p.purchase, compiled)
		knownAfter = append(knownAfter, len(known.names))
	}
	for i, o := range flow.Operations {
		if len(o.After) == 0 {
			return nil, flow.mistake(o.Line,
				"the operation %q must name the step from which it is possible, as in after: %s",
				o.Name, flow.Steps[len(flow.Steps)-1].Name)
		}
		own := known.upTo(knownAfter[slices.Min(o.After)])
		if err := flow.checkOperation(i, own); err != nil {
			return nil, err
		}
		if o.Run != nil {
			p.operations[o.Name] = []*step{{Step: Step{Name: o.Name}, run: o.Run}}
		}
		for _, s := range o.Steps {
			compiled, err := own.newStep(s, false)
			if err != nil {
				return nil, err
			}
			p.operations[o.Name] = append(p.operations[o.Name], compiled)
		}
		for _, name := range placeholder.Names(strings.Join(append(textsOf(o.Steps), o.Run...), " ")) {
			for i, s := range p.purchase {
				if slot := indexOf(known.names, name); knownAfter[i] <= slot && slot < knownAfter[len(knownAfter)-1] {
					s.skips = name
				}
			}
		}
		known.names = append(known.names, own.names[len(known.names):]...)
	}
	p.names = known.names
	return p, flow.checkStubs(known.names)
}

// newStep also adds the step's captures to the scope.
func (s *scope) newStep(written Step, last bool) (*step, error) {
	compiled := &step{Step: written, writes: true}
	for i := range s.URLs {
		r, err := s.newRequest(written, i)
		if err != nil {
			return nil, err
		}
		compiled.requests = append(compiled.requests, r)
	}
	if err := s.addRules(compiled, last); err != nil {
		return nil, err
	}
	for _, capture := range written.Captures {
		if err := s.addCapture(compiled, capture); err != nil {
			return nil, s.Flow.mistake(capture.Line, "the capture %s %w", capture.Name, err)
		}
	}
	return compiled, nil
}

// checkShape finds the mistakes that lie between steps.
func (c Config) checkShape() error {
	steps := c.AsFlow().Steps
	race := c.RacingStep()
	sells := false
	for i, s := range steps {
		sells = sells || s.Sold.given()
		switch {
		case s.Together && i != race:
			return c.blame(s, "together", " is on the step %q already, and only one step can race", steps[race].Name)
		case s.Leave > 0 && i == len(steps)-1:
			return c.blame(s, "leave", " is on the last step, when the purchase is over; "+
				"put it on the step after which buyers walk away")
		case sells && i < race:
			return c.blame(s, "sold", " comes before the step with together, "+
				"so the sale would be over before the race; move together up")
		}
	}
	const needed = "a regular expression that only the reply to a sale matches, or %ssold-status. " +
		"If the replies do not tell, give no pattern or status at all, and --count-orders or --list-orders"
	switch {
	case sells, c.AnyReply && !c.AsFlow().Tells():
		return nil
	case c.Flow == nil:
		return fmt.Errorf("--url needs --sold, "+needed, "--")
	}
	return c.Flow.mistake(steps[len(steps)-1].Lines[""], "no step has sold, "+needed, "")
}

// blame puts the flag, or the file's line and key, before what is wrong with it.
func (c Config) blame(s Step, key, format string, args ...any) error {
	if c.Flow == nil {
		return fmt.Errorf("--"+key+format, args...)
	}
	return c.Flow.mistake(cmp.Or(s.Lines[key], s.Lines[key+"-status"], s.Lines[""]), key+format, args...)
}
