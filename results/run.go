// Package results is the saved form of a run. Every report is drawn from it
// alone. docs/results.md specifies the JSON.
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
	Format  int    `json:"format"`
	Command string `json:"command"`
	// Complete is false if the run was interrupted or could not finish.
	Complete bool      `json:"complete"`
	Started  time.Time `json:"started"`
	Settings Settings  `json:"settings"`
	Host     Host      `json:"host"`
	// Warnings concern the run as a whole.
	Warnings []string `json:"warnings"`
	Results  []Result `json:"results"`
	// Experiments take the place of Results in a plan's run.
	Experiments []Experiment `json:"experiments,omitempty"`
}

// Settings are the flags in effect, with defaults filled in and no secrets. Where
// Procs, Items, Pool or AddRTTMs is swept it has the first value, and each Result its own.
type Settings struct {
	Strategies []string  `json:"strategies"`
	Faults     []string  `json:"faults"`
	Clients    []int     `json:"clients"`
	HoldMs     []float64 `json:"hold_ms"`
	Rates      []float64 `json:"rates"`
	Arrivals   string    `json:"arrivals"`
	Procs      int       `json:"procs"`
	// Remote is the number of workers that joined from elsewhere.
	Remote int `json:"remote"`
	// Stock is for each item; zero means that it never runs out, or is not known.
	Stock      int64   `json:"stock"`
	Items      int     `json:"items"`
	Skew       float64 `json:"skew"`
	Clicks     int     `json:"clicks"`
	TTLMs      float64 `json:"ttl_ms"`
	WaitMs     float64 `json:"wait_ms"`
	RetryMinMs float64 `json:"retry_min_ms"`
	RetryMaxMs float64 `json:"retry_max_ms"`
	// Pool is zero where each server's default applies.
	Pool       int     `json:"pool"`
	Pipeline   bool    `json:"pipeline"`
	RampMs     float64 `json:"ramp_ms"`
	DurationMs float64 `json:"duration_ms"`
	WarmupMs   float64 `json:"warmup_ms"`
	Precheck   string  `json:"precheck"`
	AddRTTMs   float64 `json:"add_rtt_ms"`
	Store      string  `json:"store"`
	Repeat     int     `json:"repeat"`
	Seed       int64   `json:"seed"`
	Trace      bool    `json:"trace"`
	Require    string  `json:"require"`
	// Search is "rate" or "clients" under capacity.
	Search string `json:"search"`
	// Target is the rate of capacity --target. Procs and Instances are then zero.
	Target float64 `json:"target,omitempty"`
	// During is the schedule of strikes, or "random".
	During string `json:"during,omitempty"`
	// Surge is how many times as fast buyers arrive in a surge, and zero without one.
	Surge float64 `json:"surge,omitempty"`
	// Readers is the share of the attempts that only read the stock.
	Readers float64 `json:"readers,omitempty"`
	// PatienceMs is how long a buyer waits for an answer, and zero for ever. Retries is
	// how often one who got none asks again.
	PatienceMs float64 `json:"patience_ms,omitempty"`
	Retries    int     `json:"retries,omitempty"`
	// AddRTTByServerMs is set where --add-rtt names servers.
	AddRTTByServerMs map[string]float64 `json:"add_rtt_by_server_ms,omitempty"`
	// Instances is the number of a service's instances that lockbench started.
	Instances int `json:"instances,omitempty"`
	// Cancel is the share of a flow's successful buyers who gave their order back.
	Cancel float64 `json:"cancel,omitempty"`
	// Again is the command line that repeats the run, quoted for a POSIX shell,
	// with secrets replaced.
	Again string `json:"again"`
}

// Host is the machine and the build that coordinated the run.
type Host struct {
	Name      string `json:"name"`
	OS        string `json:"os"`
	Arch      string `json:"arch"`
	CPU       string `json:"cpu"`
	CPUs      int    `json:"cpus"`
	Go        string `json:"go"`
	Lockbench string `json:"lockbench"`
}

// A Result is one strategy under one fault and one load: a row of the table.
type Result struct {
	Strategy string  `json:"strategy"`
	Fault    string  `json:"fault"`
	Clients  int     `json:"clients"`
	HoldMs   float64 `json:"hold_ms"`
	Rate     float64 `json:"rate"`
	// These can be swept too. Threads is zero without a cap, and Pool where each
	// server's default applies.
	Procs    int     `json:"procs"`
	Items    int     `json:"items"`
	Segments int     `json:"segments"`
	Threads  int     `json:"threads"`
	Pool     int     `json:"pool"`
	AddRTTMs float64 `json:"add_rtt_ms"`
	// Permits is how many holders a semaphore admits, and zero for other strategies.
	Permits int `json:"permits,omitempty"`
	// Verdict is the worst of the trials', and empty when skipped.
	Verdict Verdict `json:"verdict"`
	// Skipped is the reason why there are no trials.
	Skipped string `json:"skipped"`
	// Inapplicable marks a skip that no server or flag would cure: the fault has
	// nothing to strike in this strategy.
	Inapplicable bool `json:"inapplicable,omitempty"`
	// Embedded means that the speeds are the stand-in's, not Redis's.
	Embedded bool `json:"embedded"`
	// Service means that the result is of the user's service. Strategy is then "http", or a variant's name.
	Service bool `json:"service,omitempty"`
	// Polls means that a buyer who finds the lock taken, or the stock changed, pauses and tries again.
	Polls bool `json:"polls,omitempty"`
	// LockFree means that buyers spend the hold in parallel.
	LockFree bool `json:"lock_free"`
	// Fenced means that the store checked the lock's tokens.
	Fenced bool `json:"fenced,omitempty"`
	// LeaseMs is the lease really granted; zero for a lock without one.
	LeaseMs float64 `json:"lease_ms"`
	// PipeMs is the measured round trip to an --exec adapter that does nothing.
	PipeMs   float64   `json:"pipe_ms,omitempty"`
	Servers  []Server  `json:"servers"`
	Warnings []string  `json:"warnings"`
	Summary  Summary   `json:"summary,omitzero"`
	Capacity *Capacity `json:"capacity,omitempty"`
	// Promises take the place of Trials under check.
	Promises []Promise `json:"promises,omitempty"`
	// Experiments is how many check ran on this lock.
	Experiments int `json:"experiments,omitempty"`
	// Shrunk is set when a random schedule of strikes ended unsafe or stuck.
	Shrunk *Shrunk `json:"shrunk,omitempty"`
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
	// Kind is the name of its flag; Product is, say, "Valkey" or "MariaDB".
	Kind    string `json:"kind"`
	Product string `json:"product"`
	Version string `json:"version"`
	Origin  string `json:"origin"`
	// Address is set for a guest, without its password.
	Address string `json:"address,omitempty"`
	Nodes   int    `json:"nodes"`
	// Durable tells whether a write is synced to disk before its reply; it is
	// null where the server does not say. Durability has the settings behind it.
	Durable    *bool   `json:"durable"`
	Durability string  `json:"durability"`
	RTTMs      float64 `json:"rtt_ms"`
}

// Capacity is the answer of a search. Zero is no capacity.
type Capacity struct {
	// Rate is set by a search for the rate, Clients by one for the clients.
	Rate    *float64 `json:"rate,omitempty"`
	Clients *int     `json:"clients,omitempty"`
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
