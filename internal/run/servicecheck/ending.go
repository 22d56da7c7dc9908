package servicecheck

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/lockbench/lockbench/internal/conn/protocol"
	"github.com/lockbench/lockbench/internal/run/service"
	"github.com/lockbench/lockbench/internal/servers/state"
	"github.com/lockbench/lockbench/strategies"
)

// An ending is the rows and keys that changed, the calls to stubs, and the kinds of the replies.
type ending struct {
	changes []state.Change
	answers []answer
	// at is a reading of the clock.
	at int64
}

type answer struct {
	side     string
	accepted []exchange
	// words are for a finding.
	words string
}

// changes has what changed since the sale was saved. A call to a stub is a new row of its own table.
func (s *sale) changes() ([]state.Change, error) {
	all, err := s.saved.Changes(s.ctx)
	all = pairUp(all)
	made := slices.Clone(s.earlierCalls)
	for _, call := range s.site.TakeCalls() {
		same := func(old service.Call) bool { return old.Key == call.Key && old.Entry == call.Entry }
		if !slices.ContainsFunc(made, same) {
			made = append(made, call)
			table := call.Stub + " " + call.Entry
			all = append(all, state.Change{Server: protocol.HTTP, Table: table, After: valuesOf(call)})
		}
	}
	s.lens.see(all)
	return all, err
}

func valuesOf(call service.Call) map[string]string {
	path, form, _ := strings.Cut(call.URL, "?")
	values := map[string]string{"path": path}
	if gjson.Valid(call.Body) {
		values["body"] = call.Body
	} else {
		form += "&" + call.Body
	}
	fields, _ := url.ParseQuery(form) // what can be read is compared
	for name, given := range fields {
		values[name] = strings.Join(given, ",")
	}
	return values
}

// pairUp finds the updates in tables with no primary key, each of which is a row that went and one that came.
func pairUp(changes []state.Change) []state.Change {
	for i := range changes {
		gone := &changes[i]
		if gone.After != nil || gone.Before == nil || gone.Key != nil {
			continue
		}
		best, mostAlike := gone, -1
		for j, came := range changes {
			if came.Table != gone.Table || came.Before != nil || came.After == nil {
				continue
			}
			alike := 0
			for column, value := range came.After {
				if gone.Before[column] == value {
					alike++
				}
			}
			if alike > mostAlike {
				best, mostAlike = &changes[j], alike
			}
		}
		gone.After = best.After
		best.After = nil
	}
	return slices.DeleteFunc(changes, func(c state.Change) bool { return c.Before == nil && c.After == nil })
}

// A field is a column, a part of a JSON value or of a key's content, or with no column the table's rows.
type field struct{ table, column string }

func (f field) String() string { return strings.TrimSuffix(f.table+"."+f.column, ".") }

func compareFields(a, b field) int { return strings.Compare(a.String(), b.String()) }

func namesOf(fields []field) (names []string) {
	for _, f := range fields {
		names = append(names, f.String())
	}
	return names
}

// rowColumn stands for which of a table's rows changed.
const rowColumn = "(which)"

// A cell is one field of one row or key that changed.
type cell struct {
	field
	server strategies.Server
	// row tells a row that was there before from the others. New ones are compared column by column,
	// because a race may hand out their ids in any order.
	row           string
	before, after []string
}

// A lens shows endings without what differs from run to run anyway.
type lens struct {
	ignore []*regexp.Regexp
	// volatile has the fields that differed between two runs of the same requests, and the times.
	volatile map[field]bool
	// words counts the runs in whose keys each word stood. One that stood in a single run may be random.
	words map[string]int
	// seen has all that an entry of ignore could match.
	seen map[string]bool
	// restless changed while nobody was buying. That is left out, unless an action writes to it too.
	restless []state.Change
	written  map[string]bool
}

var letters = regexp.MustCompile(`[A-Za-z]+`)

// see takes note of a run's changes.
func (l *lens) see(changes []state.Change) {
	words := map[string]bool{}
	for _, c := range changes {
		l.seen[c.Table] = true
		for _, word := range letters.FindAllString(fmt.Sprintln(c.Table, c.Before, c.After), -1) {
			words[word] = true
		}
	}
	for word := range words {
		l.words[word]++
	}
}

// contested takes note of a request that an action sent.
func (l *lens) contested(r *request) {
	for _, key := range r.Keys {
		l.seen[key] = true
		l.written[key] = true
	}
	for _, name := range r.subjects {
		l.written[name] = l.written[name] || r.writes(name)
		l.seen[name] = true
	}
}

func (l *lens) isContested(name string) bool { return l.seen[name] }

func (l *lens) pattern(key string) string {
	return protocol.OfKey(key).Keeping(func(word string) bool { return l.words[word] > 1 }).Object
}

func (l *lens) tableOf(c state.Change) string {
	if c.Server == strategies.Redis {
		return l.pattern(c.Table)
	}
	return c.Table
}

