package secret

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

var (
	// harmless words are what an error must be able to name: an option, a placeholder,
	// a port, a host, a file or an address. An address's password is learnt on its own.
	harmless = regexp.MustCompile(`^(-\w|--?[a-z][a-z.-]*|\{\w+\}|-?\d{1,5}|(localhost|[\d.]+)(:\d+)?|` +
		`[\w./~-]*\.[a-z]{1,4}|[.~]{0,2}/[\w./-]*|[\w+:]+://.*)$`)
	// plainWord is a word or a simple pattern of a script that is unlikely to be a password.
	plainWord   = regexp.MustCompile(`^\^?(.{0,5}|[A-Z]?[a-z]+([_-][a-z]+)?[.:!]?|[A-Z_]+|\$\{?\w+\}?)[$*]?$`)
	optionName  = regexp.MustCompile(`^[\w.-]+=`)
	scriptWords = regexp.MustCompile(`[^\s;|&<>()'"=,]+`)
)

// Command learns a command's arguments. Any of them may be a password, and a program that
// fails often prints them. An ordinary word is masked only beside its neighbours, where it
// is an echo and no part of the program's own message.
func (s *Set) Command(words []string) {
	s.Passwords(shellescape.QuoteCommand(words))
	for i, word := range words {
		s.Passwords(word)
		if i == 0 {
			continue
		}
		name := optionName.FindString(word)
		value := word[len(name):]
		if strings.Trim(value, "=") == "" { // a padded token
			name, value = "", word
		}
		if harmless.MatchString(value) {
			continue
		}
		e := entry{shown: Mask, places: echoed | asPassword, name: lowerASCII(filepath.Base(words[i-1]))}
		if name != "" {
			e.name = lowerASCII(strings.TrimSuffix(name, "="))
		} else if i+1 < len(words) {
			e.next = lowerASCII(words[i+1])
		}
		e.ordinary = strings.ContainsAny(value, " \n")
		if e.ordinary { // a script or a statement
			s.script(value)
		}
		s.add(value, e)
	}
}

// script learns the words of a shell script or a statement. The plain words of a message
// that it prints are no secrets, unless they follow an option or a word such as "password".
func (s *Set) script(text string) {
	words := scriptWords.FindAllString(text, -1)
	prints := slices.Contains(words, "echo") || slices.Contains(words, "printf")
	for i := 1; i < len(words); i++ {
		announced := strings.HasPrefix(words[i-1], "-") ||
			slices.ContainsFunc(words[max(0, i-2):i], namedSecret.MatchString)
		switch {
		case harmless.MatchString(words[i]):
		case !plainWord.MatchString(words[i]):
			s.add(words[i], entry{shown: Mask})
		case !prints || announced:
			s.add(words[i], entry{shown: Mask, ordinary: true, places: echoed, name: lowerASCII(words[i-1])})
		}
	}
}

// besideNeighbour tells whether the text around a word is that of its command, with or without quotes.
func (e entry) besideNeighbour(before, after string) bool {
	const between = ` "',=\`
	before, after = strings.TrimRight(before, between), strings.TrimLeft(after, between)
	return e.name != "" && strings.HasSuffix(before, e.name) || e.next != "" && strings.HasPrefix(after, e.next)
}
