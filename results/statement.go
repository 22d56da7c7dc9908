package results

// A Statement is one line of a finding about a service: a request that the service sent to a
// server, without its values, or a remark such as the buyer's answer.
type Statement struct {
	// Side is 1 for the first buyer, and 2 for the second.
	Side int `json:"side"`
	// Server is empty for a remark.
	Server string `json:"server,omitempty"`
	Text   string `json:"text"`
	// Times is set when it was sent several times in a row.
	Times int `json:"times,omitempty"`
	// Mark says what lockbench did to this request.
	Mark string `json:"mark,omitempty"`
}
