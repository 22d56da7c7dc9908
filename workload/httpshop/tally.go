package httpshop

import (
	"cmp"
	"slices"
	"time"

	"github.com/lockbench/lockbench/results"
)

// A tally counts what became of a step, and its replies that meant nothing. The Shop's mutex guards it.
type tally struct {
	row results.FlowStep
	// latency is nil for a step that has no row, such as a single request, whose figures are the trial's own.
	latency   *results.Recorder
	unmatched []results.Unmatched
}

// addRows leaves out the operations that no sale runs.
func (s *Shop) addRows(flow *Flow) {
	add := func(steps []*step, row results.FlowStep) {
		for _, step := range steps {
			row.Name = step.Name
			step.tally = tally{row: row, latency: results.NewRecorder()}
			s.rows = append(s.rows, step)
		}
	}
	add(s.purchase, results.FlowStep{})
	s.purchase[s.race].row.Together = true
	for _, o := range flow.Operations {
		if o.Share > 0 || flow.givesBack(o) {
			add(s.operations[o.Name], results.FlowStep{Cancel: flow.givesBack(o), Operation: o.Name, Share: o.Share})
		}
	}
}

// MeasureFrom leaves the steps that begin before a time out of [Shop.Steps].
func (s *Shop) MeasureFrom(from time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.from = from
}

// count takes in a step that has just ended.
func (w *walk) count(s *step, began time.Time, err error) {
	if s.latency == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if began.Before(w.from) {
		return
	}
	s.row.Count++
	s.row.Requests += w.requests
	s.latency.Record(w.now.Sub(began))
	if err != nil {
		s.row.Errors++
		s.row.Error = cmp.Or(s.row.Error, err.Error())
	}
}

// noteMistake takes a sample only of the first reply of its kind, since masking is slow.
func (w *walk) noteMistake(s *step) {
	w.mu.Lock()
	defer w.mu.Unlock()
	i := slices.IndexFunc(s.unmatched, func(u results.Unmatched) bool { return u.Status == w.reply.Status })
	if i < 0 {
		i = len(s.unmatched)
		s.unmatched = append(s.unmatched, results.Unmatched{Step: s.Name, Status: w.reply.Status, Sample: w.sample()})
	}
	s.unmatched[i].Count++
	if s.row.Error == "" {
		s.row.Sample = s.unmatched[i].Sample
	}
}

// Unmatched lists, by step and status, the whole replies that broke a purchase off. The
// samples hold none of the requests' secrets, and of a row only its first value.
func (s *Shop) Unmatched() (all []results.Unmatched) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, step := range s.purchase {
		all = append(all, step.unmatched...)
	}
	return all
}

// Steps has a row for each step of a flow, in its order.
func (s *Shop) Steps() (all []results.FlowStep) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, step := range s.rows {
		step.row.Latency = step.latency.Histogram()
		all = append(all, step.row)
	}
	return all
}
