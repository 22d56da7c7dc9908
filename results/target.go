package results

import "math"

// What a sale can run out of, as Target.Limit and Ceiling.Limit name it.
const (
	LimitLock    = "lock"
	LimitRow     = "row"
	LimitPool    = "pool"
	LimitThreads = "threads"
	LimitServer  = "server"
	LimitCPU     = "cpu"
	// LimitMachine means that other programs kept this machine too busy to tell.
	LimitMachine = "machine"
)

// A Target is the answer of capacity --target: what it takes to serve Rate buyers a second.
type Target struct {
	// Rate is the target, in buyers a second.
	Rate float64 `json:"rate"`
	// Reachable is false where no number of instances is enough.
	Reachable bool `json:"reachable"`
	// Procs is the fewest instances that meet the requirements, and zero if none do.
	Procs int `json:"procs"`
	// Segments is the result's own number, or how many it would take where a lock is the limit.
	Segments int `json:"segments"`
	// Limit is what one instance fewer would run out of, or what no number of instances
	// lifts. Where nothing ran out, it is as Capacity.LimitedBy.
	Limit string `json:"limit"`
	// Measured is false where this machine could not make the load, and the answer is predicted.
	Measured bool `json:"measured"`
	// Ceilings follow from the service times that were measured.
	Ceilings Ceilings `json:"ceilings"`
	// Assumptions are sentences on whatever was predicted and not measured.
	Assumptions []string `json:"assumptions,omitempty"`
}

// A Ceiling is the most purchases a second that one resource allows.
type Ceiling struct {
	// Limit names the resource: "lock", "row", "pool", "threads", "server" or "cpu".
	Limit string `json:"limit"`
	// PerSec is the most that it allows.
	PerSec float64 `json:"per_sec"`
	// PerInstance means that each instance brings as much again. Otherwise all share it.
	PerInstance bool `json:"per_instance"`
}

// Ceilings are those of one design under one setting.
type Ceilings []Ceiling

// Lowest is the lowest of the ceilings that each instance has, or else of those that all
// share. If there is none, it is infinite and names no limit.
func (c Ceilings) Lowest(perInstance bool) Ceiling {
	lowest := Ceiling{PerSec: math.Inf(1), PerInstance: perInstance}
	for _, ceiling := range c {
		if ceiling.PerInstance == perInstance && ceiling.PerSec < lowest.PerSec {
			lowest = ceiling
		}
	}
	return lowest
}

// With predicts the most that so many instances can serve together, and what stops them there.
func (c Ceilings) With(instances int) Ceiling {
	own, shared := c.Lowest(true), c.Lowest(false)
	own.PerSec *= float64(instances)
	if own.PerSec < shared.PerSec {
		return Ceiling{Limit: own.Limit, PerSec: own.PerSec}
	}
	return shared
}
