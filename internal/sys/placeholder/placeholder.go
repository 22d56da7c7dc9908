// Package placeholder finds the {names} in what users type, and escapes the values that fill them.
package placeholder

import (
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

// A browser's address bar percent-encodes the braces. JSON's own braces are
// followed by a quote or a space, and so hold no name.
var pattern = regexp.MustCompile(`\{([\pL_](?:[\pL\pN_ .-]*[\pL\pN_])?)\}|%7[Bb]([A-Za-z_][\w.-]*)%7[Dd]`)

// Replace fills in each {name} that value knows, and leaves the others.
func Replace(text string, value func(name string) (string, bool)) string {
	return pattern.ReplaceAllStringFunc(text, func(found string) string {
		if filled, known := value(Names(found)[0]); known {
			return filled
		}
		return found
	})
}

// Command fills in each word of a command, but for a ${NAME}, which a script under sh -c fills in by itself.
func Command(words []string, value func(name string) (string, bool)) (filled []string) {
	for _, word := range words {
		texts := strings.Split(word, "${")
		for i, text := range texts {
			texts[i] = Replace(text, value)
		}
		filled = append(filled, strings.Join(texts, "${"))
	}
	return filled
}

var (
	shellCall = regexp.MustCompile(`\b(ba|da|z)?sh( -\w+)* -\w*c$`)
	// stretch is a part of a script: in single quotes, in double quotes, or in none.
	stretch = regexp.MustCompile(`(?s)(')[^']*'|(")(?:[^"\\]|\\.)*"|(?:[^'"\\]|\\.)+`)
)

// StartsScript tells whether a shell reads the word that follows this start of a command.
func StartsScript(start string) bool { return shellCall.MatchString(start) }

// InScript escapes a value for a shell's script, where it follows an open quote or none.
func InScript(value, quote string) string { return quote + shellescape.Quote(value) + quote }

// QuotedCommand is Command for values that may hold anything: in a script under sh -c, each stays text.
func QuotedCommand(words []string, value func(name string) (string, bool)) []string {
	filled := Command(words, value)
	for i, word := range words {
		if StartsScript(strings.Join(words[:i], " ")) {
			filled[i] = stretch.ReplaceAllStringFunc(word, func(part string) string {
				quote := stretch.ReplaceAllString(part, "$1$2")
				return Command([]string{part}, func(name string) (string, bool) {
					text, known := value(name)
					return InScript(text, quote), known
				})[0]
			})
		}
	}
	return filled
}

var doubled = regexp.MustCompile(`\{\{\s*([\pL_][\pL\pN_-]*)\s*\}\}`)

// CheckBraces refuses a {{name}}, as other tools write it, if meant says that the name is a placeholder's.
func CheckBraces(text string, meant func(name string) bool) error {
	for _, match := range doubled.FindAllStringSubmatch(text, -1) {
		if meant(match[1]) {
			return fmt.Errorf("has %s; write a placeholder with single braces, as {%s}", match[0], match[1])
		}
	}
	return nil
}

var escaped = regexp.MustCompile(`\\.`)

// InString tells whether what follows the start of a JSON text stands in a string.
func InString(before string) bool {
	return strings.Count(escaped.ReplaceAllString(before, ""), `"`)%2 == 1
}

// IsName tells whether a name in braces would be a placeholder.
func IsName(name string) bool { return pattern.FindString("{"+name+"}") == "{"+name+"}" }

// Names lists the placeholders in the order of their appearance.
func Names(texts ...string) (names []string) {
	for _, text := range texts {
		for _, match := range pattern.FindAllStringSubmatch(text, -1) {
			names = append(names, match[1]+match[2])
		}
	}
	return names
}

// Same tells whether two names are one, however each is cased and divided: "User ID", user_id and --user-id are.
func Same(a, b string) bool { return Fold(a) == Fold(b) }

// Fold gives all the spellings of a name one form.
func Fold(name string) string { return separators.ReplaceAllString(strings.ToLower(name), "") }

var separators = regexp.MustCompile(`[\s\pZ_-]`)

// InURL escapes a value for a path, a query or a form: not every reader takes + for a space.
func InURL(value string) string { return strings.ReplaceAll(url.QueryEscape(value), "+", "%20") }

// InJSON escapes a value for a place in a JSON string.
func InJSON(value string) string {
	quoted, _ := json.Marshal(value) // a string cannot fail
	return string(quoted[1 : len(quoted)-1])
}

// FromJSON gives the characters for which some of JSON's escapes stand. It leaves an escaped backslash as it is.
func FromJSON(escapes []byte) []byte {
	var plain string
	if escapes[1] == '\\' || json.Unmarshal(fmt.Appendf(nil, `"%s"`, escapes), &plain) != nil {
		return escapes
	}
	return []byte(plain)
}
