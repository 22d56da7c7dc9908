// Package secret is the one place that hides secrets. A [Set] learns them from what the
// user typed, and masks them in any text. [Hide] masks a request's values in its reply.
// The Shown functions give an address or a header without its secrets.
//
// A secret that could be a figure or a word of lockbench's own, such as 100 or
// "safe", is masked only where it stands as a secret. Masking it everywhere would
// spoil a report, and would give it away too.
package secret

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/lockbench/lockbench/internal/sys/texts"
)

// Mask stands for a secret that has no name.
const Mask = "***"

// A Set is the secrets known so far. Its zero value is empty and ready.
type Set struct {
	mu      sync.RWMutex
	entries map[entry]bool
	public  []string
}

// An entry is one spelling of a secret, in lower case.
type entry struct {
	text, shown string
	// ordinary text is masked only after its name, or in its places.
	ordinary bool
	// name comes before it, and next after it.
	name, next string
	places     place
}

type place int

const (
	// inQuotes is where lockbench repeats what a user or a server said.
	inQuotes place = 1 << iota
	asPassword
	inAddress
	// echoed is beside its neighbours in a command.
	echoed
)

// shortestPart is the least of a secret that is masked when the rest was cut off.
const shortestPart = 8

var (
	figureOrWord = regexp.MustCompile(`^(?s:.{1,4}|-?\d{1,7}(\.\d{1,3})?(ns|us|µs|ms|s|m|h|%)?|[A-Za-z][a-z]{0,7})$`)
	quoted       = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|` + "`[^`]*`")
	urlPassword  = regexp.MustCompile(`://[^\s:/@]*:([^\s/]\S*)@`)
	// as in MySQL's user:password@tcp(host)
	dsnPassword   = regexp.MustCompile(`((?:^|[\s="'])[^\s:/@="']+:)[^\s/]\S*@`)
	cutShort      = regexp.MustCompile("^[\"`]*($|\\.\\.\\.|…)")
	portNext      = regexp.MustCompile(`^:\d`)
	addressBefore = regexp.MustCompile(`[:/@]$`)
	alreadyShown  = regexp.MustCompile(`^(x{5}|\*{3}|\$\{\w+\})$`)
	passwordNext  = regexp.MustCompile(`(?:` + secretName + `[\\"']*[=:]\s*|(?:auth|bearer|basic|-a) |-p)[\\"']*$`)
)

// Text masks the secrets in a text of lockbench's own, and any URL's password.
func (s *Set) Text(text string) string { return s.mask(text, false) }

// Foreign is Text for what another program printed, where any word may be a secret.
func (s *Set) Foreign(text string) string {
	return dsnPassword.ReplaceAllString(s.mask(text, true), "$1"+Mask+"@")
}

type span struct {
	start, end int
	shown      string
}

func (s *Set) mask(text string, foreign bool) string {
	var spans []span
	lower := lowerASCII(text)
	s.mu.RLock()
	for e := range s.entries {
		if e.ordinary {
			spans = e.findInPlace(spans, lower, foreign)
		} else {
			spans = e.findAnywhere(spans, lower)
		}
	}
	s.mu.RUnlock()
	if strings.Contains(text, "@") {
		for _, at := range urlPassword.FindAllStringSubmatchIndex(text, -1) {
			// Messages show the form of an address with the word itself. As a real password it would have been learnt.
			password := text[at[2]:at[3]]
			if password != "password" && !alreadyShown.MatchString(password) {
				spans = append(spans, span{at[2], at[3], Mask})
			}
		}
	}
	return replace(text, spans)
}

// findAnywhere also finds the start or the end of a secret, where a text was cut short.
func (e entry) findAnywhere(spans []span, text string) []span {
	part := min(len(e.text), shortestPart)
	for _, start := range occurrences(text, e.text[:part]) {
		end := min(len(text), start+len(e.text))
		for !strings.HasPrefix(e.text, text[start:end]) {
			end--
		}
		if end-start == len(e.text) || cutShort.MatchString(text[end:]) {
			spans = append(spans, span{start, end, e.shown})
		}
	}
	for _, start := range occurrences(text, e.text[len(e.text)-part:]) {
		end := start + part
		start = max(0, end-len(e.text))
		for !strings.HasSuffix(e.text, text[start:end]) {
			start++
		}
		if start == 0 || strings.HasSuffix(text[:start], "...") {
			spans = append(spans, span{start, end, e.shown})
		}
	}
	return spans
}

func (e entry) findInPlace(spans []span, text string, foreign bool) []span {
	var quotes [][]int
	starts := occurrences(text, e.text)
	if len(starts) > 0 && e.places&inQuotes != 0 {
		quotes = quoted.FindAllStringIndex(text, -1)
	}
	for _, start := range starts {
		end := start + len(e.text)
		before, after := text[max(0, start-128):start], text[end:]
		if after != "" && isWordByte(after[0]) {
			continue
		}
		inAddressLogin := strings.HasSuffix(before, ":") && strings.HasPrefix(after, "@")
		isPassword := e.places&asPassword != 0 && (passwordNext.MatchString(before) || inAddressLogin)
		isEcho := foreign && (e.places&echoed == 0 || e.besideNeighbour(before, after))
		isQuoted := slices.ContainsFunc(quotes, func(q []int) bool { return q[0] < start && end < q[1] })
		isAddress := e.places&inAddress != 0 && (addressBefore.MatchString(before) || portNext.MatchString(after))
		if isPassword || !endsInWord(before) && (isEcho || e.named(before) || isQuoted || isAddress) {
			spans = append(spans, span{start, end, e.shown})
		}
	}
	return spans
}

// named finds name=, name: and "name":", with their quotes escaped or not.
func (e entry) named(before string) bool {
	rest := strings.TrimRight(before, ` \"':=`)
	ahead, found := strings.CutSuffix(rest, e.name)
	return e.name != "" && found && strings.ContainsAny(before[len(rest):], ":=") && !endsInWord(ahead)
}

func occurrences(text, part string) (starts []int) {
	for from := 0; ; from++ {
		i := strings.Index(text[from:], part)
		if i < 0 {
			return starts
		}
		from += i
		starts = append(starts, from)
	}
}

// replace makes one of spans that overlap.
func replace(text string, spans []span) string {
	// Of equal spans, a variable's name sorts before the mask.
	slices.SortFunc(spans, func(a, b span) int {
		return cmp.Or(a.start-b.start, b.end-a.end, cmp.Compare(a.shown, b.shown))
	})
	var out strings.Builder
	done := 0
	for _, s := range spans {
		if s.start >= done {
			out.WriteString(text[done:s.start] + s.shown)
		}
		done = max(done, s.end)
	}
	return out.String() + text[done:]
}

func endsInWord(text string) bool { return text != "" && isWordByte(text[len(text)-1]) }

func isWordByte(b byte) bool { return b >= 'a' && b <= 'z' || b >= '0' && b <= '9' }

// lowerASCII keeps every byte in its place, as strings.ToLower does not.
func lowerASCII(text string) string {
	lower := []byte(text)
	for i, b := range lower {
		if b >= 'A' && b <= 'Z' {
			lower[i] += 'a' - 'A'
		}
	}
	return string(lower)
}

// Masked returns value with the secrets masked in every string of it, but for the fields that keep names.
func Masked[T any](s *Set, value T, keep func(field string) bool) T {
	return texts.Rewrite(value, func(field, text string) string {
		if keep(field) {
			return text
		}
		return s.Text(text)
	})
}
