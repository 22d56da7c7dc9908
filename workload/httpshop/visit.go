package httpshop

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/lockbench/lockbench/internal/conn/httpconn"
	"github.com/lockbench/lockbench/internal/sys/clock"
	"github.com/lockbench/lockbench/internal/sys/hook"
	"github.com/lockbench/lockbench/internal/sys/placeholder"
	"github.com/lockbench/lockbench/workload"
)

const mostRedirects = 10

// A Visit is one person at the shop, with their cookies and captured values. It makes
// one request at a time; a second click is a [Visit.Clone].
type Visit struct {
	// Watch, if set, is called before each HTTP request, and what it returns once that request is over.
	// The time for which it blocks does not count against Options.Wait. A clone has none.
	Watch func(step string) (done func(Reply))

	shop    *Shop
	values  []string
	item    int
	cookies cookies
	// uncaptured is what the reply that sold lacked. Only an operation can miss it.
	uncaptured error
	// walk is kept here to spare each purchase an allocation.
	walk walk
}

// A Reply is what one HTTP request got.
type Reply struct {
	// Status is zero without a whole answer.
	Status int
	// Meaning is sold, sold-out, limit, again, or empty.
	Meaning string
}

// A Result is what came of some steps.
type Result struct {
	// Ended means that a step gave an Outcome, or broke off with Err. After the last step it is always set.
	Ended   bool
	Outcome workload.Outcome
	// Step is the name of the last step that ran, and Status that of its reply, or zero without one.
	Step   string
	Status int
	// Sample is the start of that reply, with secrets masked. See [Options].
	Sample string
	Err    error
}

// NewVisit takes a value for each of the Config's Columns or, with none, for {buyer}.
func (s *Shop) NewVisit(row []string, item int) *Visit {
	v := freedVisits.Get().(*Visit)
	values := slices.Grow(v.values[:0], len(s.names))[:len(s.names)]
	clear(values[copy(values, row):])
	*v = Visit{shop: s, values: values, item: item}
	return v
}

var freedVisits = sync.Pool{New: func() any { return new(Visit) }}

// Free lets a later visit reuse the memory of one that is over. It is optional.
func (v *Visit) Free() { freedVisits.Put(v) }

// Clone is the same person in another tab. It only reads v.
func (v *Visit) Clone() *Visit {
	return &Visit{
		shop:       v.shop,
		values:     slices.Clone(v.values),
		item:       v.item,
		cookies:    slices.Clone(v.cookies),
		uncaptured: v.uncaptured,
	}
}

// Buy runs the step that races, and those after it.
func (v *Visit) Buy(ctx context.Context, instance int) Result {
	return v.Steps(ctx, instance, v.shop.race, len(v.shop.purchase))
}

// Steps runs the purchase's steps from one place up to, but not including, another, at an instance that is given by
// its place in URLs. The context counts only until the step that races is sent. From then on there may be an order,
// so the steps go on to their end.
func (v *Visit) Steps(ctx context.Context, instance, from, to int) Result {
	v.walk = walk{Shop: v.shop, Visit: v, ctx: ctx, instance: instance, wrote: from > v.shop.race}
	return v.walk.through(v.shop.purchase[from:to])
}

// Operate runs the steps or the command of an operation. It went through unless the Result has Ended.
// The outcome of one that broke off, or whose person walked away, is Unknown if it may have had an effect.
func (v *Visit) Operate(ctx context.Context, instance int, name string) Result {
	if v.uncaptured != nil {
		err := fmt.Errorf("%q could not run: %w", name, v.uncaptured)
		return Result{Ended: true, Outcome: workload.Failed, Err: err}
	}
	v.walk = walk{Shop: v.shop, Visit: v, ctx: ctx, instance: instance, thinks: v.shop.options.Pauses}
	return v.walk.through(v.shop.operations[name])
}

// Fill puts the visit's values into the words of a command, and leaves any other {name}.
func (v *Visit) Fill(words []string) []string {
	return placeholder.QuotedCommand(words, func(name string) (string, bool) {
		slot := indexOf(v.shop.names, name)
		switch {
		case slot >= 0:
			return v.values[slot], true
		case name == "item":
			return strconv.Itoa(v.item), true
		}
		return v.values[0], placeholder.Same(name, "buyer")
	})
}

