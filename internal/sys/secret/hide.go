package secret

import (
	"iter"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// fragment is the shortest part of a value that is hidden wherever it stands. A
// shorter value is hidden only as a whole word.
const fragment = 6

var (
	alphanumeric = regexp.MustCompile(`[A-Za-z0-9]+`)
	// A service may also show a credential that it made itself.
	tokenLike = regexp.MustCompile(`[A-Za-z0-9_+=-]{24,}`)
)

// Hide replaces values by ***, also where text has them escaped, in another
// letter case or cut short, as a service does that quotes a request. Its time
// grows with the text plus the values, so these may be a whole file's.
func Hide(text string, values iter.Seq[string]) string {
	folded := lowerASCII(text)
	// Each fragment of the text, and each shorter stretch that cuts no word, by where it starts.
	starts := map[string][]int{}
	// Nearly all fragments of the values are ruled out here, which is faster than a map.
	possible := make([]bool, 1<<16)
	inWord := make([]bool, len(text)+1)
	for _, at := range alphanumeric.FindAllStringIndex(text, -1) {
		for i := at[0] + 1; i < at[1]; i++ {
			inWord[i] = true
		}
	}
	for from := range len(text) {
		for to := from + 1; to <= min(from+fragment, len(text)); to++ {
			if to-from == fragment || !inWord[from] && !inWord[to] {
				starts[folded[from:to]] = append(starts[folded[from:to]], from)
				possible[sketch(folded[from:to])] = true
			}
		}
	}

	hidden := make([]bool, len(text))
	hide := func(from, to int) {
		for i := from; i < to; i++ {
			hidden[i] = true
		}
	}
	for value := range values {
		for _, spelling := range spellings(value) {
			spelling = lowerASCII(spelling)
			size := min(fragment, len(spelling))
			for i := 0; i+size <= len(spelling); i++ {
				part := spelling[i : i+size]
				if size > 0 && possible[sketch(part)] {
					for _, from := range starts[part] {
						hide(from, from+size)
					}
					delete(starts, part)
				}
			}
		}
	}
	for _, at := range tokenLike.FindAllStringIndex(text, -1) {
		if strings.ContainsAny(text[at[0]:at[1]], "0123456789") {
			hide(at[0], at[1])
		}
	}
	return starred(text, hidden)
}

func sketch(part string) uint16 {
	return uint16(part[0])<<9 ^ uint16(part[len(part)/2])<<5 ^ uint16(part[len(part)-1])
}

func starred(text string, hidden []bool) string {
	var out strings.Builder
	hiding := false
	for i := 0; i < len(text); {
		_, size := utf8.DecodeRuneInString(text[i:])
		hide := slices.Contains(hidden[i:i+size], true)
		if !hide {
			out.WriteString(text[i : i+size])
		} else if !hiding {
			out.WriteString(Mask)
		}
		hiding = hide
		i += size
	}
	return out.String()
}

// namedValue is a field that is named like a secret, in JSON (also within a string), a form, a header, XML or
// HTML, and then its value, which may have been cut short.
var namedValue = regexp.MustCompile(`(?is)((?:(?:pass(?:word|wd|phrase|code)|pwd|secret|token|cookie|credential|jwt|` +
	`[cx]srf|signature|(?:api|access|private|auth|session).?key)[\w.-]*|(?:\b|_)(?:pass|auth|authorization|pin|otp|` +
	`cv[vc]|sid|session)|sess(?:ion)?.?id)(?:\\?["']?\s*[:=]>?\s*|>|["']\s+(?:value|content)=))` +
	`(?:(")(?:[^"\\]|\\.)+|(\\")(?:[^\\]|\\[^"])+|(')[^']+|(\[)[^\]]+|(\{)[^}]+|(?:bearer |basic )?[^\s&,<"'\\\[{}]+)`)

// HideNamed replaces by *** the values that a text itself names as secrets, as the reply to a login does.
func HideNamed(text string) string {
	return namedValue.ReplaceAllString(text, "$1$2$3$4$5$6"+Mask)
}
