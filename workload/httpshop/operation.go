package httpshop

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/lockbench/lockbench/internal/sys/placeholder"
	"github.com/lockbench/lockbench/strategies"
)

// CancelName is the name of the operation, after the last step, that gives the order back.
const CancelName = "cancel"

// An Operation is something else that can happen to a purchase. It has either Steps or Run.
type Operation struct {
	Name string
	// After has the places in Flow.Steps of the steps from which it is possible, in rising order.
	After []int
	Steps []Step
	// Run is a command's words, with their placeholders.
	Run []string
	// Share, from 0 to 1, is that of a sale's buyers who run it.
	Share float64
	Line  int
}

// A Stub is an outside HTTP service that lockbench plays.
type Stub struct {
	Name    string
	Answers []StubAnswer
	Line    int
}

// A StubAnswer answers the calls to a path. An empty Method matches any, and Reply may hold {id}.
type StubAnswer struct {
	URL, Method string
	Status      int
	Reply       string
	Delay       time.Duration
}

// An Invariant is a query that must return no row. Server is empty unless the flow names one.
type Invariant struct {
	Name   string
	Server strategies.Server
	Query  string
	Line   int
}

// Ignored is a table, a column, a pattern of Redis keys or a stub that may differ between two runs.
type Ignored struct {
	Pattern string
	Line    int
}

// givesBack tells the flow's cancel from an operation that only has its name, such as one that gives up a hold.
func (f *Flow) givesBack(o Operation) bool {
	return o.Name == CancelName && o.Run == nil && slices.Contains(o.After, len(f.Steps)-1)
}

// RunsCommands tells whether a sale has its buyers run a command.
func (c Config) RunsCommands() bool {
	return slices.ContainsFunc(c.AsFlow().Operations, func(o Operation) bool { return o.Run != nil && o.Share > 0 })
}

// ownName matches the placeholders that lockbench fills in any command.
var ownName = regexp.MustCompile(`(?i)^(port|stock|buyer|item|variant|` +
	`(redis|redlock|mysql|postgres|zookeeper|etcd)[ _-]*(host|port|user|password|database)?)$`)

// outsideNames lists the placeholders of a command that only a visit can fill.
func (f *Flow) outsideNames(command []string) (names []string) {
	placeholder.Command(command, func(name string) (string, bool) {
		isStub := slices.ContainsFunc(f.Stubs, func(stub Stub) bool { return placeholder.Same(stub.Name, name) })
		if !isStub && !ownName.MatchString(name) {
			names = append(names, name)
		}
		return "", false
	})
	return names
}

func (f *Flow) checkOperation(i int, known *scope) error {
	o := f.Operations[i]
	mistake := func(format string, args ...any) error {
		return f.mistake(o.Line, "the operation %q %s", o.Name, fmt.Sprintf(format, args...))
	}
	namesake := func(other Operation) bool { return strings.EqualFold(other.Name, o.Name) }
	switch {
	case slices.ContainsFunc(f.Operations[:i], namesake):
		return mistake("has the name that the flow's cancel key takes; keep one, or rename it")
	case !f.givesBack(o) &&
		slices.ContainsFunc(f.Steps, func(s Step) bool { return strings.EqualFold(s.Name, o.Name) }):
		return mistake("has the name of a step; give each its own name")
	case (o.Steps == nil) == (o.Run == nil):
		return mistake("takes either steps, which lists its requests, or run, which is a command")
	}
	if err := known.checkBraces(strings.Join(o.Run, " ")); err != nil {
		return mistake("%v", err)
	}
	for _, name := range f.outsideNames(o.Run) {
		if indexOf(known.names, name) < 0 {
			return mistake("%v", known.unknown(name))
		}
	}
	for _, s := range o.Steps {
		if f.givesBack(o) && (s.tells() || s.Together) {
			return f.mistake(s.Lines[""], "a step under cancel takes no sold, sold-out, limit or together; "+
				"use expect for the reply that confirms it")
		}
	}
	return nil
}

// checkStubs takes the names of the columns and the captures.
func (f *Flow) checkStubs(taken []string) error {
	for _, stub := range f.Stubs {
		switch {
		case !placeholder.IsName(stub.Name):
			return f.mistake(stub.Line, "the stub %s %w", stub.Name, errNoName)
		case ownName.MatchString(stub.Name) || indexOf(taken, stub.Name) >= 0:
			return f.mistake(stub.Line, "{%s} stands for something else already; rename this stub", stub.Name)
		}
		for _, answer := range stub.Answers {
			if err := (&scope{names: []string{"id"}}).checkBraces(answer.Reply); err != nil {
				return f.mistake(stub.Line, "a reply of the stub %s %w", stub.Name, err)
			}
		}
	}
	return nil
}