// A walk is a visit's way through some steps, at one instance.
type walk struct {
	*Shop
	*Visit
	ctx      context.Context
	instance int
	// wrote means that a step which writes has been sent.
	wrote bool
	// thinks means that the steps' Pause and Leave apply.
	thinks bool
	// done is what Watch returned for the request under way, and watched how long it has blocked in this step.
	done    func(Reply)
	watched time.Duration
	// redirected has the headers that the step captures of its redirects.
	redirected map[string]string
	// sent and now are the times of the latest request and reply. requests counts those of the current step.
	sent, now time.Time
	requests  int64
	reply     reply
	// Under Options.Trace, traced is the request under way.
	traced *traced
}

func (w *walk) through(steps []*step) (result Result) {
	w.reply.Exchange = httpconn.NewExchange()
	w.now = time.Now()
	defer w.reply.Free()
	for i, s := range steps {
		if w.thinks && s.Pause.Max > 0 {
			_ = clock.Sleep(w.ctx, s.Pause.Min+rand.N(s.Pause.Max-s.Pause.Min+1)) // the step gives up
			w.now = time.Now()
		}
		if s.run != nil {
			return w.command(s)
		}
		began := w.now
		w.requests = 0
		w.watched = 0
		w.redirected = nil
		result = w.step(s)
		if result.Ended && result.Outcome == workload.GaveUp {
			break
		}
		w.count(s, began, result.Err)
		if result.Ended {
			break
		}
		if w.thinks && i < len(steps)-1 && rand.Float64() < s.Leave {
			return Result{Ended: true, Outcome: workload.Unknown, Step: s.Name}
		}
	}
	return result
}

func (w *walk) command(s *step) (result Result) {
	w.commands <- struct{}{}
	began := time.Now()
	_, err := hook.Run(w.ctx, w.Fill(s.run), 0)
	<-w.commands
	w.now = time.Now()
	if err != nil {
		w.wrote = true
		result = w.brokenOff(s, err)
	}
	w.count(s, began, result.Err)
	return result
}

// step sends a step's request, and again for as long as its replies ask for that.
func (w *walk) step(s *step) Result {
	began := w.now
	var to hop
	var err error
	if r := s.requests[w.instance]; r.link != nil {
		to.target = r.resolve("/", string(r.link.fill(nil, w.Visit)), w.hosts)
		if to.target == "" {
			err = errors.New("its url is a captured link that leaves the service, which is never followed")
		}
	}
	for tries := 1; err == nil; tries++ {
		if to, err = w.fetch(s, to); err != nil {
			w.tellWatch(0, nil)
			break
		}
		found, mistake := s.meaning(&w.reply)
		w.tellWatch(w.reply.Status, found)
		if found == nil || !found.again {
			return w.conclude(s, found, mistake)
		}
		w.note(s, "asks again")
		left := w.options.Wait + w.watched - w.now.Sub(began)
		if left <= 0 {
			const still = "%s still answered with a reply that matches %s after %v (--wait)"
			return w.withReply(w.brokenOff(s, fmt.Errorf(still, w.address(), found.name, w.options.Wait)))
		}
		err = clock.Sleep(w.ctx, min(w.options.Retry.Pause(tries), left))
		w.now = time.Now()
	}
	if w.ctx.Err() != nil && !w.wrote {
		return Result{Ended: true, Outcome: workload.GaveUp, Step: s.Name}
	}
	w.keep(s, err.Error(), false)
	return w.brokenOff(s, err)
}

func (w *walk) tellWatch(status int, found *rule) {
	if w.done == nil {
		return
	}
	reply := Reply{Status: status}
	if found != nil {
		reply.Meaning = strings.TrimPrefix(found.name, "--")
	}
	w.done(reply)
	w.done = nil
}

