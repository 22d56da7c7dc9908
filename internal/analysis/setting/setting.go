// Package setting describes each setting of a run once, in list.go. Its flag and help,
// its key in a plan, its sweep, its saved field, its label and its place in a diff all
// follow from that description.
package setting

import (
	"strings"
	"time"

	"github.com/lockbench/lockbench/internal/sys/usercommand"
)

// A Use is a set of jobs. A job is one command on one kind of subject: on locks and
// built-in designs, or on the user's own service. Narrow a set with &, as in Sales & Service.
type Use uint8

// The commands, and the kinds of subject.
const (
	Run Use = 0b11 << (2 * iota)
	Faults
	Capacity
	Check

	Sales      = Run | Faults | Capacity
	Everywhere = Sales | Check

	Locks   Use = 0b01010101
	Service Use = 0b10101010
)

// A Setting is one thing that the user can choose about a run.
type Setting struct {
	// Flag is the name of the flag, and of the key in a plan.
	Flag string
	Type Type
	// Into is the path of its field in campaign.Config, such as "Sale.Threads". It is
	// empty for a setting that the command line reads itself.
	Into string
	// Help is a plain phrase. The word in backquotes stands for the value.
	Help string
	Traits
}

// Traits are what only some settings have.
type Traits struct {
	// Default is written as the user would type it.
	Default string
	// Common puts it in lockbench --help, which has room for about a dozen.
	Common bool
	// DefaultIn and HelpIn have those that differ in some commands.
	DefaultIn, HelpIn ByCommand

	// Use has the jobs that use it. Any other job refuses it.
	Use Use
	// Needs is a flag that must be given too, or this one would have no effect.
	Needs string
	// OnlySome means that only some strategies use it. It is zero in the others' results.
	OnlySome bool

	// SavedAs is its name in results.Settings, where that differs from [Setting.Field].
	SavedAs string
	// Label, if set, makes a list of values sweep. It is the noun for what is counted, as
	// in "4 threads", or a format such as "hold %s".
	Label string
	// Incidental means that it chooses which trials run, and not how one goes. Two runs
	// that differ in it can still be compared.
	Incidental bool
}

// ByCommand has a text for some of Run, Faults, Capacity and Check.
type ByCommand map[Use]string

// Applies tells whether the setting meant anything to a result that has this value for it.
func (s *Setting) Applies(value float64) bool { return !s.OnlySome || value != 0 }

// Named returns the setting of a flag. Any other flag gets a plain one that no job uses.
func Named(flag string) *Setting {
	for _, s := range All {
		if s.Flag == flag {
			return s
		}
	}
	return &Setting{Flag: flag}
}

// A Type is what a setting's value is written as. The zero Type is text that is taken as it is.
type Type struct {
	Form   Form
	Syntax Syntax
	// Choices are offered by the shell's completion.
	Choices []string

	parse Parser[any]
	// A timed value is saved in milliseconds, and a share as a fraction.
	timed, share bool
}

// A Form is how many values a flag takes.
type Form int

// The forms.
const (
	// Single takes one value.
	Single Form = iota
	// List takes values separated by commas, and adds to them when it is given again.
	List
	// Repeated is given once for each value, so a value may have commas.
	Repeated
	// Switch takes none.
	Switch
)

// A Syntax is the language of a value. It decides how a plan fills variables into the
// value, and which parts of it are secret.
type Syntax int

// The syntaxes. A value of any but Plain may hold a password.
const (
	Plain Syntax = iota
	// Address is a server's.
	Address
	URL
	Header
	Body
	Command
	// NamedCommand is NAME=COMMAND.
	NamedCommand
)

func parsed[T any](parse Parser[T]) Type {
	return Type{parse: func(text string) (any, error) { return parse(strings.TrimSpace(text)) }}
}

func count(lowest, highest int64) Type     { return parsed(WholeNumber(lowest, highest)) }
func decimal(lowest, highest float64) Type { return parsed(number(lowest, highest)) }

func duration(shortest time.Duration) Type {
	return Type{parse: parsed(Duration(shortest)).parse, timed: true}
}

func choice(noun string, names ...string) Type {
	t := parsed(OneOf(noun, names...))
	t.Choices = names
	return t
}

var (
	text       = Type{}
	onOrOff    = Type{Form: Switch, parse: func(text string) (any, error) { return text == "true", nil }}
	percentage = Type{parse: parsed(Share).parse, share: true}
	statuses   = list(count(200, 599))
	command    = Type{Syntax: Command, parse: parsed(usercommand.Split).parse}
	address    = Type{Syntax: Address}
)

func list(t Type) Type {
	t.Form = List
	return t
}

func repeated(t Type) Type {
	t.Form = Repeated
	return t
}

// Values parses what a flag was given, with a text for each time that a repeated one was.
func (t Type) Values(texts []string) (values []any, _ error) {
	parse := t.parse
	if parse == nil {
		parse = func(text string) (any, error) { return text, nil }
	}
	if t.Form == List {
		return ListOf(parse)(texts[0])
	}
	for _, text := range texts {
		value, err := parse(text)
		if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, nil
}
