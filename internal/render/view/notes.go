package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
)

// EmbeddedNote is said of results on miniredis.
const EmbeddedNote = "ran on an embedded Redis (miniredis). Its verdicts are valid, but its timings are not those of a real server"

const parallelNote = "There is no lock on the item, so buyers do their work in parallel and the stock may run out meanwhile."

// Notes are what a reader must know to compare the figures fairly. Every format
// carries them. A plan's are about all of its experiments together.
func Notes(run *results.Run) []string {
	var measured, timed []*result
	for _, part := range append([]results.Experiment{{Run: run}}, run.Experiments...) {
		if part.Run == nil {
			continue
		}
		own := where(pointers(part.Run.Results), func(r *result) bool { return r.Verdict != "" })
		if measured = append(measured, own...); comparesSpeeds(part.Run) {
			timed = append(timed, own...)
		}
	}
	all := []string{when(!run.Complete, "This run is incomplete, because it was interrupted or could not finish. Only finished trials are shown.")}
	if embedded := where(measured, func(r *result) bool { return r.Embedded }); len(embedded) > 0 {
		who := cmp.Or(when(len(embedded) == len(measured), "This"), display.List(strategiesOf(embedded), len(embedded)))
		all = append(all, who+" "+EmbeddedNote+". For real timings, install redis-server or give --redis.")
	}
	storeStruck := strategiesOf(where(measured, func(r *result) bool { return slices.ContainsFunc(strikesOf(r), isAtStore) }))
	for _, same := range grouped(where(measured, func(r *result) bool { return trustsTheStore(r) && !slices.Contains(storeStruck, r.Strategy) }), storeOf) {
		all = append(all, fmt.Sprintf("%s: The store kept the data right, but no fault struck the store itself. To test that, run: lockbench%s --duration 6s --during store-failover@3s",
			strings.Join(strategiesOf(same), ", "), selection(same)))
	}
	if names := strategiesOf(where(timed, func(r *result) bool { return r.LockFree && r.HoldMs > 0 })); len(names) > 0 {
		all = append(all, strings.Join(names, ", ")+": "+parallelNote)
	}
	if durable, volatile := withDurability(timed, true), withDurability(timed, false); durable != "" && volatile != "" {
		all = append(all, fmt.Sprintf("A write is on disk before the reply on %s, but not on %s. Keep that in mind when you compare speeds.", durable, volatile))
	}
	for _, same := range grouped(where(timed, func(r *result) bool { return r.PipeMs > 0 }), strategyOf) {
		all = append(all, fmt.Sprintf("%s: Every acquire and release also goes through the pipe to the --exec adapter, which adds %s.", same[0].Strategy, display.Ms(same[0].PipeMs)))
	}
	return distinct(all)
}

func (v *view) notes() document.List {
	if v.experiment != "" {
		return document.List{}
	}
	return noteList(v.Run, v.compares())
}

// noteList leaves out what a comparison says among its trade-offs.
func noteList(run *results.Run, compares bool) document.List {
	return document.List{Title: "Notes", Items: document.Items(where(Notes(run), func(note string) bool {
		return !compares || !strings.HasSuffix(note, parallelNote)
	})...)}
}

func isAtStore(s results.Strike) bool { return strings.HasPrefix(s.Kind, "store-") }

func strikesOf(r *result) []results.Strike {
	return slices.Concat(mapped(r.Trials, func(t results.Trial) []results.Strike { return t.Struck })...)
}

// trustsTheStore tells whether the data stayed right under faults because the store
// had the last word.
func trustsTheStore(r *result) bool {
	return (r.LockFree || r.Fenced) && !r.Verdict.WorseThan(results.Overlap) && (r.Fault != "" || len(strikesOf(r)) > 0)
}

// storeOf is the --store that a result ran with, and empty for the default.
func storeOf(r *result) string {
	if i := slices.IndexFunc(r.Servers, func(s results.Server) bool { return s.Role == "store" && s.Kind != "redis" }); i >= 0 {
		return r.Servers[i].Kind
	}
	return ""
}

func withDurability(rows []*result, durable bool) string {
	var products []string
	for _, r := range rows {
		for _, s := range r.Servers {
			products = append(products, when(s.Durable != nil && *s.Durable == durable, s.Product))
		}
	}
	return strings.Join(distinct(products), ", ")
}

// closing keeps "safe" from being read as more than it is.
func (v *view) closing() document.Paragraph {
	safe := withVerdict(v.measured, results.Safe)
	switch {
	case len(safe) == 0 || v.experiment != "":
		return nil
	case v.Command == results.CommandCheck:
		return document.Paragraph{`"kept" is evidence, not proof. It covers only the experiments that ran.`}
	case v.names.Faults || len(v.struck()) > 0:
		closing := document.Paragraph{`"safe" is evidence, not proof. It covers only the faults that were injected here.`}
		broken := where(v.measured, func(r *result) bool { return r.LeaseMs > 0 && r.Verdict.WorseThan(results.Inconclusive) })
		if len(broken) > 0 && v.Command == results.CommandFaults && !v.Settings.Trace {
			closing = append(closing, "To watch one failure step by step, run: lockbench faults"+selection(broken[:1])+" --fault "+broken[0].Fault+" --trace")
		}
		return closing
	}
	safe = where(safe, func(r *result) bool { return r.Strategy != httpStrategy })
	return document.Paragraph{
		`No fault was injected, so "safe" covers only a sale in which nothing fails.`,
		when(len(safe) > 0, "To inject faults, run: lockbench faults"+selection(safe)),
	}
}

// selection is the flags that pick the results' strategies again.
func selection(rows []*result) string {
	flags := " --strategy " + strings.Join(strategiesOf(rows), ",")
	if len(flags) > document.Width*3/4 {
		flags = " --strategy all"
	}
	// Some designs take a SQL store whatever --store says.
	if stores := grouped(rows, storeOf); len(stores) == 1 && storeOf(rows[0]) != "" {
		flags += " --store " + storeOf(rows[0])
	}
	for _, name := range strategiesOf(where(rows, func(r *result) bool { return r.PipeMs > 0 })) {
		flags += " --exec " + name + "=COMMAND"
	}
	return flags
}
