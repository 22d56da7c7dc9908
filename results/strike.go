package results

// A Strike is one fault of --during, as it landed. Times count from the start of
// the measured window.
type Strike struct {
	// Kind is as --during takes it.
	Kind string `json:"kind"`
	// AtMs is when it landed.
	AtMs float64 `json:"at_ms"`
	// ForMs is how long it lasted.
	ForMs float64 `json:"for_ms"`
	// NoSalesMs is the longest time without a sale that followed.
	NoSalesMs float64 `json:"no_sales_ms"`
	// RecoveredMs is the time from the strike until nine in ten buyers were answered again, and null if they never
	// were.
	RecoveredMs *float64 `json:"recovered_ms"`
	// WhyNotRecovered then gives the reason.
	WhyNotRecovered string `json:"why_not_recovered,omitempty"`
	// Text says what was struck.
	Text string `json:"text,omitempty"`
	// Server is the product's name, where a server or the way to it was struck.
	Server string `json:"server,omitempty"`
}

// A Slice is a short stretch of a sale under strikes or with impatient buyers. A trial has at most a few
// hundred, all of one length.
type Slice struct {
	// StartMs counts from the start of the measured window.
	StartMs float64 `json:"start_ms"`
	// LengthMs is its length.
	LengthMs float64 `json:"length_ms"`
	// Sales counts the sales in it.
	Sales int64 `json:"sales"`
	// Offered counts the attempts that were due in it, retries included.
	Offered int64 `json:"offered,omitempty"`
	// Served counts the answers that reached a buyer who was still waiting.
	Served int64 `json:"served,omitempty"`
	// Errors counts the attempts that failed, gave up or got no clear answer in time.
	Errors int64 `json:"errors"`
	// P99Ms is of the attempts answered in it, and zero if there were none.
	P99Ms float64 `json:"p99_ms"`
}

// Shrunk is the shortest schedule that showed the failure of a random one.
type Shrunk struct {
	// During is the schedule, as --during takes it.
	During string `json:"during"`
	// Verdict is that of the failure.
	Verdict Verdict `json:"verdict"`
	// Showed is how many of its Reruns ended with that verdict.
	Showed int `json:"showed"`
	// Reruns is how often it was run.
	Reruns int `json:"reruns"`
}
