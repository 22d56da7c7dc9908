package results

// A Culprit is a buyer whose order is wrong. It tells what to search for in the
// service's own logs.
type Culprit struct {
	// Buyer is the value of {buyer}.
	Buyer string `json:"buyer"`
	// Kind is "oversold", "duplicate", "lost_order", "unconfirmed_order", "uncancelled_order" or "leaked".
	Kind string `json:"kind"`
	// Instance, from 1, gave the reply. It is zero where the reply was not kept.
	Instance int `json:"instance"`
	// AtMs is the time of the reply, from the start of the measured window.
	AtMs float64 `json:"at_ms"`
	// Strike is the kind of the strike within 5 s of the reply, if there was one.
	Strike string `json:"strike,omitempty"`
	// Text says all of that in a sentence.
	Text string `json:"text"`
}

// The values of Culprit.Kind.
const (
	CulpritOversold    = "oversold"          // bought after the last unit was gone
	CulpritDuplicate   = "duplicate"         // has more than one order
	CulpritLostOrder   = "lost_order"        // was told sold, and has no order
	CulpritUnconfirmed = "unconfirmed_order" // was refused, and has an order
	CulpritUncancelled = "uncancelled_order" // cancelled, and still has an order
	CulpritLeaked      = "leaked"            // has no order, and may have taken a unit that leaked
)
