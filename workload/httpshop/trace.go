package httpshop

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/sys/placeholder"
	"github.com/lockbench/lockbench/internal/sys/secret"
	"github.com/lockbench/lockbench/results"
)

const (
	// mostTraced bounds a process's trace, and mostTracedInStep that of a step that keeps asking again.
	mostTraced       = 2000
	mostTracedInStep = 12
	longestTraced    = 300
)

// A traced exchange keeps its reply unmasked until the end, since that may hold what a later step captures.
type traced struct {
	results.Exchange
	// hop is the target to which a redirect or a link led, and rest is what follows it in Request.
	hop, rest string
}

func (w *walk) noteRequest(r *request, to hop) {
	if !w.options.Trace {
		return
	}
	method, _, _ := strings.Cut(string(w.reply.Request), " ")
	t := &traced{hop: to.target}
	t.Buyer = w.values[0]
	t.Instance = w.instance + 1
	t.Request = method + " "
	if to.target == "" {
		t.Request += w.asWritten(r.writtenTarget)
	}
	if r.writtenRest != "" && !to.plain {
		t.rest = " | " + w.asWritten(r.writtenRest)
	}
	for _, cookie := range w.cookies.forPath(pathOf(w.reply.Request)) {
		t.Cookies = append(t.Cookies, cookie.name)
	}
	w.traced = t
}

// asWritten shows part of a request with the names of its secret values, and without the values that were typed.
func (w *walk) asWritten(part string) string {
	return placeholder.Replace(excerpt(part, w.typed.Values(), longestTraced), func(name string) (string, bool) {
		if name == "item" {
			return strconv.Itoa(w.item), true
		}
		return w.values[0], indexOf([]string{"buyer", w.names[0]}, name) >= 0
	})
}

// note traces a reply after which the step goes on.
func (w *walk) note(s *step, next string) {
	if w.requests < mostTracedInStep {
		w.keep(s, next, true)
	}
	w.traced = nil
}

func (w *walk) noteResult(s *step, result Result, mistake error) {
	if w.traced == nil {
		return
	}
	next := "goes on"
	if result.Ended {
		next = result.Outcome.String()
	}
	if mistake != nil {
		next += ": the service answered " + mistake.Error()
	}
	for _, c := range s.captures {
		if value := w.values[c.slot]; value != "" {
			shown := fmt.Sprintf("%s = %s (length %d)", c.Name, secret.Mask, len(value))
			w.traced.Captured = append(w.traced.Captured, shown)
		}
	}
	if w.requests > mostTracedInStep {
		next += fmt.Sprintf(" (after %d requests, not all of which are shown)", w.requests)
	}
	w.keep(s, next, true)
}

// keep ends the exchange under way, if one is being traced.
func (w *walk) keep(s *step, next string, answered bool) {
	t := w.traced
	if t == nil {
		return
	}
	w.traced = nil
	t.Step = s.Name
	t.Result = next
	t.TookMs = results.Ms(w.now.Sub(w.sent))
	if answered {
		t.Status = w.reply.Status
		t.Reply = w.replyText()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.tracedSecrets = append(w.tracedSecrets, w.secrets()...)
	if len(w.trace) < mostTraced {
		w.trace = append(w.trace, t)
	}
}

// Exchanges lists the requests and replies that Options.Trace has kept, with their secrets masked.
func (s *Shop) Exchanges() (all []results.Exchange) {
	s.mu.Lock()
	defer s.mu.Unlock()
	slices.Sort(s.tracedSecrets)
	s.tracedSecrets = slices.Compact(s.tracedSecrets)
	for _, t := range s.trace {
		e := t.Exchange
		e.Request += excerpt(secret.ShownTarget(t.hop), s.tracedSecrets, longestTraced) + t.rest
		e.Reply = excerpt(e.Reply, s.tracedSecrets, longestTraced)
		all = append(all, e)
	}
	return all
}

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
	login := w.purchase[0].requests[w.instance].login.fill(nil, w.Visit)
	secrets := slices.Concat(w.values, w.typed.Values(), led.Values())
	secrets = append(secrets, base64.StdEncoding.EncodeToString(login))
	for _, cookie := range w.cookies {
		secrets = append(secrets, strings.Trim(cookie.value, `"`))
	}
	// What any step would capture here is as secret as what it does capture, unless the flow names it as a reply.
	for _, c := range w.captures {
		value, _ := c.find(w)
		awaits := func(s *step) bool {
			patterns := []string{s.Sold.Pattern, s.SoldOut.Pattern, s.Limit.Pattern, s.Again.Pattern, s.Expect.Pattern}
			return slices.Contains(patterns, value)
		}
		if !slices.ContainsFunc(w.purchase, awaits) {
			secrets = append(secrets, value)
		}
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
