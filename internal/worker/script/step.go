// Package script plays small scenes of owners that take and release a lock, and
// records what they were told. `lockbench check` and package locktest both play them.
// The faults of a sale are written in the same notation.
package script

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/lockbench/lockbench/internal/audit/promise"
)

// A Step is a verb and its arguments, written as in "ask:A:0.5".
type Step struct {
	Verb      string
	Arguments []string
}

// grammar gives each verb's arguments, by the letters that fits explains.
// docs/check.md says what the verbs do.
var grammar = map[string]string{
	"take": "o", "ask": "ot", "visit": "ot", "await": "o", "bear": "ot", "claim": "ot", "free": "o", "leave": "o",
	"probe": "o", "watch": "ot", "vacant": "o", "outlast": "o", "sleep": "t", "settle": "", "drop": "",
	"outlast-if-renewed": "o", "cancel": "o", "read": "o", "room": "n",

	// These say what the whole script needs, wherever they stand.
	"lease": "l", "if": "c", "unless": "c",

	// A Player leaves these to whoever can break things.
	"cut": "p", "pause": "p", "kill": "p", "reset": "p", "sever": "p", "refuse": "pw", "lapse": "p", "heal": "",
	"recover": "", "restart": "", "forget": "", "forget-scripts": "", "snare": "nw",
}

// seats places each owner in a process, and gives it one of the two keys.
var seats = map[string]struct{ process, key int }{
	"A": {1, 0}, "B": {1, 0}, "C": {1, 0}, "K": {1, 1},
	"X": {2, 0}, "Y": {2, 0}, "Z": {2, 0}, "L": {2, 1},
}

// conditions are what "if" and "unless" can ask of a lock.
func conditions(t promise.Traits) map[string]bool {
	return map[string]bool{
		"renewed": t.Renewed, "leaseless": t.Leaseless, "expiring": t.Expiring(),
		"reentrant": t.Reentrant, "local-mutex": t.LocalMutex,
	}
}

// The limits of a script that a user typed.
const (
	maxSteps      = 200
	maxLeases     = 20
	shortestLease = 0.5
	maxTime       = time.Minute
)

// Split reads steps that stand apart by spaces or commas, whatever their verbs.
func Split(text string) (steps []Step) {
	for word := range strings.FieldsSeq(strings.ReplaceAll(text, ",", " ")) {
		parts := strings.Split(word, ":")
		steps = append(steps, Step{parts[0], parts[1:]})
	}
	return steps
}

// Parse is Split for a script that a user typed.
func Parse(text string) ([]Step, error) {
	steps := Split(text)
	if len(steps) > maxSteps {
		return nil, fmt.Errorf("the experiment has %d steps, and at most %d are allowed", len(steps), maxSteps)
	}
	for _, step := range steps {
		kinds, known := grammar[step.Verb]
		known = known && len(kinds) == len(step.Arguments)
		for i, kind := range kinds {
			known = known && fits(kind, step.Arguments[i])
		}
		if !known {
			return nil, fmt.Errorf("%q is not a step that check knows; docs/check.md lists them", step)
		}
	}
	return steps, nil
}

func fits(kind rune, argument string) bool {
	leases, notLeases := strconv.ParseFloat(argument, 64)
	switch kind {
	case 'o': // an owner
		return seats[argument].process != 0
	case 'p': // a process
		return argument == "1" || argument == "2"
	case 'n': // a number
		n, err := strconv.Atoi(argument)
		return err == nil && n > 0
	case 'l': // a number of usual leases
		return leases >= shortestLease && leases <= maxLeases
	case 't': // a time: a number of leases, or a duration such as 100ms
		if d, err := time.ParseDuration(argument); err == nil {
			return d >= 0 && d <= maxTime
		}
		return notLeases == nil && leases >= 0 && leases <= maxLeases
	case 'c':
		_, known := conditions(promise.Traits{})[argument]
		return known
	}
	return argument != "" // a word
}

// Suits tells whether a lock can undergo a step.
func (s Step) Suits(t promise.Traits) bool {
	switch s.Verb {
	case "if":
		return conditions(t)[s.Word()]
	case "unless":
		return !conditions(t)[s.Word()]
	case "cancel":
		return t.Cancellable
	case "read":
		return t.ReadWrite
	case "room":
		return t.Permits > 1
	}
	return true
}

func (s Step) String() string { return strings.Join(append([]string{s.Verb}, s.Arguments...), ":") }

// Word is the last argument.
func (s Step) Word() string { return s.Arguments[len(s.Arguments)-1] }

// Number is the first argument of a step that names a process, a request or a number of permits.
func (s Step) Number() int {
	n, _ := strconv.Atoi(s.Arguments[0])
	return n
}

// Leases is the last argument if that is a number, and otherwise zero.
func (s Step) Leases() float64 {
	leases, _ := strconv.ParseFloat(s.Word(), 64)
	return leases
}

// Time is the last argument of a step that takes a time.
func (s Step) Time(lease time.Duration) time.Duration {
	if d, err := time.ParseDuration(s.Word()); err == nil {
		return d
	}
	return time.Duration(s.Leases() * float64(lease)).Round(time.Millisecond)
}
