package tally

import "time"

// Counts are the balance of a service that was watched until its counts were final.
type Counts struct {
	Balance
	// Doubt is empty if they are final. Otherwise it says why not, and only an
	// Irreparable fault is certain.
	Doubt string
	// Watched is how long that took, and LongestPause the longest time for which the
	// counts stood still and then changed again.
	Watched, LongestPause time.Duration
	// Broken names the invariants that returned a row at the last reading.
	Broken string
	// Pending is what --count-pending printed last.
	Pending int64
	// LastChange is on the monotonic clock, and zero if the first reading stood.
	LastChange int64
}
