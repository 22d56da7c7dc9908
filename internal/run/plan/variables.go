package plan

import (
	"encoding/json"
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
	reference = regexp.MustCompile(`\$\$\{|\$\{(?:([A-Za-z_]\w*)\})?`)
	// In an address, what comes before a password, and before a query's value.
	beforeUserinfo = regexp.MustCompile(`://[^/@]*$`)
	beforeValue    = regexp.MustCompile(`(^|[?&])[^?&=\s]+=[^&]*$`)
	// A value that is percent-encoded already stays as it is.
	needsEscape = regexp.MustCompile(`%[0-9A-Fa-f]{2}|[^\w.~-]`)
)

// Expand fills in each ${NAME}. $${ stands for ${ itself. A variable's value stays text:
// a password with a slash does not end an address, nor one with a space a word.
func Expand(template string, syntax setting.Syntax, lookup Lookup) (string, error) {
	if (syntax == setting.Command || syntax == setting.NamedCommand) && reference.MatchString(template) {
		return expandCommand(template, syntax == setting.NamedCommand, lookup)
	}
	var out strings.Builder
	done := 0
	for _, at := range reference.FindAllStringSubmatchIndex(template, -1) {
		out.WriteString(template[done:at[0]])
		done = at[1]
		switch {
		case template[at[0]:at[1]] == "$${":
			out.WriteString("${")
		case at[2] < 0:
			return "", errors.New(
				"a variable is written ${NAME}, with no default; write $${ for a ${ that is meant literally",
			)
		default:
			name := template[at[2]:at[3]]
			value, set := lookup(name)
			if !set {
				return "", fmt.Errorf(
					"the environment variable %s is not set; export it, or write its value here",
					name,
				)
			}
			out.WriteString(escape(strings.TrimRight(value, "\r\n"), syntax, out.String(), template[done:]))
		}
		if out.Len() > maxValueBytes {
			return "", fmt.Errorf("with its variables filled in, this is over the limit of %d KiB", maxValueBytes>>10)
		}
	}
	return out.String() + template[done:], nil
}

const maxValueBytes = 64 << 10

func escape(value string, syntax setting.Syntax, before, after string) string {
	isAddress := syntax == setting.Address || syntax == setting.URL
	isJSON := strings.HasPrefix(before, "{") || strings.HasPrefix(before, "[")
	switch {
	case syntax == setting.Body && isJSON:
		if placeholder.InString(before) {
			quoted, _ := json.Marshal(value) // a string always can be
			return string(quoted[1 : len(quoted)-1])
		}
	case isAddress && beforeUserinfo.MatchString(before) && strings.Contains(after, "@") &&
		!strings.Contains(strings.Split(after, "@")[0], "/"):
		if !strings.HasSuffix(before, "://") || !strings.HasPrefix(after, "@") { // else it is user:password
			return percentEncode(value)
		}
	case (isAddress && strings.Contains(before, "?") || syntax == setting.Body && !strings.HasPrefix(before, "<")) &&
		beforeValue.MatchString(before):
		return percentEncode(value)
	}
	return value
}

func percentEncode(value string) string {
	return needsEscape.ReplaceAllStringFunc(value, func(found string) (encoded string) {
		if len(found) == 3 && found[0] == '%' {
			return found
		}
		for _, b := range []byte(found) {
			encoded += fmt.Sprintf("%%%02X", b)
		}
		return encoded
	})
}

// expandCommand keeps each argument one word. A variable in the program's place may hold a whole command.
func expandCommand(template string, named bool, lookup Lookup) (string, error) {
	name, command := "", template
	if cut := strings.IndexByte(template, '='); named && cut >= 0 {
		name, command = template[:cut+1], template[cut+1:]
	}
	words, err := usercommand.Split(command)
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
