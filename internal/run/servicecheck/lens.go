package servicecheck

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/lockbench/lockbench/internal/conn/protocol"
	"github.com/lockbench/lockbench/internal/servers/state"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/workload/httpshop"
)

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
	// volatile has the fields that differed between two runs of the same requests. Those that are
	// arbitrary hold numbers that count nothing, such as a sequence's.
	volatile, arbitrary map[field]bool
	times               times
	// words counts the runs in whose keys each word stood. One that stood in a single run may be random.
	words map[string]int
	// tokens does the same for whole values that look random.
	tokens map[string]int
	// seen has all that an entry of ignore could match.
	seen map[string]bool
	// restless changed while nobody was buying. That is left out, unless an action writes to it too.
	restless []state.Change
	written  map[string]bool
}

func newLens(ignored []httpshop.Ignored) *lens {
	l := &lens{
		volatile:  map[field]bool{},
		arbitrary: map[field]bool{},
		times:     newTimes(),
		words:     map[string]int{},
		tokens:    map[string]int{},
		seen:      map[string]bool{},
		written:   map[string]bool{},
	}
	for _, entry := range ignored {
		glob := strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(entry.Pattern))
		l.ignore = append(l.ignore, regexp.MustCompile("(?is)^"+glob+"$"))
	}
	return l
}

var (
	letters = regexp.MustCompile(`[A-Za-z]+`)
	// token is too long to come twice by chance. A number is none, since a clock can give one twice.
	token = regexp.MustCompile(`[\w-]{16,}`)
)

// see takes note of a run's changes.
func (l *lens) see(changes []state.Change) {
	var text strings.Builder
	for _, c := range changes {
		l.seen[c.Table] = true
		fmt.Fprintln(&text, c.Table, c.Before, c.After)
	}
	for _, word := range withoutRepeats(letters.FindAllString(text.String(), -1)) {
		l.words[word]++
	}
	for _, word := range withoutRepeats(token.FindAllString(text.String(), -1)) {
		if letters.MatchString(word) {
			l.tokens[word]++
		}
	}
}

func withoutRepeats(words []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(words, func(word string) bool {
		repeated := seen[word]
		seen[word] = true
		return repeated
	})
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

var postgresArray = regexp.MustCompile(`(?s)^\{.+\}$`)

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
		} else if c.Server == strategies.Postgres && postgresArray.MatchString(text) {
			elements, _ := json.Marshal(strings.Split(text[1:len(text)-1], ","))
			value = gjson.ParseBytes(elements)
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
			was := l.times.round(field{table, column}, before[column])
			is := l.times.round(field{table, column}, after[column])
			gone, came := without(was, is), without(is, was)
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
