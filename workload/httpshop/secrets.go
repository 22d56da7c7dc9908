package httpshop

import (
	"bytes"
	"encoding/base64"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/lockbench/lockbench/internal/sys/secret"
)

const (
	longestSample = 120
	// sampledBytes is more than is shown, so that a secret is not cut before it is masked.
	sampledBytes = 2048
)

// bodyValue finds the values of a form, of JSON and of XML, without their names.
var bodyValue = regexp.MustCompile(`=([^&]+)|[:\[,]\s*"((?:[^"\\]|\\.)+)"(?:\s*[,}\]])|:\s*(-?\d+)|>([^<]+)<`)

var graphQLValue = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|\b\d+\b`)

// secretsOf lists the values in a request, any of which may be a credential.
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
	for name, values := range header {
		if name == "Content-Type" || name == "Accept" {
			continue
		}
		for _, value := range values {
			secrets = append(append(secrets, value), strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(" ;=,", r) })...)
		}
	}
	// A GraphQL query is made of the same words as its reply, so only its strings and numbers count.
	if query := gjson.Get(body, "query").Str; graphQL.MatchString(body) && strings.Contains(query, "{") {
		for _, value := range graphQLValue.FindAllString(query, -1) {
			secrets = append(secrets, strings.Trim(value, `"`))
		}
		body = strings.Replace(body, gjson.Get(body, "query").Raw, "null", 1)
	}
	matches := bodyValue.FindAllStringSubmatch(body, -1)
	for _, match := range matches {
		secrets = append(secrets, strings.Join(match[1:], ""))
	}
	if matches == nil && !graphQL.MatchString(body) || !isJSON(body) && strings.ContainsAny(body, " \n") {
		secrets = append(secrets, body)
	}
	return secrets
}

// secrets lists all that a visit sends or has been given, in any step, but for the person's id.
func (w *walk) secrets() []string {
	secrets := slices.Clone(w.values[1:])
	for _, cookie := range w.cookies.received {
		secrets = append(secrets, strings.Trim(cookie.Value, `"`))
	}
	location, _ := w.reply.Header("Location") // the body of a redirect repeats it
	if to, err := url.Parse(location); err == nil && location != "" {
		secrets = append(secrets, secretsOf(to, nil, "")...)
	}
	for _, s := range w.shop.all {
		r := s.requests[w.instance]
		for _, template := range r.secrets {
			secrets = append(secrets, string(template.fill(nil, w.values, w.item)))
		}
		if r.login != nil {
			secrets = append(secrets, base64.StdEncoding.EncodeToString(r.login.fill(nil, w.values, w.item)))
		}
		// What any step would capture here is as secret as what it does capture.
		for _, c := range s.captures {
			if value, found := c.find(&w.reply, &w.cookies); found {
				secrets = append(secrets, value)
			}
		}
	}
	return slices.DeleteFunc(secrets, func(value string) bool { return value == w.values[0] })
}

// replyText is the start of the reply, in which the visit's own secrets are not yet masked.
func (w *walk) replyText() string {
	_ = w.reply.decode() // a body that cannot be decoded is shown as empty
	body := w.reply.read
	if page := htmlBody.FindIndex(body); page != nil { // its head and its tags would fill the sample
		body = htmlMarkup.ReplaceAll(body[page[0]:], []byte(" "))
		body = bytes.Join(bytes.Fields(body), []byte(" "))
	}
	return secret.HideNamed(string(body[:min(len(body), sampledBytes)]))
}

var (
	htmlBody   = regexp.MustCompile(`(?i)<body[\s>]`)
	htmlMarkup = regexp.MustCompile(`(?is)<script.*?</script>|<style.*?</style>|<[^<>]*>`)
)

// sample is the start of the reply, fit to be shown.
func (w *walk) sample() string {
	text := w.replyText()
	return excerpt(text, w.secrets(), longestSample)
}

func (w *walk) sampleIfWanted() string {
	if !w.shop.options.Samples {
		return ""
	}
	return w.sample()
}

// excerpt is the start of a text, on one line and without the secrets.
func excerpt(text string, secrets []string, longest int) string {
	shown := secret.Hide(strings.ToValidUTF8(text[:min(len(text), sampledBytes)], "?"), slices.Values(secrets))
	words := strings.FieldsFunc(shown, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) })
	runes := []rune(strings.Join(words, " "))
	if len(runes) > longest {
		return string(runes[:longest]) + "..."
	}
	return string(runes)
}
