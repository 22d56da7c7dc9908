// Package results is the saved form of a run. Every report is drawn from it
// alone. The comments of its fields are also the meanings in docs/results.schema.json.
package results

import "time"

// Format is the version of the saved format that this build writes.
const Format = 1

// The commands that make a run.
const (
	CommandRun      = "run"
	CommandFaults   = "faults"
	CommandCapacity = "capacity"
	CommandCheck    = "check"
	CommandPlan     = "plan"
)

// A Run is everything that one command measured.
type Run struct {
	// Format is always 1.
	Format int `json:"format"`
	// Command is one of "run", "faults", "capacity", "check" and "plan".
	Command string `json:"command"`
	// Complete is false if the run was interrupted or could not finish.
	Complete bool `json:"complete"`
	// Started is when the run began.
	Started time.Time `json:"started"`
	// Settings are the flags that were in effect.
	Settings Settings `json:"settings"`
	// Host is the machine that coordinated the run.
	Host Host `json:"host"`
	// Warnings concern the run as a whole.
	Warnings []string `json:"warnings"`
	// Results has one for each strategy under each fault and load.
	Results []Result `json:"results"`
	// Experiments take the place of Results in a plan's run.
	Experiments []Experiment `json:"experiments,omitempty"`
}

// Settings are the flags in effect, with defaults filled in and no secrets. Where
// Procs, Items, Pool or AddRTTMs is swept it has the first value, and each Result its own.
type Settings struct {
	// Strategies are those that were asked for.
	Strategies []string `json:"strategies"`
	// Faults are those that were asked for.
	Faults []string `json:"faults"`
	// Clients has each value of --clients.
	Clients []int `json:"clients"`
	// HoldMs has each value of --hold.
	HoldMs []float64 `json:"hold_ms"`
	// Rates has each value of --rate.
	Rates []float64 `json:"rates"`
	// Arrivals is the value of --arrivals.
	Arrivals string `json:"arrivals"`
	// Procs is the number of worker processes.
	Procs int `json:"procs"`
	// Remote is the number of workers that joined from elsewhere.
	Remote int `json:"remote"`
	// Stock is for each item; zero means that it never runs out, or is not known.
	Stock int64 `json:"stock"`
	// Items is the value of --items.
	Items int `json:"items"`
	// Skew is the value of --skew.
	Skew float64 `json:"skew"`
	// Clicks is the value of --clicks.
	Clicks int `json:"clicks"`
	// TTLMs is the value of --ttl.
	TTLMs float64 `json:"ttl_ms"`
	// WaitMs is the value of --wait.
	WaitMs float64 `json:"wait_ms"`
	// RetryMinMs is the shortest pause of --retry.
	RetryMinMs float64 `json:"retry_min_ms"`
	// RetryMaxMs is the longest pause of --retry.
	RetryMaxMs float64 `json:"retry_max_ms"`
	// Pool is the size of the connection pool, and zero where each server's default applies.
	Pool int `json:"pool"`
	// Pipeline is the value of --pipeline.
	Pipeline bool `json:"pipeline"`
	// RampMs is the value of --ramp.
	RampMs float64 `json:"ramp_ms"`
	// DurationMs is the value of --duration.
	DurationMs float64 `json:"duration_ms"`
	// WarmupMs is the value of --warmup.
	WarmupMs float64 `json:"warmup_ms"`
	// Precheck is the value of --precheck.
	Precheck string `json:"precheck"`
	// AddRTTMs is the value of --add-rtt.
	AddRTTMs float64 `json:"add_rtt_ms"`
	// Store is the value of --store.
	Store string `json:"store"`
	// Repeat is the value of --repeat.
	Repeat int `json:"repeat"`
	// Seed is the value of --seed.
	Seed int64 `json:"seed"`
	// Trace is the value of --trace.
	Trace bool `json:"trace"`
	// Require is the value of --require.
	Require string `json:"require"`
	// Search is "rate" or "clients" under capacity.
	Search string `json:"search"`
	// Target is the rate of capacity --target. Procs and Instances are then zero.
	Target float64 `json:"target,omitempty"`
	// During is the schedule of strikes, or "random".
	During string `json:"during,omitempty"`
	// Surge is how many times as fast buyers arrive in a surge, and zero without one.
	Surge float64 `json:"surge,omitempty"`
	// Readers is the share of the attempts that only read the stock, from 0 to 1.
	Readers float64 `json:"readers,omitempty"`
	// PatienceMs is how long a buyer waits for an answer, and zero for ever.
	PatienceMs float64 `json:"patience_ms,omitempty"`
	// Retries is how often a buyer who got no answer asks again.
	Retries int `json:"retries,omitempty"`
	// AddRTTByServerMs is the value of --add-rtt, where that names servers.
	AddRTTByServerMs map[string]float64 `json:"add_rtt_by_server_ms,omitempty"`
	// Instances is the number of a service's instances that lockbench started.
	Instances int `json:"instances,omitempty"`
	// Cancel is the share of a flow's successful buyers who give their order back, from 0 to 1.
	Cancel float64 `json:"cancel,omitempty"`
	// Again is the command line that repeats the run, quoted for a POSIX shell,
	// with secrets replaced.
	Again string `json:"again"`
}

// Host is the machine and the build that coordinated the run.
type Host struct {
	// Name is the machine's.
	Name string `json:"name"`
	// OS is its operating system.
	OS string `json:"os"`
	// Arch is its processor's architecture.
	Arch string `json:"arch"`
	// CPU is its processor's model.
	CPU string `json:"cpu"`
	// CPUs is the number of its processors.
	CPUs int `json:"cpus"`
	// Go is the version of Go that built lockbench.
	Go string `json:"go"`
	// Lockbench is lockbench's version.
	Lockbench string `json:"lockbench"`
}

