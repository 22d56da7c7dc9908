// Package usercommand reads the commands that users give in flags, and quotes
// what they print without giving their passwords away.
package usercommand

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/google/shlex"

	"github.com/lockbench/lockbench/internal/sys/secret"
)

const longestQuote = 200

var (
	assignment = regexp.MustCompile(`^[A-Za-z_]\w*=`)
	operator   = regexp.MustCompile(`^(\|\|?|&&?|;|<|\d?>>?(&\d|/\S+)?)$`)
)

// Split divides a command into words as a shell would. Its errors never quote
// the command.
func Split(command string) ([]string, error) {
	words, err := shlex.Split(command)
	switch {
	case err != nil:
		return nil, errors.New("the command has an unclosed quote, or ends in a backslash")
	case len(words) == 0 || words[0] == "":
		return nil, errors.New("the command is empty")
	case assignment.MatchString(words[0]):
		return nil, errors.New(
			"the command runs without a shell, so it cannot start with VARIABLE=value; put `env` before it",
		)
	}
	for _, word := range words {
		quoted := strings.Contains(command, `'`+word+`'`) || strings.Contains(command, `"`+word+`"`) ||
			strings.Contains(command, `\`+word)
		if operator.MatchString(word) && !quoted {
			return nil, errors.New(
				"the command runs without a shell, so it cannot use pipes, redirections or &&; write sh -c '...'",
			)
		}
	}
	return words, nil
}

// A Mask hides passwords in what a command printed.
type Mask struct{ known *secret.Set }

// NewMask learns the passwords in a command's words and in the addresses that
// it was given.
func NewMask(command []string, addresses ...string) Mask {
	known := new(secret.Set)
	known.Command(command)
	for _, text := range addresses {
		known.Passwords(text)
	}
	return Mask{known}
}

// Text returns one printable line without the known passwords, or any in an address.
func (m Mask) Text(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, m.known.Foreign(text))
}

// Quote is the start of Text, in quotes.
func (m Mask) Quote(text string) string {
	runes := []rune(m.Text(text))
	if len(runes) > longestQuote {
		return "`" + string(runes[:longestQuote]) + "...`"
	}
	return "`" + string(runes) + "`"
}

// Stderr words the end of a command's standard error, to follow an error's cause.
func (m Mask) Stderr(tail fmt.Stringer) string {
	if text := tail.String(); text != "" {
		return "its standard error ends: " + m.Text(text)
	}
	return "its standard error is empty"
}
