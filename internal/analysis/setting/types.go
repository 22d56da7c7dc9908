package setting

import (
	"strings"
	"time"

	"github.com/lockbench/lockbench/internal/sys/usercommand"
)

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
