package results

// A Statement is one line of a finding about a service: a request that the service sent to a
// server, without its values, or a remark such as the buyer's answer.
type Statement struct {
	// Side counts from 1 into the finding's sides.
	Side int `json:"side"`
	// Server is empty for a remark.
	Server string `json:"server,omitempty"`
	// Text is the request without its values, or the remark.
	Text string `json:"text"`
	// Times is set when it was sent several times in a row.
	Times int `json:"times,omitempty"`
	// Mark says what lockbench did to this request, such as holding it back.
	Mark string `json:"mark,omitempty"`
	// Folded means that it plays no part in the finding.
	Folded bool `json:"folded,omitempty"`
}
