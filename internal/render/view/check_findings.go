package view

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
)

// findings has one for each way in which a promise was broken, and for each reason that kept some from the test.
func (c check) findings() (all []finding) {
	for _, r := range c.measured {
		about := when(len(c.all) > 1 || !c.service, c.names.Name(r))
		for _, p := range r.Promises {
			for _, alike := range grouped(p.Findings, likeness) {
				f := alike[0]
				broken := brokenBy(f, r)
				if broken[0] != p.Name && len(alike) == 1 {
					continue // it was told under the first
				}
				item := document.Item{About: about, Verdict: results.Broken}
				item.Text = sentences(listed(broken, len(broken)), is(broken), "BROKEN", f.Title) + "."
				if c.service {
					item.Blocks = serviceFinding(f, alike[1:])
				} else {
					item.Text += " " + f.Evidence
					item.Blocks = []block{again(f)}
				}
				all = append(all, finding{item, r, lockStory(f), true})
			}
		}
		untested := having(r, results.StatusInconclusive)
		for _, same := range grouped(untested, func(p results.Promise) string { return p.Reason }) {
			names := promiseNames(same)
			text := commas(names) + " could not be tested, and so " + is(names) + " inconclusive" +
				fill(": %s", same[0].Reason)
			item := document.Item{About: about, Text: text, Verdict: results.Inconclusive}
			all = append(all, finding{Item: item, result: r})
		}
	}
	return all
}

// brokenBy names the promises that have this finding, which can break several.
func brokenBy(f results.Finding, r *result) []string {
	return promiseNames(where(r.Promises, func(p results.Promise) bool {
		return has(p.Findings, func(g results.Finding) bool {
			return g.Experiment == f.Experiment && g.Evidence == f.Evidence && likeness(g) == likeness(f)
		})
	}))
}

// likeness is the same for findings in which the same things ended up different from the closest order.
func likeness(f results.Finding) string {
	key := func(names []string) string { return strings.Join(slices.Sorted(slices.Values(names)), "\n") }
	return cmp.Or(key(f.Ignore), key(f.Differences), f.Experiment+f.Evidence)
}

func lockStory(f results.Finding) []results.Violation {
	if len(f.Events) == 0 {
		return nil
	}
	return []results.Violation{{Text: f.Experiment, AtMs: f.Events[len(f.Events)-1].AtMs, Events: f.Events}}
}

func again(f results.Finding) document.Command {
	if f.Again != "" && f.Title == "" {
		return document.Command{Lead: "Again:", Line: f.Again}
	}
	return document.Command{Lead: "To run it again, add:", Line: experimentFlag(f)}
}

func experimentFlag(f results.Finding) string {
	return "--experiment " + shellescape.Quote(f.Experiment)
}

// serviceFinding leads with the cause. The others are findings in which the same things differed.
func serviceFinding(f results.Finding, others []results.Finding) []block {
	blocks := []block{document.Paragraph{f.Evidence}, statements(f), endings(f), document.Paragraph(f.Remarks)}
	if len(f.Ignore) > 0 { // Go's quoting is also YAML's
		entries := "ignore: [" + commas(mapped(f.Ignore, strconv.Quote)) + "]"
		blocks = append(blocks,
			document.Paragraph{"To fix it, close that gap with a lock that both take, or with a conditional write."},
			document.Command{Lead: "If this is harmless, add to the flow:", Line: entries, Below: true})
	}
	alike := document.List{Title: "The same things also differ", Unbroken: true}
	for _, other := range others {
		alike.Items = append(alike.Items, document.Item{About: other.Title, Text: experimentFlag(other)})
	}
	return append(blocks, again(f), alike)
}

// endings sets how the race ended beside how each serial order did.
func endings(f results.Finding) document.Table {
	names := mapped(f.Endings, func(e results.Ending) string { return e.Name })
	t := newTable("", wordColumns("what differs"), wordColumns(names...))
	for i, difference := range f.Differences {
		t.Add(document.Cells(difference), mapped(f.Endings, func(e results.Ending) document.Cell {
			if i >= len(e.Values) {
				return absent
			}
			return textCell(e.Values[i])
		})...)
	}
	return t
}

// statements sets what was sent for each side in a column. Of a run of statements that play
// no part, each side's share one line.
func statements(f results.Finding) document.Sides {
	sides := document.Sides{Headings: f.Sides}
	if len(f.Sides) == 0 {
		return sides
	}
	servers := distinct(mapped(f.Statements, func(s results.Statement) string { return s.Server }))
	line := func(s results.Statement) document.SideLine {
		return document.SideLine{
			Side: min(max(s.Side, 1), len(f.Sides)) - 1, Label: when(len(servers) > 1, s.Server), Mark: s.Mark,
			Text: s.Text + whenf(s.Times > 1, " (%d times)", s.Times), Remark: s.Server == "",
		}
	}
	var run []results.Statement
	fold := func() {
		for _, own := range grouped(run, func(s results.Statement) int { return s.Side }) {
			n := 0
			for _, s := range own {
				n += max(1, s.Times)
			}
			folded := line(results.Statement{Side: own[0].Side, Text: display.Count(n, "other statement")})
			folded.Folded = mapped(own, line)
			sides.Lines = append(sides.Lines, folded)
		}
		run = nil
	}
	for _, s := range f.Statements {
		if s.Folded {
			run = append(run, s)
			continue
		}
		fold()
		sides.Lines = append(sides.Lines, line(s))
	}
	fold()
	return sides
}
