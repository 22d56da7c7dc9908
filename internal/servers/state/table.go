package state

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// A shape is what a dialect's catalog says of a table or a view.
type shape struct {
	Table
	// Root is the name under which its changes are reported.
	ID, Root string
	// Values are the columns that are not generated, and Key those of the primary key.
	Values, Key []string
	// Parts has pairs of a {name} and its SQL. {own} is the table without its heirs, {row} gives a row's values as a
	// list of literals, and {key} gives its key. Keys joined by Or follow {match}, to find their rows again.
	Parts []string
	Or    string
	// Version changes when rows may have changed unseen by triggers.
	Version  string
	Cascades []cascade
	// Triggers are those of the user's that fire even on a replica of PostgreSQL.
	Triggers []trigger
	// A table is Stored if it has rows of its own, and Watchable if its triggers roll back with its rows.
	Stored, Watchable, Watched bool
}

// A table mirrors its rows as lists of literals. Only identical rows share a key.
type table struct {
	shape
	mirror
	database *database
	touched  bool
	indexes  map[string]contents
}

func (t *table) isPresent() bool { return t.database.present[t.ID] == t }

func (t *table) fill(template string) string {
	return strings.NewReplacer(t.Parts...).Replace(template)
}

func (t *table) conditions(keys []string) (all []string) {
	for batch := range slices.Chunk(distinct(slices.Clone(keys)), batchSize) {
		all = append(all, t.fill(" WHERE {match} (")+strings.Join(batch, t.Or)+")")
	}
	return all
}

var (
	literal   = regexp.MustCompile(`(?s)[Ex]?'((?:[^'\\]|\\.|'')*)'|([^,]+)`)
	unescaped = strings.NewReplacer(`''`, `'`, `\'`, `'`, `\\`, `\`, `\0`, "\x00", `\Z`, "\x1a")
)

func (t *table) parse(row string) map[string]string {
	values := map[string]string{}
	for i, match := range literal.FindAllStringSubmatch(row, len(t.Values)) {
		values[t.Values[i]] = unescaped.Replace(match[1] + match[2])
	}
	return values
}

// net counts each row that came as 1, and each that went as -1. A row that only got another key is left out.
func net(differences []difference) map[string]int {
	counts := map[string]int{}
	for _, d := range differences {
		for _, row := range d.before {
			counts[row]--
		}
		for _, row := range d.after {
			counts[row]++
		}
	}
	maps.DeleteFunc(counts, func(_ string, count int) bool { return count == 0 })
	return counts
}

func (t *table) changes(differences []difference) (changes []Change) {
	counts := net(differences)
	places := map[string]int{} // of each primary key's change
	for _, row := range slices.Sorted(maps.Keys(counts)) {
		values := t.parse(row)
		id := ""
		for _, name := range t.Key {
			id += values[name] + "\x00"
		}
		for range max(counts[row], -counts[row]) {
			if _, paired := places[id]; !paired || id == "" {
				places[id] = len(changes)
				changes = append(changes, Change{Server: t.Server, Table: t.Root, Key: t.Key})
			}
			if counts[row] < 0 {
				changes[places[id]].Before = values
			} else {
				changes[places[id]].After = values
			}
		}
	}
	return changes
}

// undo deletes the rows that came, and inserts those that went.
func (t *table) undo(s *session, differences []difference) {
	counts := net(differences)
	var keys, rows []string
	doomed := 0
	for _, d := range differences {
		if d.after != nil && counts[d.after[0]] > 0 {
			keys = append(keys, d.key)
			counts[d.after[0]] -= len(d.after)
			doomed += len(d.after)
		}
	}
	for _, where := range t.conditions(keys) {
		doomed -= int(s.exec(t.fill("DELETE FROM {own}") + where))
	}
	if doomed != 0 || !t.isPresent() {
		s.fail(fmt.Errorf("the table %s was altered or dropped, or keeps changing", t.Name))
	}
	for _, row := range slices.Sorted(maps.Keys(counts)) {
		rows = append(rows, slices.Repeat([]string{row}, -counts[row])...)
	}
	for batch := range slices.Chunk(rows, batchSize) {
		s.exec(t.fill(t.database.insert) + " (" + strings.Join(batch, "),(") + ")")
	}
}

// A cascade is a foreign key by which MySQL deletes or changes a child's rows without firing its triggers.
// Of several columns it has the last.
type cascade struct{ Child, Column, Referenced string }

// cascade adds to written the rows that may have gone with these deleted ones. It finds them in the mirrors, because
// a trigger that looked for them would take locks.
func (t *table) cascade(deleted []string, written map[*table][]string, seen map[string]bool) {
	for _, c := range t.Cascades {
		child := t.database.present[c.Child]
		if len(deleted) == 0 || child == nil {
			continue
		}
		if child.Key == nil { // a row that is set to NULL gets another key
			child.fresh = false
		}
		// Rows that have changed may refer to anything.
		suspects := slices.AppendSeq(slices.Clone(written[child]), maps.Keys(child.drift))
		for _, key := range deleted {
			for _, row := range slices.Concat(t.origin[key], t.drift[key]) {
				suspects = append(suspects, child.index(c.Column)[t.folded(row, c.Referenced)]...)
			}
		}
		suspects = slices.DeleteFunc(suspects, func(key string) bool {
			was := seen[child.ID+key]
			seen[child.ID+key] = true
			return was
		})
		written[child] = append(written[child], suspects...)
		child.cascade(suspects, written, seen)
	}
}

// folded is a row's value, as a collation would compare it.
func (t *table) folded(row, column string) string {
	return strings.ToLower(strings.TrimSpace(t.parse(row)[column]))
}

// index has the origin's keys by their value in a column.
func (t *table) index(column string) contents {
	if t.indexes[column] == nil {
		index := contents{}
		for key, rows := range t.origin {
			value := t.folded(rows[0], column)
			index[value] = append(index[value], key)
		}
		t.indexes[column] = index
	}
	return t.indexes[column]
}
