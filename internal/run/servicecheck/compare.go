package servicecheck

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/lockbench/lockbench/strategies"
)

// A value has what is compared, and what a finding shows.
type value struct {
	compared, shown string
	server          strategies.Server
}

// smallNumber is a count or an amount, and no time.
var smallNumber = regexp.MustCompile(`^-?\d{1,8}(\.\d+)?$`)

// view gives the values of each field. A number that moved is compared by how far, unless it is arbitrary.
// Any other volatile value only counts as there, as shared where it is the id of a new row, or by its copies.
func (l *lens) view(e ending) map[field][]value {
	ids, uses := map[string]bool{}, map[string]int{}
	for _, c := range e.changes {
		if c.Before == nil && len(c.Key) == 1 {
			ids[c.After[c.Key[0]]] = true
		}
	}
	cells := l.cells(e)
	// An older token, such as an instance's name, says nothing of the race.
	copies := map[string][]string{}
	for _, c := range cells {
		uses[fmt.Sprint(c.field, c.after)]++
		for _, text := range c.after {
			if l.tokens[text] == 1 {
				copies[text] = append(copies[text], c.String())
			}
		}
	}
	view := map[field][]value{}
	for _, c := range cells {
		add := func(compared, shown string) {
			if !l.volatile[field{c.table, rowColumn}] {
				compared += " in " + c.row
			}
			view[c.field] = append(view[c.field], value{compared, shown, c.server})
		}
		before, after := strings.Join(c.before, " "), strings.Join(c.after, " ")
		if smallNumber.MatchString(before) && smallNumber.MatchString(after) && !ids[after] && !l.arbitrary[c.field] {
			from, _ := strconv.ParseFloat(before, 64)
			to, _ := strconv.ParseFloat(after, 64)
			add(fmt.Sprintf("%+f", to-from), after)
			continue
		}
		times := uses[fmt.Sprint(c.field, c.after)]
		if ids[after] && l.volatile[c.field] && times > 1 {
			add(fmt.Sprint(times), "a shared id")
			continue
		}
		gone, came := l.mask(c.field, c.before, nil), l.mask(c.field, c.after, copies)
		gone, came = without(gone, came), without(came, gone)
		if len(gone) > len(came) {
			for _, text := range gone {
				came = append(came, text+" removed")
			}
		}
		for _, text := range came {
			add(text, text)
		}
	}
	for _, a := range e.answers {
		kinds := ""
		for _, exchange := range a.accepted {
			kinds += cmp.Or(exchange.Meaning, strconv.Itoa(exchange.Status)) + " "
		}
		view[field{table: "answer to " + a.side}] = []value{{compared: kinds, shown: a.words}}
	}
	return view
}

// mask takes the fields in which each new token stands.
func (l *lens) mask(f field, values []string, copies map[string][]string) (masked []string) {
	for _, text := range values {
		others := only(copies[text], func(name string) bool { return name != f.String() })
		slices.Sort(others)
		switch {
		case !l.volatile[f] || text == "NULL" || text == "":
		case len(others) > 0:
			text = "as " + strings.Join(slices.Compact(others), ", ")
		default:
			text = "a value"
		}
		masked = append(masked, text)
	}
	return masked
}

// differences are sorted. Where a table has other rows, that says it all.
func (l *lens) differences(a, b ending) (all []field) {
	one, other := l.view(a), l.view(b)
	differs := func(f field) bool { return !slices.Equal(compared(one[f]), compared(other[f])) }
	for _, f := range slices.AppendSeq(slices.Collect(maps.Keys(one)), maps.Keys(other)) {
		if differs(f) && (f.column == "" || !differs(field{table: f.table})) && !slices.Contains(all, f) {
			all = append(all, f)
		}
	}
	slices.SortFunc(all, compareFields)
	return all
}

func compared(values []value) (texts []string) {
	for _, v := range values {
		texts = append(texts, v.compared)
	}
	slices.Sort(texts)
	return texts
}

// learn takes two runs of the same requests in the same order. It returns the differences that
// cannot be put down to ids, tokens and times.
func (l *lens) learn(a, b ending) []field {
	one, other := l.raw(a), l.raw(b)
	for _, f := range slices.AppendSeq(slices.Collect(maps.Keys(one)), maps.Keys(other)) {
		if f.column != "" && (without(one[f], other[f]) != nil || without(other[f], one[f]) != nil) {
			l.volatile[f] = true
		}
	}
	// A count that moves differently may be kept in memory. Not so a number that is random from the start.
	for _, f := range l.differences(a, b) {
		l.arbitrary[f] = l.volatile[f.inNewRows()]
	}
	return l.differences(a, b)
}

func (f field) inNewRows() field { return field{f.table, f.column + " (new)"} }

func (l *lens) raw(e ending) map[field][]string {
	values := map[field][]string{}
	for _, c := range l.cells(e) {
		values[c.field] = append(values[c.field], c.after...)
		if c.row == "" && c.column != "" {
			values[c.inNewRows()] = append(values[c.inNewRows()], c.after...)
		}
		rows := field{c.table, rowColumn}
		if !slices.Contains(values[rows], c.row) {
			values[rows] = append(values[rows], c.row)
		}
	}
	return values
}
