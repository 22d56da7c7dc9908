package httpshop

import (
	"bytes"
	"encoding/base64"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/sys/secret"
)

const (
	longestSample = 120
	// sampledBytes is more than is shown, so that a secret is not cut before it is masked.
	sampledBytes = 2048
)

// secrets lists all that a visit sends or has been given, in any step, but for the person's id.
func (w *walk) secrets() []string {
	var led secret.Set
	location, _ := w.reply.Header("Location") // the body of a redirect repeats it
	led.URL(location)
	login := w.shop.purchase[0].requests[w.instance].login.fill(nil, w.Visit)
	secrets := slices.Concat(w.values, w.shop.typed.Values(), led.Values())
	secrets = append(secrets, base64.StdEncoding.EncodeToString(login))
	for _, cookie := range w.cookies {
		secrets = append(secrets, strings.Trim(cookie.value, `"`))
	}
	// What any step would capture here is as secret as what it does capture.
	for _, c := range w.shop.captures {
		value, _ := c.find(w)
		secrets = append(secrets, value)
	}
	return slices.DeleteFunc(secrets, func(value string) bool { return strings.EqualFold(value, w.values[0]) })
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

// excerpt is the start of a text, on one line and without the secrets.
func excerpt(text string, secrets []string, longest int) string {
	shown := secret.Hide(text[:min(len(text), sampledBytes)], slices.Values(secrets))
	words := strings.FieldsFunc(shown, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) })
	return display.Clip(strings.Join(words, " "), longest)
}
