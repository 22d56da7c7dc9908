package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
)

// evidence has a line for every verdict but safe.
func evidence(run *results.Run, dimensions []display.Dimension) document.List {
	list := document.List{Title: "Evidence", Unbroken: true}
	for _, r := range ran(run) {
		if r.Verdict == results.Safe {
			continue
		}
		line := display.Label(r, dimensions) + ": " + document.VerdictCell(r.Verdict).Text
		if len(r.Trials) > 1 {
			line += fmt.Sprintf(" in %d of %d trials", len(where(r.Trials, func(t results.Trial) bool { return t.Verdict == r.Verdict })), len(r.Trials))
		}
		if found := results.WorstTrial(r.Trials).Evidence; found != "" {
			line += ", " + found
		}
		list.Items = append(list.Items, line)
	}
	return list
}

func skipped(run *results.Run, dimensions []display.Dimension) document.List {
	names := briefNames(run.Results, dimensions)
	all := where(run.Results, func(r results.Result) bool { return r.Skipped != "" })
	return document.List{Title: "Skipped", Items: mapped(grouped(all, func(r results.Result) string { return r.Skipped }),
		func(same []results.Result) string { return names(same) + ": " + same[0].Skipped })}
}

// warnings says each thing once, with the results that it concerns.
func warnings(run *results.Run, dimensions []display.Dimension) document.List {
	type warning struct {
		text   string
		result results.Result
	}
	var all []warning
	for _, r := range run.Results {
		for _, text := range append(slices.Clone(r.Warnings), commonestError(r)...) {
			if !slices.Contains(run.Warnings, text) {
				all = append(all, warning{text, r})
			}
		}
	}
	names := briefNames(ran(run), dimensions)
	list := document.List{Title: "Warnings", Items: distinct(run.Warnings)}
	for _, same := range grouped(all, func(w warning) string { return w.text }) {
		line := same[0].text
		if len(run.Results) > 1 {
			line = names(mapped(same, func(w warning) results.Result { return w.result })) + ": " + line
		}
		list.Items = append(list.Items, line)
	}
	return list
}

// commonestError names why attempts failed, unless a fault was meant to make them.
func commonestError(r results.Result) []string {
	worst := results.WorstTrial(r.SummaryTrials())
	if r.Fault != "" || len(worst.Errors) == 0 {
		return nil
	}
	text := slices.MaxFunc(slices.Sorted(maps.Keys(worst.Errors)), func(a, b string) int { return cmp.Compare(worst.Errors[a], worst.Errors[b]) })
	if slices.ContainsFunc(r.Warnings, func(w string) bool { return strings.Contains(w, text) }) {
		return nil
	}
	return []string{fmt.Sprintf("the commonest error, in %s: %s", display.Count(worst.Errors[text], "attempt"), text)}
}

const (
	incompleteNote = "This run is incomplete: it was interrupted or could not finish, and only finished trials are shown."
	embeddedNote   = "measured on the embedded stand-in: verdicts hold, but speeds are not Redis's"
)

// notes are what a reader must know to compare the figures fairly. Every format
// carries them.
func notes(run *results.Run) []string {
	var all []string
	if !run.Complete {
		all = append(all, incompleteNote)
	}
	measured := ran(run)
	if embedded := where(measured, func(r results.Result) bool { return r.Embedded }); len(embedded) > 0 {
		subject := strategyNames(embedded) + ":"
		if len(embedded) == len(measured) {
			subject = "This was"
		}
		all = append(all, subject+" "+embeddedNote+". For real speeds, use an installed redis-server or --redis.")
	}
	if run.Command == results.CommandFaults {
		return all // the rest concerns speeds, which the matrix does not compare
	}
	if free := where(measured, func(r results.Result) bool { return r.LockFree && r.HoldMs > 0 }); len(free) > 0 {
		all = append(all, strategyNames(free)+": no lock, so buyers spend the hold in parallel; under a lock they take turns.")
	}
	if durable, volatile := withDurability(measured, true), withDurability(measured, false); durable != "" && volatile != "" {
		all = append(all, fmt.Sprintf("Durable and volatile servers are mixed, so speeds are not like for like. Writes reach the disk before the reply on %s, but not on %s.", durable, volatile))
	}
	for _, same := range grouped(where(measured, func(r results.Result) bool { return r.PipeMs > 0 }), strategyOf) {
		all = append(all, fmt.Sprintf("%s: every acquire and release also crosses the --exec pipe, measured at %s a round trip.", same[0].Strategy, display.Ms(same[0].PipeMs)))
	}
	return all
}

func withDurability(all []results.Result, durable bool) string {
	var products []string
	for _, r := range all {
		for _, s := range r.Servers {
			if s.Durable != nil && *s.Durable == durable {
				products = append(products, s.Product)
			}
		}
	}
	return strings.Join(distinct(products), ", ")
}

// closing keeps "safe" from being read as more than it is.
func closing(run *results.Run) document.Paragraph {
	safe := where(run.Results, func(r results.Result) bool { return r.Verdict == results.Safe })
	if len(safe) == 0 {
		return nil
	}
	if slices.ContainsFunc(run.Results, func(r results.Result) bool { return r.Fault != "" }) {
		return faultsClosing(run)
	}
	const caveat = `No fault was injected, so "safe" covers this run only.`
	safe = where(safe, func(r results.Result) bool { return r.Strategy != httpStrategy })
	if len(safe) == 0 {
		return document.Paragraph{caveat}
	}
	next := "Next: lockbench faults" + selection(run, safe)
	if len(caveat)+len(next) < document.Width {
		return document.Paragraph{caveat + " " + next}
	}
	return document.Paragraph{caveat, next}
}

func faultsClosing(run *results.Run) document.Paragraph {
	closing := document.Paragraph{`"safe" is evidence, not proof: it covers the faults shown, as they were injected.`}
	broken := where(run.Results, func(r results.Result) bool { return r.LeaseMs > 0 && r.Verdict.WorseThan(results.Inconclusive) })
	if len(broken) > 0 && run.Command == results.CommandFaults && !run.Settings.Trace {
		closing = append(closing, "Watch one break: lockbench faults"+selection(run, broken[:1])+" --fault "+broken[0].Fault+" --trace")
	}
	return closing
}

// selection is the flags that pick the results' strategies again.
func selection(run *results.Run, all []results.Result) string {
	flags := " --strategy " + strings.Join(distinct(mapped(all, strategyOf)), ",")
	if len(flags) > document.Width*3/4 {
		flags = " --strategy all"
	}
	if store := run.Settings.Store; store != "" && store != "redis" {
		flags += " --store " + store
	}
	for _, name := range distinct(mapped(where(all, func(r results.Result) bool { return r.PipeMs > 0 }), strategyOf)) {
		flags += " --exec " + name + "=COMMAND"
	}
	return flags
}
