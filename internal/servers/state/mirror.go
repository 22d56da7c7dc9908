package state

import (
	"maps"
	"slices"
)

// contents has what is stored under each key: rows, or the parts of a Redis value. Nil is absence.
type contents = map[string][]string

// A mirror is a table, or all of a Redis. The origin is how it was at the first save and never changes; the drift has
// the keys that differ now. So a save is a copy of the drift, and costs nothing for what nobody touched.
type mirror struct {
	origin, drift contents
	// fresh means that the server has reported each key written since the last reading.
	fresh    bool
	describe func([]difference) []Change
}

// update takes in a reading of the written keys, or of everything if the mirror is not fresh.
func (s *State) update(m *mirror, written []string, found contents) {
	if !m.fresh {
		m.drift = contents{}
		if !s.mirrored {
			m.origin = found
			return
		}
		written = slices.Collect(maps.Keys(m.origin))
	}
	for _, key := range slices.AppendSeq(written, maps.Keys(found)) {
		m.drift[key] = found[key]
		if slices.Equal(found[key], m.origin[key]) {
			delete(m.drift, key)
		}
	}
}

// at returns what a key held when the mirror had this drift.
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

func (v *Saved) differences(m *mirror) (all []difference) {
	saved := v.drifts[m]
	for _, key := range distinct(slices.AppendSeq(slices.Collect(maps.Keys(saved)), maps.Keys(m.drift))) {
		d := difference{key, m.at(saved, key), m.at(m.drift, key)}
		if !slices.Equal(d.before, d.after) {
			all = append(all, d)
		}
	}
	return all
}

func distinct(keys []string) []string {
	slices.Sort(keys)
	return slices.Compact(keys)
}
