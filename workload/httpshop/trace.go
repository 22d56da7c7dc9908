package httpshop

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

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
	if !w.shop.options.Trace {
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
	return placeholder.Replace(excerpt(part, w.shop.typed.Values(), longestTraced), func(name string) (string, bool) {
		if name == "item" {
			return strconv.Itoa(w.item), true
		}
		return w.values[0], indexOf([]string{"buyer", w.shop.names[0]}, name) >= 0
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
	shop := w.shop
	shop.mu.Lock()
	defer shop.mu.Unlock()
	shop.secrets = append(shop.secrets, w.secrets()...)
	if len(shop.trace) < mostTraced {
		shop.trace = append(shop.trace, t)
	}
}

// Exchanges lists the requests and replies that Options.Trace has kept, with their secrets masked.
func (s *Shop) Exchanges() (all []results.Exchange) {
	s.mu.Lock()
	defer s.mu.Unlock()
	slices.Sort(s.secrets)
	s.secrets = slices.Compact(s.secrets)
	for _, t := range s.trace {
		e := t.Exchange
		e.Request += excerpt(secret.ShownTarget(t.hop), s.secrets, longestTraced) + t.rest
		e.Reply = excerpt(e.Reply, s.secrets, longestTraced)
		all = append(all, e)
	}
	return all
}
