package view

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
)

// EmbeddedNote is said of results on the stand-in.
const EmbeddedNote = "measured on the embedded stand-in: verdicts hold, but speeds are not Redis's"

const parallelNote = "no lock on the item, so buyers spend the hold in parallel; under a lock they take turns."

// Notes are what a reader must know to compare the figures fairly. Every format
// carries them.
func Notes(run *results.Run) []string {
	all := []string{when(!run.Complete, "This run is incomplete: it was interrupted or could not finish, and only finished trials are shown.")}
	for _, e := range run.Experiments {
		if e.Run != nil {
			all = append(all, Notes(e.Run)...)
		}
	}
	measured := where(pointers(run.Results), func(r *result) bool { return r.Verdict != "" })
	about := func(concerns func(*result) bool, note string) string {
		names := strategiesOf(where(measured, concerns))
		return when(len(names) > 0, strings.Join(names, ", ")+": "+note)
	}
	const remedy = ". For real speeds, use an installed redis-server or --redis."
	if len(measured) > 0 && !slices.ContainsFunc(measured, func(r *result) bool { return !r.Embedded }) {
		all = append(all, "This was "+EmbeddedNote+remedy)
	} else {
		all = append(all, about(func(r *result) bool { return r.Embedded }, EmbeddedNote+remedy))
	}
	for _, same := range grouped(where(measured, trustsTheStore), storeStrike) {
		all = append(all, fmt.Sprintf("%s: the result under faults trusts the store, which did not fail. To test that: lockbench%s --duration 6s --during %s@3s",
			strings.Join(strategiesOf(same), ", "), selection(run, same), storeStrike(same[0])))
	}
	if !comparesSpeeds(run) {
		return distinct(all)
	}
	all = append(all, about(func(r *result) bool { return r.LockFree && r.HoldMs > 0 }, parallelNote))
	if durable, volatile := withDurability(measured, true), withDurability(measured, false); durable != "" && volatile != "" {
		all = append(all, fmt.Sprintf("Durable and volatile servers are mixed, so speeds are not like for like. Writes reach the disk before the reply on %s, but not on %s.", durable, volatile))
	}
	for _, same := range grouped(where(measured, func(r *result) bool { return r.PipeMs > 0 }), strategyOf) {
		all = append(all, fmt.Sprintf("%s: every acquire and release also crosses the --exec pipe, measured at %s a round trip.", same[0].Strategy, display.Ms(same[0].PipeMs)))
	}
	return distinct(all)
}

// notes leaves out what a comparison says among its trade-offs.
func (v *view) notes() document.List {
	return document.List{Title: "Notes", Items: document.Items(where(Notes(v.Run), func(note string) bool {
		return !strings.HasSuffix(note, parallelNote) || !v.compares()
	})...)}
}

func strikesOf(r *result) []results.Strike {
	return slices.Concat(mapped(r.Trials, func(t results.Trial) []results.Strike { return t.Struck })...)
}

// trustsTheStore tells whether the data stayed right under faults because the
// store, which they spared, had the last word.
func trustsTheStore(r *result) bool {
	if !r.LockFree && !r.Fenced || r.Verdict.WorseThan(results.Overlap) {
		return false
	}
	strikes := strikesOf(r)
	return (r.Fault != "" || len(strikes) > 0) && !slices.ContainsFunc(strikes, func(s results.Strike) bool { return strings.HasPrefix(s.Kind, "store-") })
}

// storeStrike is the one that tests a result's store: only Redis has a replica.
func storeStrike(r *result) string {
	if slices.ContainsFunc(r.Servers, func(s results.Server) bool { return s.Role == "store" && s.Kind != "redis" }) {
		return "store-restart"
	}
	return "store-failover"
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
	case len(safe) == 0:
		return nil
	case v.Command == results.CommandCheck:
		return document.Paragraph{`"kept" is evidence, not proof: it covers the experiments that ran.`}
	case v.names.Faults || len(v.struck()) > 0:
		closing := document.Paragraph{`"safe" is evidence, not proof: it covers the faults shown, as they were injected.`}
		broken := where(v.measured, func(r *result) bool { return r.LeaseMs > 0 && r.Verdict.WorseThan(results.Inconclusive) })
		if len(broken) > 0 && v.Command == results.CommandFaults && !v.Settings.Trace {
			closing = append(closing, "Watch one break: lockbench faults"+selection(v.Run, broken[:1])+" --fault "+broken[0].Fault+" --trace")
		}
		return closing
	}
	const caveat = `No fault was injected, so "safe" covers this run only.`
	safe = where(safe, func(r *result) bool { return r.Strategy != httpStrategy })
	next := when(len(safe) > 0, "Next: lockbench faults"+selection(v.Run, safe))
	if len(caveat)+len(next) < document.Width {
		return document.Paragraph{display.Join(" ", caveat, next)}
	}
	return document.Paragraph{caveat, next}
}

// selection is the flags that pick the results' strategies again.
func selection(run *results.Run, rows []*result) string {
	flags := " --strategy " + strings.Join(strategiesOf(rows), ",")
	if len(flags) > document.Width*3/4 {
		flags = " --strategy all"
	}
	if store := run.Settings.Store; store != "" && store != "redis" {
		flags += " --store " + store
	}
	for _, name := range strategiesOf(where(rows, func(r *result) bool { return r.PipeMs > 0 })) {
		flags += " --exec " + name + "=COMMAND"
	}
	return flags
}
