package results

import "regexp"

// Earlier releases said only in words why they skipped a fault, or marked as inapplicable
// one that they could not carry out. Nothing else may decide by a message's text.
var (
	hadNothingToStrike = regexp.MustCompile(`there is no lock to strike|this lock has no server`)
	couldNotStrike     = regexp.MustCompile(
		`lockbench has no failover of|with no replica to promote|cannot reach inside a service`)
)

// upgrade gives a result that an earlier release saved the fields that were added since.
func (r *Result) upgrade(run *Run) {
	r.Service = r.Service || r.Strategy == "http" && r.PipeMs == 0
	r.Inapplicable = r.Inapplicable && !couldNotStrike.MatchString(r.Skipped)
	s := run.Settings
	if r.Procs != 0 || run.Command == CommandCheck || s.Target > 0 {
		return
	}
	r.Procs = s.Procs
	if r.Fault == "" && s.Search != "clients" {
		r.Procs = min(r.Procs, r.Clients)
	}
	r.Items = s.Items
	r.Segments = 1
	r.Pool = s.Pool
	r.AddRTTMs = s.AddRTTMs
	r.Fenced = r.Fenced || !r.Service && (r.Strategy == "fenced" || r.Strategy == "handoff")
	r.Inapplicable = r.Inapplicable || hadNothingToStrike.MatchString(r.Skipped)
}
