package view

import (
	"strings"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/analysis/figure"
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
)

// EmbeddedNote is said of results on miniredis.
const EmbeddedNote = "ran on an embedded Redis (miniredis). Its verdicts are valid, " +
	"but its timings are not those of a real server"

// Notes are what a reader must know to compare the figures fairly. Every format
// carries them. A plan's are about all of its experiments together.
func Notes(run *results.Run) []string {
	var measured, timed []*result
	for _, part := range Parts(run) {
		own := where(pointers(part.Run.Results), func(r *result) bool { return r.Verdict != "" })
		measured = append(measured, own...)
		if part.Run.Command == results.CommandRun || part.Run.Command == results.CommandCapacity {
			timed = append(timed, own...)
		}
	}
	names := func(rows []*result) string { return commas(strategiesOf(rows)) }
	embedded := where(measured, isEmbedded)
	storeStruck := strategiesOf(where(measured, func(r *result) bool {
		return has(strikesOf(r), func(s results.Strike) bool { return strings.HasPrefix(s.Kind, "store-") })
	}))
	trusting := without(strategiesOf(where(measured, trustsTheStore)), storeStruck...)
	parallel := where(timed, func(r *result) bool { return r.LockFree && r.HoldMs > 0 })
	queued := where(timed, func(r *result) bool { return !r.Service && figure.Named("drain").In(r) != nil })
	durable, volatile := withDurability(timed, true), withDurability(timed, false)
	all := []string{
		when(!run.Complete,
			"This run is incomplete, because it was interrupted or could not finish. Only finished trials are shown."),
		whenf(len(embedded) > 0, "%s %s. For real timings, install redis-server or give --redis.",
			either(len(embedded) == len(measured), "This", names(embedded)), EmbeddedNote),
		fill("%s: The store kept the data right, but no fault struck the store itself. "+
			"To test that, run a sale with --duration 6s --during store-failover@3s.", commas(trusting)),
		fill("%s: There is no lock on the item, so buyers do their work in parallel and the stock "+
			"may run out meanwhile.", names(parallel)),
		fill("%s: Buyers are answered before their orders are stored, so a crash may lose orders "+
			"that were already confirmed.", names(queued)),
		whenf(durable != "" && volatile != "",
			"A write is on disk before the reply on %s, but not on %s. Keep that in mind when you compare speeds.",
			durable, volatile),
	}
	adapted := where(timed, func(r *result) bool { return r.PipeMs > 0 })
	for _, same := range grouped(adapted, strategyOf) {
		all = append(all, names(same)+": Every acquire and release also goes through the pipe to the --exec adapter, "+
			"which adds "+display.Ms(same[0].PipeMs)+".")
	}
	return distinct(all)
}

// Parts are the run itself, without a name, and those experiments of a plan that began.
func Parts(run *results.Run) []results.Experiment {
	all := append([]results.Experiment{{Run: run}}, run.Experiments...)
	return where(all, func(e results.Experiment) bool { return e.Run != nil })
}

func noteList(run *results.Run) document.List { return document.ListOf("Notes", Notes(run)) }

func strikesOf(r *result) []results.Strike {
	return flat(r.Trials, func(t trial) []results.Strike { return t.Struck })
}

func wasStruck(r *result) bool { return r.Fault != "" || len(strikesOf(r)) > 0 }

// trustsTheStore tells whether the data stayed right under faults because the store
// had the last word.
func trustsTheStore(r *result) bool {
	return (r.LockFree || r.Fenced) && !r.Verdict.WorseThan(results.Overlap) && wasStruck(r)
}

// withDurability leaves out a service's servers, which all of its designs share.
func withDurability(rows []*result, durable bool) string {
	var products []string
	for _, r := range rows {
		for _, s := range r.Servers {
			products = append(products, when(s.Durable != nil && *s.Durable == durable && !r.Service, s.Product))
		}
	}
	return commas(distinct(products))
}

func (v *view) closing() document.Paragraph {
	switch {
	case !has(v.measured, isSafe):
		return nil
	case has(v.measured, wasStruck):
		return document.Paragraph{`"safe" is evidence, not proof. It covers only the faults that were injected here.`}
	}
	return document.Paragraph{
		`No fault was injected, so "safe" covers only a sale in which nothing fails.`,
		when(!v.service, `To inject faults, run "lockbench faults" with the same strategies.`),
	}
}
