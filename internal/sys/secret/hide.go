package secret

import (
	"iter"
	"regexp"
	"strings"
)

// fragment is the shortest part of a value that is hidden wherever it stands. A
// shorter value is hidden only as a whole word.
const fragment = 6

// tokenLike is for a credential that a service made itself.
var tokenLike = regexp.MustCompile(`[A-Za-z0-9_+=-]{24,}`)

// Hide replaces values by ***, also where text has them escaped, in another
// letter case or cut short, as a service does that quotes a request. Its time
// grows with the text plus the values, so these may be a whole file's.
func Hide(text string, values iter.Seq[string]) string {
	text = strings.ToValidUTF8(text, "?")
	folded := lowerASCII(text)
	// Each fragment of the text, and each shorter stretch that cuts no word, by where it starts.
	starts := map[string][]int{}
	inWord := func(at int) bool { return at < len(text) && endsInWord(folded[:at]) && isWordByte(folded[at]) }
	for from := range len(text) {
		for to := from + 1; to <= min(from+fragment, len(text)); to++ {
			if to-from == fragment || !inWord(from) && !inWord(to) {
				part := folded[from:to]
				starts[part] = append(starts[part], from)
			}
		}
	}

	// What is hidden becomes invalid UTF-8, so each stretch of it, with any character that it cuts, is one mask.
	shown := []byte(text)
	hide := func(from, length int) { copy(shown[from:], strings.Repeat("\xff", length)) }
	for value := range values {
		for _, spelling := range spellings(value) {
			spelling = lowerASCII(spelling)
			size := min(fragment, len(spelling))
			for i := 0; i+size <= len(spelling); i++ {
				part := spelling[i : i+size]
				for _, from := range starts[part] {
					hide(from, size)
				}
				delete(starts, part)
			}
		}
	}
	for _, at := range tokenLike.FindAllStringIndex(text, -1) {
		if strings.ContainsAny(text[at[0]:at[1]], "0123456789") {
			hide(at[0], at[1]-at[0])
		}
	}
	return strings.ToValidUTF8(string(shown), Mask)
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
