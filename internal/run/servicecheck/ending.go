package servicecheck

import (
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/lockbench/lockbench/internal/conn/protocol"
	"github.com/lockbench/lockbench/internal/run/service"
	"github.com/lockbench/lockbench/internal/servers/state"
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