// conclude takes a step's last reply. found is nil if it gave no outcome.
func (w *walk) conclude(s *step, found *rule, mistake error) Result {
	// Also after a mistake, since a sample masks what was captured.
	uncaptured := w.capture(s)
	result := Result{Step: s.Name}
	switch {
	case found != nil:
		result.Ended = true
		result.Outcome = found.outcome
		if uncaptured == nil && s.skips != "" {
			uncaptured = fmt.Errorf("sold before a later step could capture {%s}", s.skips)
		}
		if uncaptured != nil && found.outcome == workload.Sold {
			w.uncaptured = s.named(fmt.Errorf("%s answered %w", w.address(), uncaptured))
		}
	case mistake == nil:
		mistake = uncaptured
	}
	if mistake != nil {
		result = w.brokenOff(s, fmt.Errorf("%s answered %d %w", w.address(), w.reply.Status, mistake))
		w.noteMistake(s)
	}
	w.noteResult(s, result, mistake)
	return w.withReply(result)
}

func (w *walk) withReply(result Result) Result {
	result.Status = w.reply.Status
	if w.options.Samples {
		result.Sample = w.sample()
	}
	return result
}

func (w *walk) brokenOff(s *step, err error) Result {
	result := Result{Ended: true, Outcome: workload.Failed, Step: s.Name, Err: s.named(err)}
	if w.wrote {
		result.Outcome = workload.Unknown
	}
	return result
}

// named says in which step an error happened.
func (s *step) named(err error) error {
	if s.Name == "" {
		return err
	}
	return fmt.Errorf("in the step '%s', %w", s.Name, err)
}

func (w *walk) address() string { return w.hosts[w.instance] }

// fetch sends a request and follows its redirects. It returns the last hop, which is the one
// to ask again: a browser that reloads a page does not repeat the POST that led there.
func (w *walk) fetch(s *step, to hop) (hop, error) {
	r := s.requests[w.instance]
	for range mostRedirects + 1 {
		if err := w.exchange(s, to); err != nil {
			return to, err
		}
		status := w.reply.Status
		if !s.follows(status) {
			return to, nil
		}
		location, found := w.reply.Header("Location")
		target := r.resolve(string(targetOf(w.reply.Request)), location, w.hosts)
		if !found || target == "" {
			return to, nil
		}
		w.tellWatch(status, nil)
		w.noteHeaders(s)
		w.note(s, "follows the redirect")
		to = hop{target, to.plain || becomesGet(r.method, status)}
	}
	return to, fmt.Errorf("%s redirected more than %d times", w.address(), mostRedirects)
}

// becomesGet is the Fetch standard's rule for a redirect.
func becomesGet(method string, status int) bool {
	if status == http.StatusSeeOther {
		return method != http.MethodGet
	}
	return method == http.MethodPost && (status == http.StatusMovedPermanently || status == http.StatusFound)
}

// exchange sends one request, once.
func (w *walk) exchange(s *step, to hop) error {
	if w.Watch != nil {
		w.done = w.Watch(s.Name)
		blocked := time.Since(w.now)
		w.watched += blocked
		w.now = w.now.Add(blocked)
	}
	r := s.requests[w.instance]
	e := w.reply.Exchange
	w.sent = w.now
	if err := w.ctx.Err(); err != nil {
		return err
	}
	e.Request = r.build(e.Request[:0], w.Visit, to)
	e.Last = r.closes
	e.NeedsBody = s.needsBody
	w.noteRequest(r, to)
	conn, err := w.connection(w.ctx, w.instance, w.sent)
	if err != nil {
		w.now = time.Now()
		return err
	}
	if s.writes {
		w.wrote = true
		w.ctx = w.life
	}
	w.requests++
	w.options.Meter.Sent(1)
	err = conn.Do(e, w.sent, w.sent.Add(w.options.Wait))
	w.now = time.Now()
	w.pools[w.instance].Return(conn, w.now)
	if err == nil && s.needsBody {
		err = w.reply.decode()
	}
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return fmt.Errorf("%s did not answer within %v (--wait)", w.address(), w.options.Wait)
	case err != nil:
		return fmt.Errorf("%s gave no whole reply: %w", w.address(), err)
	case w.keepsCookies:
		for _, line := range e.SetCookies() {
			w.cookies.receive(string(line), pathOf(e.Request))
		}
	}
	return nil
}
