package httpshop

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/lockbench/lockbench/internal/sys/placeholder"
	"github.com/lockbench/lockbench/internal/sys/secret"
	"github.com/lockbench/lockbench/results"
)

const (
	// mostTraced bounds a process's trace, and mostTracedInStep that of a step whose replies keep changing.
	mostTraced       = 2000
	mostTracedInStep = 12
	longestTraced    = 300
)

// A trace keeps the replies unmasked until the end, since one may hold what a later step captures.
type trace struct {
	mu        sync.Mutex
	exchanges []*traced
	secrets   map[string]bool
}

type traced struct {
	results.Exchange
	began time.Time
	// hop is the target to which a redirect or a link led, and rest is what follows it in Request.
	hop, rest string
	// repeats counts the equal exchanges that followed it.
	repeats int
}

func (w *walk) noteRequest(r *request, to hop) {
	if !w.shop.options.Trace {
		return
	}
	method, _, _ := strings.Cut(string(w.reply.Request), " ")
	t := &traced{Exchange: results.Exchange{Buyer: w.values[0], Instance: w.instance + 1, Request: method + " "}, began: w.now, hop: to.target}
	if to.target == "" {
		t.Request += w.asWritten(r, r.target)
	}
	if written := strings.TrimSuffix(w.asWritten(r, r.written), " |"); written != "" && !to.plain {
		t.rest = " | " + written
	}
	if w.cookies.any() {
		for _, cookie := range w.cookies.forPath(pathOf(targetOf(w.reply.Request))) {
			t.Cookies = append(t.Cookies, cookie.Name)
		}
	}
	w.traced = t
}

// asWritten shows part of a request with the names of its secret values, and without the values that were typed.
func (w *walk) asWritten(r *request, part text) string {
	var typed []string
	for _, value := range r.secrets {
		for _, p := range value {
			typed = append(typed, strings.Trim(p.fixed, " \t\r\n=;,:&"))
		}
	}
	public := map[string]string{w.shop.names[0]: w.values[0], "item": strconv.Itoa(w.item)}
	return placeholder.Replace(excerpt(part.named(w.shop.names), typed, longestTraced), func(name string) (string, bool) {
		value, known := public[name]
		return value, known
	})
}

// note traces a reply after which the step goes on.
func (w *walk) note(s *step, next string) {
	switch t, last := w.traced, w.lastTraced; {
	case t == nil:
	case last != nil && last.Step == s.name && last.hop == t.hop && last.Status == w.reply.Status && last.Reply == w.replyText():
		last.repeats++
	case w.requests < mostTracedInStep:
		w.noteReply(s, next)
	}
	w.traced = nil
}

func (w *walk) noteResult(s *step, result Result, mistake error) {
	if w.traced == nil {
		return
	}
	next := "goes on"
	switch {
	case mistake != nil:
		next = fmt.Sprintf("%s: the service answered %s", result.Outcome, mistake)
	case result.Ended:
		next = result.Outcome.String()
	}
	for _, c := range s.captures {
		if value := w.values[c.slot]; value != "" {
			w.traced.Captured = append(w.traced.Captured, fmt.Sprintf("%s = %s (length %d)", c.Name, secret.Mask, len(value)))
		}
	}
	w.noteReply(s, next)
}

func (w *walk) noteReply(s *step, next string) {
	w.traced.Status, w.traced.Reply = w.reply.Status, w.replyText()
	w.keep(s, next)
}

func (w *walk) noteFailure(s *step, err error) {
	if w.traced != nil {
		w.keep(s, err.Error())
	}
}

func (w *walk) keep(s *step, next string) {
	t, trace := w.traced, &w.shop.trace
	w.lastTraced = t
	t.Step, t.Result, t.TookMs, w.traced = s.name, next, results.Ms(w.now.Sub(t.began)), nil
	trace.mu.Lock()
	defer trace.mu.Unlock()
	if trace.secrets == nil {
		trace.secrets = map[string]bool{}
	}
	for _, value := range w.secrets() {
		trace.secrets[value] = true
	}
	if len(trace.exchanges) < mostTraced {
		trace.exchanges = append(trace.exchanges, t)
	}
}

// Exchanges lists the requests and replies that Options.Trace has kept, with their secrets masked.
func (s *Shop) Exchanges() (all []results.Exchange) {
	s.trace.mu.Lock()
	defer s.trace.mu.Unlock()
	secrets := slices.Collect(maps.Keys(s.trace.secrets))
	for _, t := range s.trace.exchanges {
		e := t.Exchange
		if t.hop != "" {
			e.Request += excerpt(secret.ShownTarget(t.hop), secrets, longestTraced)
		}
		if t.repeats > 0 {
			e.Result += fmt.Sprintf(" (%d such replies in a row)", t.repeats+1)
		}
		e.Request, e.Reply = e.Request+t.rest, excerpt(e.Reply, secrets, longestTraced)
		all = append(all, e)
	}
	return all
}
