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
	// Name is as --promise takes it.
	Name string `json:"name"`
	// Status is what check found.
	Status Status `json:"status"`
	// Experiments is how many put this promise to the test.
	Experiments int `json:"experiments"`
	// Reason says why the status is inconclusive or not applicable.
	Reason string `json:"reason,omitempty"`
	// Findings has each way in which it was broken.
	Findings []Finding `json:"findings"`
}

// A Finding is one way in which a promise was broken.
type Finding struct {
	// Experiment is the same from run to run, and --experiment takes it.
	Experiment string `json:"experiment"`
	// Evidence says what went wrong and, for a service, its cause.
	Evidence string `json:"evidence"`
	// Again is the command that repeats it, with secrets replaced.
	Again string `json:"again,omitempty"`
	// Events are its timeline. Each one's buyer is the owner of the lock.
	Events []Event `json:"events,omitempty"`
	// Title completes "serial is BROKEN ...", as in: when "expire" and "pay" overlap.
	Title string `json:"title,omitempty"`
	// Cause is set for a finding about a service that needed a held request.
	Cause *Cause `json:"cause,omitempty"`
	// Sides names the columns of a finding about a service: two operations, and perhaps a background job.
	Sides []string `json:"sides,omitempty"`
	// Statements is what was sent for the sides, in order.
	Statements []Statement `json:"statements,omitempty"`
	// Differences names what ended up as in no serial order, such as "holds.state".
	Differences []string `json:"differences,omitempty"`
	// Endings has the values of the differences after the race, and after each serial order.
	Endings []Ending `json:"endings,omitempty"`
	// Ignore has the entries of a flow's "ignore" that would accept the finding.
	Ignore []string `json:"ignore,omitempty"`
	// Remarks are sentences, such as what the experiments that passed reveal.
	Remarks []string `json:"remarks,omitempty"`
}

// A Cause is the two statements between which another operation must not come.
type Cause struct {
	// On is the table or the key.
	On string `json:"on"`
	// First is the statement before the gap.
	First string `json:"first"`
	// Then is the statement after the gap.
	Then string `json:"then"`
}

// An Ending is how a race ended, or a serial order of its requests.
type Ending struct {
	// Name is "this race", or an order such as "expire, then pay".
	Name string `json:"name"`
	// Values has one value for each of the finding's differences.
	Values []string `json:"values"`
}

// VerdictOf is broken if any promise is, else inconclusive if any is, and else safe.
func VerdictOf(promises []Promise) Verdict { return worstOf(Safe, promises) }
