package plan

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/lockbench/lockbench/internal/analysis/setting"
	"github.com/lockbench/lockbench/internal/sys/placeholder"
	"github.com/lockbench/lockbench/internal/sys/usercommand"
)

// A Lookup gives a variable's value, as os.LookupEnv does.
type Lookup func(name string) (string, bool)

var (
	reference = regexp.MustCompile(`\$\$\{|\$\{(?:[A-Za-z_]\w*\})?`)
	// In an address, what comes before and after a password, and before a query's value.
	beforeUserinfo = regexp.MustCompile(`://[^/@]*$`)
	afterUserinfo  = regexp.MustCompile(`^[^/@]*@`)
	beforeValue    = regexp.MustCompile(`(^|[?&])[^?&=\s]+=[^&]*$`)
	encodedTwice   = regexp.MustCompile(`%25([0-9A-Fa-f]{2})`)
)

// Expand fills in each ${NAME}. $${ stands for ${ itself. A variable's value stays text:
// a password with a slash does not end an address, nor one with a space a word.
func Expand(template string, syntax setting.Syntax, lookup Lookup) (string, error) {
	if (syntax == setting.Command || syntax == setting.NamedCommand) && reference.MatchString(template) {
		return expandCommand(template, syntax == setting.NamedCommand, lookup)
	}
	filled := ""
	for reference.MatchString(template) {
		found := reference.FindString(template)
		before, after, _ := strings.Cut(template, found)
		filled += before
		template = after
		switch found {
		case "$${":
			filled += "${"
		case "${":
			return "", errors.New("a variable is written ${NAME}, with no default; write $${ for a literal ${")
		default:
			name := strings.Trim(found, "${}")
			value, set := lookup(name)
			if !set {
				return "", fmt.Errorf(
					"the environment variable %s is not set; export it, or write its value here", name)
			}
			filled += escape(strings.TrimRight(value, "\r\n"), syntax, filled, after)
		}
		if len(filled) > maxValueBytes {
			return "", fmt.Errorf("with its variables filled in, this is over the limit of %d KiB", maxValueBytes>>10)
		}
	}
	return filled + template, nil
}

const maxValueBytes = 64 << 10

func escape(value string, syntax setting.Syntax, before, after string) string {
	isAddress := syntax == setting.Address || syntax == setting.URL
	isJSON := strings.HasPrefix(before, "{") || strings.HasPrefix(before, "[")
	inQuery := isAddress && strings.Contains(before, "?")
	inForm := syntax == setting.Body && !strings.HasPrefix(before, "<")
	switch {
	case syntax == setting.Body && isJSON:
		if placeholder.InString(before) {
			return placeholder.InJSON(value)
		}
	case isAddress && beforeUserinfo.MatchString(before) && afterUserinfo.MatchString(after):
		if !strings.HasSuffix(before, "://") || !strings.HasPrefix(after, "@") { // else it is user:password
			return percentEncode(value)
		}
	case (inQuery || inForm) && beforeValue.MatchString(before):
		return percentEncode(value)
	}
	return value
}

// percentEncode leaves what is percent-encoded already as it is.
func percentEncode(value string) string {
	return encodedTwice.ReplaceAllString(placeholder.InURL(value), "%$1")
}

// expandCommand keeps each argument one word. A variable in the program's place may hold a whole command.
func expandCommand(template string, named bool, lookup Lookup) (string, error) {
	name := ""
	if named {
		name = template[:strings.Index(template, "=")+1]
	}
	words, err := usercommand.Split(template[len(name):])
	if err != nil {
		return "", err
	}
	for i, word := range words {
		if words[i], err = Expand(word, setting.Plain, lookup); err != nil {
			return "", err
		}
		if i > 0 || reference.FindString(word) != word {
			words[i] = shellescape.Quote(words[i])
		}
	}
	name, err = Expand(name, setting.Plain, lookup)
	return name + strings.Join(words, " "), err
}

var activeInQuotes = regexp.MustCompile(`\$\$\{|\$\{[A-Za-z_]\w*\}|[$"\\` + "`]")

// ShellWord quotes a value so that a POSIX shell fills in its variables, and nothing else.
func ShellWord(template string) string {
	if !reference.MatchString(template) {
		return shellescape.Quote(template)
	}
	return `"` + activeInQuotes.ReplaceAllStringFunc(template, func(found string) string {
		switch {
		case found == "$${":
			return `\${`
		case len(found) > 1:
			return found
		}
		return `\` + found
	}) + `"`
}