func (l *lens) ignores(name string) bool {
	return slices.ContainsFunc(l.ignore, func(entry *regexp.Regexp) bool { return entry.MatchString(name) })
}

// flatten lists a row's values by their fields. What is taken out of a name, such as a set's member, is a value too.
func (l *lens) flatten(c state.Change, row map[string]string) map[string][]string {
	values := map[string][]string{}
	var add func(path, name string, value gjson.Result, fixed bool)
	add = func(path, name string, value gjson.Result, fixed bool) {
		part := name
		if !fixed {
			part = l.pattern(name)
		}
		path = strings.Trim(path+"."+part, ".")
		if part != name {
			values[path+" (name)"] = append(values[path+" (name)"], name)
		}
		if !value.IsObject() && !value.IsArray() {
			values[path] = append(values[path], value.String())
			return
		}
		for key, inner := range value.ForEach {
			add(path, key.Str, inner, false)
		}
	}
	for name, text := range row {
		value := gjson.Result{Type: gjson.String, Str: text}
		if strings.IndexAny(text, "{[") == 0 && gjson.Valid(text) {
			value = gjson.Parse(text)
		}
		if !l.ignores(c.Table + "." + name) {
			add("", name, value, c.Server == strategies.MySQL || c.Server == strategies.Postgres)
		}
	}
	return values
}

func (l *lens) cells(e ending) (all []cell) {
	for _, c := range e.changes {
		table := l.tableOf(c)
		stub, _, _ := strings.Cut(c.Table, " /")
		restless := slices.ContainsFunc(l.restless, func(idle state.Change) bool { return l.tableOf(idle) == table })
		if l.ignores(c.Table) || l.ignores(stub) || restless && !l.written[c.Table] && !l.written[bareName(c.Table)] {
			continue
		}
		row, noun := rowOf(c)
		add := func(column string, before, after []string) {
			all = append(all, cell{field{table, column}, c.Server, row, before, after})
		}
		switch {
		case c.After == nil:
			add("", nil, []string{"deleted " + noun})
			continue
		case c.Before == nil:
			add("", nil, []string{noun})
		}
		if c.Before == nil && c.Server == strategies.Redis && table != c.Table {
			add("(key)", nil, []string{c.Table})
		}
		before, after := l.flatten(c, c.Before), l.flatten(c, c.After)
		columns := maps.Clone(before)
		maps.Copy(columns, after)
		for column := range columns {
			gone, came := without(before[column], after[column]), without(after[column], before[column])
			if gone != nil || came != nil {
				add(column, gone, came)
			}
		}
	}
	return all
}

func rowOf(c state.Change) (row, noun string) {
	noun = cmp.Or(map[strategies.Server]string{strategies.Redis: "key", protocol.HTTP: "call"}[c.Server], "row")
	switch {
	case c.Before == nil && c.Server != protocol.HTTP:
		return "", "new " + noun
	case c.Before == nil:
		return "", noun
	case c.Server == strategies.Redis:
		return c.Table, noun
	case c.Key == nil:
		return fmt.Sprint(c.Before), noun
	}
	for _, column := range c.Key {
		row += c.Before[column] + " "
	}
	return row, noun
}

// without takes one list's values out of another, each once.
func without(all, some []string) (rest []string) {
	some = slices.Clone(some)
	for _, value := range all {
		if i := slices.Index(some, value); i >= 0 {
			some = slices.Delete(some, i, i+1)
		} else {
			rest = append(rest, value)
		}
	}
	return rest
}

// A value has what is compared, and what a finding shows.
type value struct {
	compared, shown string
	server          strategies.Server
}

// smallNumber is a count or an amount, and no time.
var smallNumber = regexp.MustCompile(`^-?\d{1,8}(\.\d+)?$`)

// view gives the values of each field. A number that moved is compared by how far, and is never volatile.
// Any other volatile value only counts as there, or as shared where it is the id of a new row.
func (l *lens) view(e ending) map[field][]value {
	ids, uses := map[string]bool{}, map[string]int{}
	for _, c := range e.changes {
		if c.Before == nil && len(c.Key) == 1 {
			ids[c.After[c.Key[0]]] = true
		}
	}
	cells := l.cells(e)
	for _, c := range cells {
		uses[fmt.Sprint(c.field, c.after)]++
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
		if smallNumber.MatchString(before) && smallNumber.MatchString(after) && !ids[after] {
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
		gone, came := l.mask(c.field, c.before), l.mask(c.field, c.after)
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

func (l *lens) mask(f field, values []string) (masked []string) {
	for _, text := range values {
		if l.volatile[f] && text != "NULL" && text != "" {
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
	return l.differences(a, b)
}

func (l *lens) raw(e ending) map[field][]string {
	values := map[field][]string{}
	for _, c := range l.cells(e) {
		values[c.field] = append(values[c.field], c.after...)
		rows := field{c.table, rowColumn}
		if !slices.Contains(values[rows], c.row) {
			values[rows] = append(values[rows], c.row)
		}
	}
	return values
}
