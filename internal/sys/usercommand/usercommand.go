// Package usercommand reads the commands that users give in flags, and quotes
// what they print without giving their passwords away.
package usercommand

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/google/shlex"
)

const longestQuote = 200

var (
	assignment = regexp.MustCompile(`^[A-Za-z_]\w*=`)
	operator   = regexp.MustCompile(`^(\|\|?|&&?|;|<|\d?>>?(&\d|/\S+)?)$`)
	// Both user:password@host in a URL and a MySQL DSN.
	userinfo = regexp.MustCompile(`(?:://[^\s:/@]*|^[^\s:/@]*|[\s="'][^\s:/@="']+):([^\s/]\S*)@`)
	// An option that is named like a secret, or one of redis-cli's and mysql's.
	secretOption = regexp.MustCompile(`(?i:(?:pass|pwd|secret|token|auth|api.?key)[\w.-]*(?:[=:\s]\s*(?:bearer |basic )?))["']?([^\s"'&]+)|\s(?:-a\s+|-p)([^\s"']+)`)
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
		return nil, errors.New("the command runs without a shell, so it cannot start with VARIABLE=value; put `env` before it")
	}
	for _, word := range words {
		quoted := strings.Contains(command, `'`+word+`'`) || strings.Contains(command, `"`+word+`"`) || strings.Contains(command, `\`+word)
		if operator.MatchString(word) && !quoted {
			return nil, errors.New("the command runs without a shell, so it cannot use pipes, redirections or &&; write sh -c '...'")
		}
	}
	return words, nil
}

// A Mask hides passwords in what a command printed.
type Mask struct{ known *strings.Replacer }

// NewMask learns the passwords in a command's words and in the addresses that
// it was given.
func NewMask(command []string, addresses ...string) Mask {
	var secrets []string
	for _, text := range slices.Concat(command, addresses) {
		for _, match := range userinfo.FindAllStringSubmatch(text, -1) {
			secrets = append(secrets, match[1])
			if decoded, err := url.PathUnescape(match[1]); err == nil {
				secrets = append(secrets, decoded)
			}
		}
	}
	for _, match := range secretOption.FindAllStringSubmatch(strings.Join(slices.Concat(command, addresses), " "), -1) {
		secrets = append(secrets, match[1]+match[2])
	}
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, secret := range secrets {
		pairs = append(pairs, secret, "***")
	}
	return Mask{strings.NewReplacer(pairs...)}
}

// Text returns one printable line without the known passwords, or any in a URL.
func (m Mask) Text(text string) string {
	text = userinfo.ReplaceAllStringFunc(m.known.Replace(text), func(found string) string {
		return found[:userinfo.FindStringSubmatchIndex(found)[2]] + "***@"
	})
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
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
