// Package placeholder finds the {names} in what users type.
package placeholder

import (
	"regexp"
	"strings"
)

// A browser's address bar percent-encodes the braces. JSON's own braces are
// followed by a quote or a space, and so hold no name.
var pattern = regexp.MustCompile(`\{([\pL_](?:[\pL\pN_ .-]*[\pL\pN_])?)\}|%7[Bb]([A-Za-z_][\w.-]*)%7[Dd]`)

// Replace fills in each {name} that value knows, and leaves the others.
func Replace(text string, value func(name string) (string, bool)) string {
	return pattern.ReplaceAllStringFunc(text, func(found string) string {
		match := pattern.FindStringSubmatch(found)
		if filled, known := value(match[1] + match[2]); known {
			return filled
		}
		return found
	})
}

// Names lists the placeholders in the order of their appearance.
func Names(texts ...string) (names []string) {
	for _, text := range texts {
		for _, match := range pattern.FindAllStringSubmatch(text, -1) {
			names = append(names, match[1]+match[2])
		}
	}
	return names
}

// Same tells whether two names differ only as "User ID" and "user_id" do.
func Same(a, b string) bool { return strings.EqualFold(bare(a), bare(b)) }

func bare(name string) string {
	return strings.Join(strings.Fields(separators.Replace(name)), "")
}

var separators = strings.NewReplacer("_", "", "-", "")
