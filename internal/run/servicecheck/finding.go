package servicecheck

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/conn/protocol"
	"github.com/lockbench/lockbench/internal/run/search"
	"github.com/lockbench/lockbench/internal/sys/secret"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/strategies"
)

// tell leads with the cause, and then shows the requests in the order in which they were sent.
func (c *Check) tell(found search.Finding[*play]) results.Finding {
	p := found.Run
	f := results.Finding{Experiment: p.String(), Title: p.title, Again: c.Again(p.String()), Remarks: p.remarks}
	if slices.Contains(found.Promises, serial) {
		p.addEndings(&f)
	}
	lines := p.lines()
	opening := "This needs no race: the second came after the first had finished."
	var cause gap
	if p.held != nil {
		cause = p.gapIn(lines)
		opening = p.explain(cause)
		f.Cause = &results.Cause{On: cause.on, Then: abbreviate(cause.then.Shape)}
		if cause.first != nil {
			f.Cause.First = abbreviate(cause.first.Shape)
		}
	} else {
		f.Title = fmt.Sprintf("when %s follows %s", p.called(1), p.called(0))
	}
	f.Evidence = display.Join(" ", opening, found.Evidence)
	f.Sides, f.Statements = p.timeline(lines, cause)
	return f
}

// called is a side's name within a sentence.
func (p *play) called(side int) string {
	name := p.sides[side]
	switch {
	case p.crashes:
		return name
	case name == p.actions[side].name:
		return fmt.Sprintf("%q", name)
	}
	return "the " + name
}

// addEndings sets the race beside the serial orders.
func (p *play) addEndings(f *results.Finding) {
	closest := p.lens.differences(p.ending, p.closest[0].ending)
	fields := closest
	for _, run := range p.closest[1:] {
		if len(closest) < 3 { // a few more show why the other order does not fit either
			others := p.lens.differences(p.ending, run.ending)
			fields = slices.Concat(fields, others[:min(len(others), 3)])
		}
	}
	fields = slices.Compact(slices.SortedFunc(slices.Values(fields), compareFields))
	f.Differences = namesOf(fields)
	for _, run := range slices.Concat([]*play{p}, p.closest) {
		names := map[string]string{
			"":   "this race",
			"01": p.sides[0] + ", then " + p.sides[1],
			"10": p.sides[1] + ", then " + p.sides[0],
		}
		ending := results.Ending{Name: cmp.Or(names[run.order.blocks()], "the closest order")}
		view := p.lens.view(run.ending)
		for _, field := range fields {
			ending.Values = append(ending.Values, p.words(field, view[field]))
		}
		f.Endings = append(f.Endings, ending)
	}
	view, other := p.lens.view(p.ending), p.lens.view(p.closest[0].ending)
	for _, field := range closest {
		entry := field.table
		switch slices.Concat(view[field], other[field])[0].server {
		case "": // nothing accepts another answer
			f.Ignore = nil
			return
		case protocol.HTTP:
			entry, _, _ = strings.Cut(entry, " /")
		case strategies.Redis:
			entry = strings.ReplaceAll(entry, "?", "*")
		default:
			column, _, _ := strings.Cut(field.column, ".")
			entry = display.Join(".", entry, column)
		}
		f.Ignore = slices.Compact(append(f.Ignore, entry))
	}
}

// words says what a field ended as.
func (p *play) words(f field, values []value) string {
	times := map[string]int{}
	for _, v := range values {
		times[v.shown]++
	}
	var parts []string
	for _, text := range slices.Sorted(maps.Keys(times)) {
		switch {
		case values[0].server == "":
			return text
		case f.column == "":
			text = display.Count(times[text], text)
		case !p.ownsServers:
			return display.Count(len(values), "changed value")
		case times[text] > 1:
			text = fmt.Sprintf("%s (%d times)", p.shown(f.column, text), times[text])
		default:
			text = p.shown(f.column, text)
		}
		parts = append(parts, text)
	}
	if f.column == "" {
		return cmp.Or(display.List(parts, 3), "none")
	}
	return cmp.Or(display.List(parts, 3), "unchanged")
}

// shown masks a value from a database if it is a known secret, or its column is named like one.
func (c *Check) shown(column, text string) string {
	probe := column + "=x"
	if secret.HideNamed(probe) != probe {
		return secret.Mask
	}
	return display.Clip(secret.HideNamed(c.Private(text)), display.MaxName)
}