// A Result is one strategy under one fault and one load: a row of the table.
type Result struct {
	// Strategy names the lock, the design or the service's variant.
	Strategy string `json:"strategy"`
	// Fault is empty if there was none.
	Fault string `json:"fault"`
	// Clients is the number of buyers.
	Clients int `json:"clients"`
	// HoldMs is the work of one purchase.
	HoldMs float64 `json:"hold_ms"`
	// Rate is in arrivals a second, and zero without --rate.
	Rate float64 `json:"rate"`
	// Procs is the number of worker processes. If a file lacks it and the other settings that can be swept, they are
	// filled in from the run's settings when it is read.
	Procs int `json:"procs"`
	// Items is the number of items on sale.
	Items int `json:"items"`
	// Segments is the number of parts of each item's stock.
	Segments int `json:"segments"`
	// Threads is the most purchases that one process works on at once, and zero without a limit.
	Threads int `json:"threads"`
	// Pool is the size of the connection pool, and zero where each server's default applies.
	Pool int `json:"pool"`
	// AddRTTMs is what was added to each round trip to a server.
	AddRTTMs float64 `json:"add_rtt_ms"`
	// Permits is how many holders a semaphore admits, and zero for other strategies.
	Permits int `json:"permits,omitempty"`
	// Verdict is the worst of the trials', and empty if nothing ran. Under check it is "broken", "inconclusive" or
	// "safe".
	Verdict Verdict `json:"verdict"`
	// Skipped is the reason why there are no trials.
	Skipped string `json:"skipped"`
	// Inapplicable means that the strategy has no part that the fault could strike. Any other skip means "not
	// tested".
	Inapplicable bool `json:"inapplicable,omitempty"`
	// Embedded means that it ran on the embedded Redis, whose timings are not those of a real server.
	Embedded bool `json:"embedded"`
	// Service means that the result is of the user's service. Strategy is then "http", or a variant's name.
	Service bool `json:"service,omitempty"`
	// Polls means that a buyer who finds the lock taken, or the stock changed, pauses and tries again.
	Polls bool `json:"polls,omitempty"`
	// LockFree means that there is no lock on the item, so that buyers do their work in parallel.
	LockFree bool `json:"lock_free"`
	// Fenced means that the store checked the lock's fencing tokens.
	Fenced bool `json:"fenced,omitempty"`
	// LeaseMs is the lease really granted; zero for a lock without one.
	LeaseMs float64 `json:"lease_ms"`
	// PipeMs is the measured round trip to an --exec adapter that does nothing.
	PipeMs float64 `json:"pipe_ms,omitempty"`
	// Servers are those that it used.
	Servers []Server `json:"servers"`
	// Warnings are the trials'. Of several that differ only in their figures, the worst trial's is kept.
	Warnings []string `json:"warnings"`
	// Summary is its row in the table.
	Summary Summary `json:"summary,omitzero"`
	// Capacity is the answer of a search.
	Capacity *Capacity `json:"capacity,omitempty"`
	// Promises take the place of Trials under check.
	Promises []Promise `json:"promises,omitempty"`
	// Experiments is how many check ran on this lock.
	Experiments int `json:"experiments,omitempty"`
	// Shrunk is set when a random schedule of strikes ended unsafe or stuck.
	Shrunk *Shrunk `json:"shrunk,omitempty"`
	// Trials has each sale. Under capacity they are the steps of the search.
	Trials []Trial `json:"trials"`
}

// Where a server came from.
const (
	OriginGuest    = "guest"
	OriginPrivate  = "private"
	OriginEmbedded = "embedded"
)

// A Server is one that a result used.
type Server struct {
	// Role is "lock" or "store".
	Role string `json:"role"`
	// Kind is the name of its flag, such as "redis".
	Kind string `json:"kind"`
	// Product is, say, "Valkey" or "MariaDB".
	Product string `json:"product"`
	// Version is the product's.
	Version string `json:"version"`
	// Origin is "guest" if it is the user's, "private" if lockbench started it, or "embedded".
	Origin string `json:"origin"`
	// Address is set for a guest, without its password.
	Address string `json:"address,omitempty"`
	// Nodes is the number of its nodes.
	Nodes int `json:"nodes"`
	// Durable tells whether a write is on disk before its reply. It is null where the server does not say.
	Durable *bool `json:"durable"`
	// Durability has the server's settings that decide this.
	Durability string `json:"durability"`
	// RTTMs is the measured round trip.
	RTTMs float64 `json:"rtt_ms"`
}

// Capacity is the answer of a search. Zero is no capacity.
type Capacity struct {
	// Rate is the answer of a search for the rate, in arrivals a second.
	Rate *float64 `json:"rate,omitempty"`
	// Clients is the answer of a search for the number of buyers.
	Clients *int `json:"clients,omitempty"`
	// LimitedBy is the figure of a missed requirement, such as "p99", or one of
	// "safety", "errors", "backlog", "generator", "machine" and "search limit".
	LimitedBy string `json:"limited_by"`
	// Detail says the same with the measured value.
	Detail string `json:"detail"`
	// CeilingPerSec is 1 / (hold + round trips to the store) for one lock, and for
	// several what they can sell together, given the skew. It is zero without a lock.
	CeilingPerSec float64 `json:"ceiling_per_sec"`
	// Target takes the place of Rate under --target.
	Target *Target `json:"target,omitempty"`
}

// Ms gives a duration in the format's unit.
func Ms(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
