// Package script plays small scenes of owners that take and release a lock, and
// records what they were told. `lockbench check` and package locktest both play them.
package script

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Step is a verb and its arguments, written as in "ask:A:0.5".
type Step struct {
	Verb      string
	Arguments []string
}

// The kinds of argument. A time is a number of leases, or a duration such as 100ms.
const (
	anOwner  = 'o'
	aProcess = 'p'
	aTime    = 't'
	aNumber  = 'n'
	aWord    = 'w'
)

// grammar gives each verb's arguments. docs/check-reference.md says what the verbs do.
var grammar = map[string]string{
	"take": "o", "ask": "ot", "visit": "ot", "await": "o", "bear": "ot", "claim": "ot", "free": "o", "leave": "o",
	"probe": "o", "watch": "ot", "vacant": "o", "outlast": "o", "sleep": "t", "settle": "", "drop": "",
	"outlast-if-renewed": "o", "cancel": "o", "read": "o", "room": "n",

	// A Player leaves these to whoever can break things.
	"cut": "p", "pause": "p", "kill": "p", "reset": "p", "sever": "p", "refuse": "pw", "lapse": "p", "heal": "", "recover": "",
	"restart": "", "forget": "", "forget-scripts": "", "snare": "nw",
}

// seats places each owner in a process, and gives it one of the two keys.
var seats = map[string]struct{ process, key int }{
	"A": {1, 0}, "B": {1, 0}, "C": {1, 0}, "K": {1, 1},
	"X": {2, 0}, "Y": {2, 0}, "Z": {2, 0}, "L": {2, 1},
}

// The limits of a script that a user typed.
const (
	maxSteps  = 200
	maxLeases = 20
	maxTime   = time.Minute
)

// Parse reads steps that stand apart by spaces or commas.
func Parse(text string) ([]Step, error) {
	words := strings.Fields(strings.ReplaceAll(text, ",", " "))
	if len(words) > maxSteps {
		return nil, fmt.Errorf("the experiment has %d steps, and at most %d are allowed", len(words), maxSteps)
	}
	steps := make([]Step, len(words))
	for i, word := range words {
		parts := strings.Split(word, ":")
		steps[i] = Step{parts[0], parts[1:]}
		kinds, known := grammar[parts[0]]
		known = known && len(kinds) == len(parts)-1
		for n := 0; known && n < len(kinds); n++ {
			known = fits(kinds[n], parts[n+1])
		}
		if !known {
			return nil, fmt.Errorf("%q is not a step that check knows; docs/check-reference.md lists them", word)
		}
	}
	return steps, nil
}

// Must is Parse for the scripts that are built in.
func Must(text string) []Step {
	steps, err := Parse(text)
	if err != nil {
		panic(err)
	}
	return steps
}

func fits(kind byte, argument string) bool {
	switch kind {
	case anOwner:
		return seats[argument].process != 0
	case aProcess:
		return slices.Contains([]string{"1", "2"}, argument)
	case aNumber:
		n, err := strconv.Atoi(argument)
		return err == nil && n > 0
	case aTime:
		if d, err := time.ParseDuration(argument); err == nil {
			return d >= 0 && d <= maxTime
		}
		leases, err := strconv.ParseFloat(argument, 64)
		return err == nil && leases >= 0 && leases <= maxLeases
	}
	return kind == aWord && argument != ""
}

func (s Step) String() string { return strings.Join(append([]string{s.Verb}, s.Arguments...), ":") }

// Number is the first argument of a step that names a process, a request or a number of permits.
func (s Step) Number() int {
	n, _ := strconv.Atoi(s.Arguments[0]) // Parse has checked it
	return n
}

// Time is the last argument of a step that takes a time.
func (s Step) Time(lease time.Duration) time.Duration {
	argument := s.Arguments[len(s.Arguments)-1]
	if leases, err := strconv.ParseFloat(argument, 64); err == nil {
		return time.Duration(leases * float64(lease)).Round(time.Millisecond)
	}
	d, _ := time.ParseDuration(argument) // Parse has checked it
	return d
}
