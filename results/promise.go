package results

// A Status is what check found of one promise.
type Status string

// The statuses.
const (
	StatusKept          Status = "kept"
	StatusBroken        Status = "broken"
	StatusInconclusive  Status = "inconclusive"
	StatusNotApplicable Status = "not_applicable"
)

// A Promise is something that a correct lock keeps, as check found it.
type Promise struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	// Experiments is how many put this promise to the test.
	Experiments int `json:"experiments"`
	// Reason says why the status is inconclusive or not applicable.
	Reason   string    `json:"reason,omitempty"`
	Findings []Finding `json:"findings"`
}

// A Finding is one way in which a promise was broken.
type Finding struct {
	// Experiment is the same from run to run, and --experiment takes it.
	Experiment string `json:"experiment"`
	Evidence   string `json:"evidence"`
	// Again is the command that repeats it, with secrets replaced.
	Again string `json:"again,omitempty"`
	// Events are its timeline. Their Buyer is the owner.
	Events []Event `json:"events,omitempty"`
	// Sides names the buyers of a finding about a service, and Statements is what was sent for them.
	Sides      []string    `json:"sides,omitempty"`
	Statements []Statement `json:"statements,omitempty"`
}

// VerdictOf is broken if any promise is, else inconclusive if any is, and else safe.
func VerdictOf(promises []Promise) Verdict {
	verdict := Safe
	for _, p := range promises {
		if v := Verdict(p.Status); v.WorseThan(verdict) {
			verdict = v
		}
	}
	return verdict
}
