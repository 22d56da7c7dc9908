package view

import (
	"cmp"
	"slices"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
)

// A target is the view of capacity --target, which finds the fewest instances that serve a load.
type target struct {
	search
}

// targetOf is the zero Target for a search that did not finish.
func targetOf(r *result) results.Target { return orZero(orZero(r.Capacity).Target) }

func buyersASecond(rate float64) string { return display.Number(rate) + " buyers a second" }

func instances(n int) string { return display.Count(n, "instance") }

func (t target) scenario() string {
	return t.withSettings(buyersASecond(t.Settings.Target) + " arrive" + t.arrivalManner() +
		", and each number of instances is tried for " + display.ExactMs(t.Settings.DurationMs))
}

func (t target) tables() block {
	steps := mapped(t.measured, func(r *result) block {
		keys := []stepKey{{"segments", "segments"}, {"instances", "procs"}, rateKey}
		if !has(r.Trials, func(t trial) bool { return orZero(t.Step).Segments > 0 }) {
			keys = keys[1:]
		}
		return t.stepTable(r, keys...)
	})
	return group(group(steps...), t.results(), t.needs())
}

func (t target) picture() block { return t.needs() }

func (t target) results() block {
	assumed := func(r *result) string { return sentences(targetOf(r).Assumptions...) }
	return group(t.ceilings(),
		t.eachResult("What the predictions assume", assumed),
		t.eachResult("What fell short", limitDetail))
}

func (target) score(r *result) string {
	return instances(targetOf(r).Procs) + " for " + buyersASecond(targetOf(r).Rate)
}

// A limit has its name in a sentence, and what lifts one that instances share. From outside
// a service, some limits cannot be told apart.
type limit struct{ name, inService, remedy string }

const sharedInService = "a lock or a row that all instances share"

var limits = map[string]limit{
	results.LimitThreads: {"threads", "threads or pooled connections", ""},
	results.LimitPool:    {name: "pooled connections"},
	results.LimitCPU:     {name: "processor time"},
	results.LimitLock: {"the lock", sharedInService,
		"Hold the lock for less time, or use a design with no lock on the item, such as " + code("atomic") + "."},
	results.LimitRow: {"the stock's row", sharedInService, "Write to that row less often, as " + code("batched") +
		" and " + code("queue") + " do, or keep a row for each unit, as " + code("skip-locked") + " does."},
	results.LimitServer: {"the server's processor time", "",
		"Use a faster server, send it fewer requests for each purchase, or spread the items over several servers."},
}

func (t target) resource(key string) string {
	return cmp.Or(when(t.service, limits[key].inService), limits[key].name)
}

// needed says how many instances a result needs or why no number is enough, and then what would help.
func (t target) needed(r *result) (sentence, reasons string) {
	found := targetOf(r)
	who := code(r.Strategy) + inBrackets(t.names.Conditions(r))
	serve := " serve " + buyersASecond(found.Rate)
	resource := t.resource(found.Limit)
	shared := found.Ceilings.Lowest(false)
	ceiling := whenf(t.resource(shared.Limit) != "", "However many instances there are, %s allows about %s.",
		t.resource(shared.Limit), buyersASecond(shared.PerSec))
	busy := when(found.Limit == results.LimitMachine,
		"Other programs kept this machine busy, so a quiet one may do better.")
	switch {
	case found.Reachable:
		fewer := whenf(found.Procs > 1 && resource != "", "With fewer instances it runs out of %s.", resource)
		needs := either(found.Measured, " needs ", " is predicted to need ")
		return who + needs + instances(found.Procs) + " to" + serve + ".", sentences(fewer, busy, ceiling)
	case r.Verdict == results.Unsafe:
		return who + " is unsafe, so no number of instances will do.", ""
	case found.Rate == 0 || isLowerBound(r):
		return "The search for " + who + " ended without an answer.", busy
	}
	cannot := "No number of instances " + either(found.Measured, "lets ", "is predicted to let ") + who + serve
	remedy := limits[found.Limit].remedy
	switch {
	case remedy == "":
		reasons = "More instances did not help" + inBrackets(r.Capacity.Detail) + "."
		return cannot + " and meet the requirements.", reasons
	case resource == sharedInService:
		remedy = "Hold it for less time, or split the stock over several."
	case found.Segments > max(1, r.Segments):
		remedy = "It would take " + display.Count(found.Segments, "segment") + ", which are parts of each item's " +
			"stock with a lock of their own. Run again with " + code("--segments "+whole(found.Segments)) +
			" to find the fewest instances that those need."
	}
	return cannot + ": the limit is " + resource + ".", sentences(ceiling, remedy)
}

// answer puts first the results that need the fewest instances.
func (t target) answer() (a document.Answer) {
	rows := slices.Clone(t.measured)
	t.rank(rows)
	best := targetOf(rows[0])
	level := where(rows, func(r *result) bool { return best.Reachable && targetOf(r).Procs == best.Procs })
	rows, more := display.FirstOf(rows, 2*maxNamed, "results")
	for _, r := range rows {
		sentence, reasons := t.needed(r)
		if a.Headline == "" && len(level) <= 1 {
			a.Headline = sentence
			sentence = ""
		}
		a.Details = append(a.Details, sentences(sentence, reasons))
	}
	a.Headline = cmp.Or(a.Headline, "Several need equally few instances, so none is ahead.")
	a.Details = append(a.Details, more)
	return a
}

func (t target) needs() document.Table {
	count := func(heading string, of func(results.Target) int) column {
		return column{numberColumn(heading), func(r *result) document.Cell {
			return positiveCell(float64(of(targetOf(r))), display.Number)
		}}
	}
	atTheAnswer := func(c column) column {
		return column{c.Column, func(r *result) document.Cell {
			if targetOf(r).Reachable && targetOf(r).Measured {
				return c.cell(r)
			}
			return absent
		}}
	}
	table := t.table([]column{
		count("instances", func(t results.Target) int { return t.Procs }),
		onlyIf(!t.service, count("segments", func(t results.Target) int { return t.Segments })),
		{wordColumn("limit"), func(r *result) document.Cell { return textCell(targetOf(r).Limit) }},
		{wordColumn("answer is"), func(r *result) document.Cell {
			found := targetOf(r)
			answered := found.Reachable || found.Rate > 0 && !isLowerBound(r)
			return textCell(when(answered, either(found.Measured, "measured", "predicted")))
		}},
		atTheAnswer(p50Column), atTheAnswer(p99Column),
	})
	table.Title = "What it takes to serve " + buyersASecond(t.Settings.Target) +
		fill(" and meet %s", t.Settings.Require)
	return table
}

// ceilings has a column for each resource that was measured.
func (t target) ceilings() block {
	heading := func(c results.Ceiling) string { return name(c.Limit) + when(c.PerInstance, "/instance") }
	headings := distinct(flat(t.measured, func(r *result) []string { return mapped(targetOf(r).Ceilings, heading) }))
	if len(headings) == 0 {
		return nil
	}
	table := t.table(mapped(headings, func(wanted string) column {
		return column{numberColumn(wanted), func(r *result) document.Cell {
			for _, c := range targetOf(r).Ceilings {
				if heading(c) == wanted {
					return numberCell(&c.PerSec, display.Number)
				}
			}
			return absent
		}}
	}))
	table.Title = "The most buyers a second that each resource allows"
	return table
}
