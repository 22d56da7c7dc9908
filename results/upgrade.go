package results

import (
	"slices"
	"strings"
)

// inapplicableSkips are the reasons with which lockbench skipped a fault that had
// nothing to strike, before it saved Result.Inapplicable.
var inapplicableSkips = []string{
	"there is no lock to strike",
	"this lock has no server",
	"lockbench cannot reach inside a service",
	"with no replica to promote",
}

// fillIn gives a result that was saved without Procs and the fields added with it
// the values that it ran with.
func (r *Result) fillIn(s Settings) {
	if r.Procs != 0 {
		return
	}
	r.Procs, r.Items, r.Segments, r.Pool, r.AddRTTMs = s.Procs, s.Items, 1, s.Pool, s.AddRTTMs
	if r.Fault == "" && s.Search != "clients" {
		r.Procs = min(r.Procs, r.Clients)
	}
	r.Fenced = r.Fenced || r.Strategy == "fenced" || r.Strategy == "handoff"
	r.Inapplicable = r.Inapplicable || slices.ContainsFunc(inapplicableSkips, func(reason string) bool { return strings.Contains(r.Skipped, reason) })
}
