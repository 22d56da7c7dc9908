package state

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A shape is what a dialect's catalog says of a table or a view.
type shape struct {
	// Root is the name under which its changes are reported. Quoted and Schema are fit for a statement.
	ID, Name, Root, Quoted, Schema string
	Columns                        []column
	// Only goes before the name to leave out the tables that inherit from it.
	Only string
	// Locator is the expression for a row's key: a literal that finds the row again in "Match IN (...)".
	Locator, Match string
	// Version changes when rows may have changed unseen by triggers.
	Version string
	// Children are the tables that MySQL's foreign keys cascade to, which fires no triggers. Moved is the condition
	// that an update cascades.
	Children []string
	Moved    string
	// Triggers are those of the user's that fire even on a replica of PostgreSQL.
	// TriggerList is the query for their names in MySQL.
	Triggers    []trigger
	TriggerList string
	// A table is Stored if it has rows of its own, and Watchable if its triggers roll back with its rows.
	Present, Plain, Stored, Watchable, Watched bool
}

type column struct {
	// Read gives the value as text. Write turns it back, with ? for the quoted text; it is empty if generated.
	Name, Quoted, Read, Write string
	Key, Time                 bool
}

// A table mirrors its rows as their values, joined by the separator. Only identical rows share a key.
type table struct {
	shape
	mirror
	// fresh means that the log has everything that the mirror lacks.
	fresh bool
}

func (t *table) identity() string { return fmt.Sprint(t.Quoted, t.Columns) }

func (t *table) fill(template string) string {
	of := func(row string) string { return strings.ReplaceAll(t.Locator, "/*row*/", row) }
	return strings.NewReplacer("{id}", t.ID, "{table}", t.Quoted, "{schema}", t.Schema, "{moved}", t.Moved,
		"{old}", of("OLD."), "{new}", of("NEW.")).Replace(template)
}

func (t *table) names(wanted func(column) bool) (names []string) {
	for _, c := range t.Columns {
		if wanted(c) {
			names = append(names, c.Name)
		}
	}
	return names
}

func (t *table) where(keys []string) string {
	return " WHERE " + t.Match + " IN (" + strings.Join(keys, ",") + ")"
}

func (t *table) query() string {
	query := "SELECT " + t.Locator
	for _, c := range t.Columns {
		query += "," + c.Read
	}
	return query + " FROM " + t.Only + t.Quoted
}

// net counts each row that came as 1, and each that went as -1. A row that only got another key cancels out.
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
	return counts
}

func (t *table) changes(server source, saved contents) (changes []Change) {
	key := t.names(func(c column) bool { return c.Key })
	counts := net(t.since(saved))
	places := map[string]int{} // of each primary key's change
	for _, row := range slices.Sorted(maps.Keys(counts)) {
		values, id := map[string]string{}, ""
		for i, value := range strings.Split(row, separator) {
			values[t.Columns[i].Name] = shown(value)
			if t.Columns[i].Key {
				id += value + separator
			}
		}
		for range max(counts[row], -counts[row]) {
			if _, paired := places[id]; !paired || key == nil {
				places[id] = len(changes)
				changes = append(changes, Change{Server: server.Kind, Table: t.Root, Key: key})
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

func shown(value string) string { return strings.Replace(value, null, "NULL", 1) }

var escaped = strings.NewReplacer(`'`, `''`, `\`, `\\`)

// undo deletes the rows that came since a save, and inserts those that went.
func (t *table) undo(s *session, insert string, saved contents) {
	differences := t.since(saved)
	counts := net(differences)
	var keys []string
	var doomed int64
	for _, d := range differences {
		if d.after != nil && counts[d.after[0]] > 0 {
			keys = append(keys, d.key)
			counts[d.after[0]] -= len(d.after)
			doomed += int64(len(d.after))
		}
	}
	for batch := range slices.Chunk(keys, batchSize) {
		doomed -= s.exec("DELETE FROM " + t.Only + t.Quoted + t.where(batch))
	}
	if doomed != 0 {
		s.fail(fmt.Errorf("the rows of %s keep changing", t.Name))
	}

	var names, tuples []string
	size := 0
	flush := func() {
		s.exec(fmt.Sprintf(insert, t.Quoted, strings.Join(names, ","), strings.Join(tuples, "),(")))
		tuples, size = nil, 0
	}
	for _, row := range slices.Sorted(maps.Keys(counts)) {
		names = nil
		var literals []string
		for i, value := range strings.Split(row, separator) {
			c := t.Columns[i]
			literal := strings.Replace(c.Write, "?", "'"+escaped.Replace(value)+"'", 1)
			if value == null {
				literal = "NULL"
			}
			if c.Write != "" {
				names = append(names, c.Quoted)
				literals = append(literals, literal)
			}
		}
		for range -counts[row] {
			tuples = append(tuples, strings.Join(literals, ","))
			size += len(row)
			if size > 1<<16 { // far below max_allowed_packet
				flush()
			}
		}
	}
	if tuples != nil {
		flush()
	}
}
