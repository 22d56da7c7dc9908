package httpshop

import (
	"encoding/base64"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/lockbench/lockbench/internal/sys/placeholder"
	"github.com/lockbench/lockbench/results"
)

const (
	longestSample = 120
	// sampledBytes is more than is shown, so that a secret is not cut before it is masked.
	sampledBytes = 2048
)

// unmatched counts the replies that meant nothing, and keeps the first of each status.
type unmatched struct {
	mu       sync.Mutex
	byStatus map[int]results.Unmatched
}

func (u *unmatched) add(status int, sample func() string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	seen, again := u.byStatus[status]
	if !again {
		seen = results.Unmatched{Status: status, Sample: sample()}
	}
	seen.Count++
	u.byStatus[status] = seen
}

// Unmatched lists, by status, the whole replies that were given no outcome. The
// samples hold none of the request's secrets, and of a row only its first value.
func (s *Shop) Unmatched() []results.Unmatched {
	s.unmatched.mu.Lock()
	defer s.unmatched.mu.Unlock()
	return slices.SortedFunc(maps.Values(s.unmatched.byStatus), func(a, b results.Unmatched) int { return a.Status - b.Status })
}

// bodyValue finds the values of a form, of JSON and of XML, without their names.
var bodyValue = regexp.MustCompile(`=([^&]+)|[:\[,]\s*"((?:[^"\\]|\\.)+)"(?:\s*[,}\]])|:\s*(-?\d+)|>([^<]+)<`)

// secretsOf lists what Redacted leaves out.
func secretsOf(u *url.URL, header http.Header, body string) (secrets []string) {
	password, _ := u.User.Password()
	_, parameters, _ := strings.Cut(u.Path, ";")
	secrets = append(secrets, u.User.Username(), password, parameters)
	for pair := range strings.SplitSeq(u.RawQuery, "&") {
		if _, value, _ := strings.Cut(pair, "="); strings.Trim(value, "=") != "" {
			pair = value
		}
		secrets = append(secrets, pair)
	}
	for _, values := range header {
		for _, value := range values {
			secrets = append(append(secrets, value), strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(" ;=,", r) })...)
		}
	}
	matches := bodyValue.FindAllStringSubmatch(body, -1)
	for _, match := range matches {
		secrets = append(secrets, strings.Join(match[1:], ""))
	}
	if matches == nil || !isJSON(body) && strings.ContainsAny(body, " \n") {
		secrets = append(secrets, body)
	}
	return secrets
}

// sample is the start of a reply, fit to be shown.
func (r *request) sample(body []byte, row []string, item int) string {
	secrets := slices.Clone(row[1:])
	for _, secret := range r.secrets {
		if filled := string(secret.fill(nil, row, item)); filled != row[0] {
			secrets = append(secrets, filled)
		}
	}
	if r.login != nil {
		secrets = append(secrets, base64.StdEncoding.EncodeToString(r.login.fill(nil, row, item)))
	}
	shown := placeholder.Hide(strings.ToValidUTF8(string(body[:min(len(body), sampledBytes)]), "?"), slices.Values(secrets))
	words := strings.FieldsFunc(shown, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) })
	runes := []rune(strings.Join(words, " "))
	if len(runes) > longestSample {
		return string(runes[:longestSample]) + "..."
	}
	return string(runes)
}
