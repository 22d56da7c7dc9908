package httpshop

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/lockbench/lockbench/results"
)

// A tally counts what became of each step, and the replies that meant nothing.
type tally struct {
	// rows is empty for a single request, whose figures are the trial's own.
	rows    map[*step]*stepRow
	inOrder []*stepRow

	mu        sync.Mutex
	from      time.Time
	unmatched []unmatched
}

type stepRow struct {
	results.FlowStep
	latency *results.Recorder
}

type unmatched struct {
	step *step
	results.Unmatched
}

// addRows leaves out the operations that no sale runs.
func (t *tally) addRows(flow *Flow, p *program) {
	t.rows = map[*step]*stepRow{}
	add := func(steps []*step, row results.FlowStep) {
		for _, s := range steps {
			row.Name = s.Name
			row.Together = s == p.purchase[p.race]
			t.rows[s] = &stepRow{FlowStep: row, latency: results.NewRecorder()}
			t.inOrder = append(t.inOrder, t.rows[s])
		}
	}
	add(p.purchase, results.FlowStep{})
	for _, o := range flow.Operations {
		if o.Share > 0 || flow.givesBack(o) {
			add(p.operations[o.Name], results.FlowStep{Cancel: flow.givesBack(o), Operation: o.Name, Share: o.Share})
		}
	}
}

// MeasureFrom leaves the steps that begin before a time out of [Shop.Steps].
func (s *Shop) MeasureFrom(from time.Time) {
	s.tally.mu.Lock()
	defer s.tally.mu.Unlock()
	s.tally.from = from
}

func (t *tally) count(s *step, began, ended time.Time, requests int64, err error) {
	row := t.rows[s]
	if row == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if began.Before(t.from) {
		return
	}
	row.Count++
	row.Requests += requests
	row.latency.Record(ended.Sub(began))
	if err != nil {
		row.Errors++
		row.Error = cmp.Or(row.Error, err.Error())
	}
}

// noteMistake takes a sample only of the first reply of its kind, since masking is slow.
func (t *tally) noteMistake(s *step, status int, sample func() string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	i := slices.IndexFunc(t.unmatched, func(u unmatched) bool { return u.step == s && u.Status == status })
	if i < 0 {
		i = len(t.unmatched)
		t.unmatched = append(
			t.unmatched,
			unmatched{s, results.Unmatched{Step: s.Name, Status: status, Sample: sample()}},
		)
	}
	t.unmatched[i].Count++
	if row := t.rows[s]; row != nil && row.Error == "" {
		row.Sample = t.unmatched[i].Sample
	}
}

// Unmatched lists, by step and status, the whole replies that broke a purchase off. The
// samples hold none of the requests' secrets, and of a row only its first value.
func (s *Shop) Unmatched() (all []results.Unmatched) {
	s.tally.mu.Lock()
	defer s.tally.mu.Unlock()
	for _, u := range s.tally.unmatched {
		if slices.Contains(s.purchase, u.step) {
			all = append(all, u.Unmatched)
		}
	}
	return all
}

// Steps has a row for each step of a flow, in its order.
func (s *Shop) Steps() (steps []results.FlowStep) {
	s.tally.mu.Lock()
	defer s.tally.mu.Unlock()
	for _, row := range s.tally.inOrder {
		row.Latency = row.latency.Histogram()
		steps = append(steps, row.FlowStep)
	}
	return steps
}
