package state

import (
	"maps"
	"slices"
)

// contents has what is stored under each key: rows, or the parts of a Redis value. Nil is absence.
type contents = map[string][]string

// A mirror is a table, or a database of Redis. The origin is how it was first read and never changes; the drift has
// the keys that differ now. So a save is a copy of the drift, and costs nothing for what nobody touched.
type mirror struct{ origin, drift contents }

// update takes in a reading of some keys. Those that were not found are gone.
func (m *mirror) update(asked []string, found contents) {
	for _, key := range slices.AppendSeq(slices.Clip(asked), maps.Keys(found)) {
		if slices.Equal(found[key], m.origin[key]) {
			delete(m.drift, key)
		} else {
			m.drift[key] = found[key]
		}
	}
}

// replace takes in a reading of everything.
func (m *mirror) replace(found contents, first bool) {
	m.drift = contents{}
	if first {
		m.origin = found
	} else {
		m.update(slices.Collect(maps.Keys(m.origin)), found)
	}
}

// at returns what a key held when the mirror had this drift. A nil drift is from before the table was there, when
// the origin is empty too.
func (m *mirror) at(drift contents, key string) []string {
	if content, drifted := drift[key]; drifted {
		return content
	}
	return m.origin[key]
}

// A difference is what a key held at a save, and holds now.
type difference struct {
	key           string
	before, after []string
}

func (m *mirror) since(saved contents) (all []difference) {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(saved)), maps.Keys(m.drift))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		d := difference{key, m.at(saved, key), m.at(m.drift, key)}
		if !slices.Equal(d.before, d.after) {
			all = append(all, d)
		}
	}
	return all
}
