package results

// A Trial is one sale. A figure that was not measured is null.
type Trial struct {
	// Verdict is what it showed.
	Verdict Verdict `json:"verdict"`
	// Evidence is one line on what led to the verdict. For a safe service it says what was not looked at, if anything.
	Evidence string `json:"evidence"`
	// Uncontested marks a trial that is inconclusive only because its load was too light for a violation to show.
	Uncontested bool `json:"uncontested,omitempty"`
	// Seconds is a rush's time to its last answer, or the measured window.
	Seconds float64 `json:"seconds"`
	// Attempts is the number of attempts, to which the outcomes add up.
	Attempts int64 `json:"attempts"`
	// Outcomes count what the attempts were told.
	Outcomes Outcomes `json:"outcomes"`

	// Sold counts the orders in the store after the sale.
	Sold int64 `json:"sold"`
	// StockLeft counts the units in the store after the sale.
	StockLeft *int64 `json:"stock_left"`
	// Oversold counts the orders beyond the stock.
	Oversold *int64 `json:"oversold"`
	// LostUpdates counts the orders that did not lower the stock.
	LostUpdates *int64 `json:"lost_updates"`
	// Duplicates counts the orders beyond one for each person.
	Duplicates *int64 `json:"duplicates"`
	// LostOrders counts buyers who were told that they had bought, and have no order.
	LostOrders *int64 `json:"lost_orders"`
	// Leaked counts the units that left the stock with no order.
	Leaked *int64 `json:"leaked"`
	// Overlaps counts how often a buyer got the lock while it was full.
	Overlaps *int64 `json:"overlaps"`
	// Unserved counts the attempts that gave up, failed, had an unknown outcome or were answered too late.
	Unserved int64 `json:"unserved"`
	// Undersold counts the units left that those buyers could have bought.
	Undersold *int64 `json:"undersold"`
	// FenceRefusals counts the reads and writes that the store refused for a stale fencing token.
	FenceRefusals int64 `json:"fence_refusals"`
	// Abandoned counts the buyers who walked away: those of a step's leave, and the unserved ones whose
	// answer came after they had stopped waiting.
	Abandoned int64 `json:"abandoned,omitempty"`
	// Retries counts the attempts that repeated an unserved one.
	Retries int64 `json:"retries,omitempty"`
	// ByItem splits the counts of a sale of several items. It has at most 100: those with a violation, then the best
	// sellers.
	ByItem []ItemCount `json:"by_item,omitempty"`

	// CommandsPerAttempt is the mean number of requests that an attempt sent.
	CommandsPerAttempt *float64 `json:"commands_per_attempt"`
	// SalesPerSec is the throughput of sales.
	SalesPerSec float64 `json:"sales_per_sec"`
	// AnswersPerSec is the throughput of answers of any kind.
	AnswersPerSec float64 `json:"answers_per_sec"`
	// GoodputPerSec counts only the answers that reached a buyer who was still waiting.
	GoodputPerSec *float64 `json:"goodput_per_sec"`
	// Fairness is Jain's index of each buyer's sales. It is measured when a fixed number of buyers buy for a
	// duration.
	Fairness *float64 `json:"fairness"`
	// Latency has histograms by name. "all" runs from each attempt's scheduled arrival to its answer, and "sold"
	// likewise for those that bought. "readers" and "writers" split "all" under --readers. "lag" runs from the
	// arrival to the attempt's start, "wait" from the arrival to the lock's grant, "hold" from the grant to the call
	// of release, and "gap" from one hold's end to the next one's start while someone waited. "work" is what --hold
	// really took.
	Latency map[string]Histogram `json:"latency"`

	// ServerCPU is the cores that the server used during the sale.
	ServerCPU *float64 `json:"server_cpu"`
	// WorkerCPU is the cores that the workers used during the sale.
	WorkerCPU *float64 `json:"worker_cpu"`
	// PoolWaitMs is the mean time that an attempt waited for pooled connections.
	PoolWaitMs float64 `json:"pool_wait_ms"`
	// GeneratorLimited means that lockbench, not the lock, set the pace.
	GeneratorLimited bool `json:"generator_limited"`
	// OtherCPUShare is the share of this machine's processors, from 0 to 1, that went to processes which
	// lockbench did not start, or that the hypervisor took away. It is measured on Linux.
	OtherCPUShare *float64 `json:"other_cpu_share,omitempty"`
	// MachineBusy means that this was enough to slow the trial.
	MachineBusy bool `json:"machine_busy,omitempty"`
	// Backlog is the number of an open loop's arrivals that were unanswered when the window closed. In a
	// capacity step whose orders fell behind, it is about how many of those were still to be stored.
	Backlog int64 `json:"backlog"`
	// ResumedMs is the time from a fault's strike to the next sale.
	ResumedMs *float64 `json:"resumed_ms,omitempty"`
	// DrainMs is the time from the last answer to the last order, where orders are
	// stored after the answer.
	DrainMs *float64 `json:"drain_ms,omitempty"`
	// CountsWatchedMs is how long a service's counts were watched after the sale.
	CountsWatchedMs *float64 `json:"counts_watched_ms,omitempty"`

	// During is the schedule of this trial's strikes, as --during takes it.
	During string `json:"during,omitempty"`
	// Struck has the strikes that landed.
	Struck []Strike `json:"struck,omitempty"`
	// Course is the sale over time. It is saved under strikes, and with impatient buyers.
	Course []Slice `json:"course,omitempty"`

	// Step is set on the trials of a capacity search, and nil on all others, so test it before reading
	// its fields. It is embedded because a saved trial has them beside its own.
	*Step

	// Intervals has one for each second, or for several in a long trial.
	Intervals []Interval `json:"intervals"`
	// StockCurve is the stock that buyers believed left, over all items, thinned
	// to a few hundred points. It is empty when the stock is unlimited.
	StockCurve []StockPoint `json:"stock_curve,omitempty"`
	// Culprits are up to 20 buyers behind an unsafe service's violations.
	Culprits []Culprit `json:"culprits,omitempty"`
	// Violations are the first few.
	Violations []Violation `json:"violations,omitempty"`
	// Trace has all events of a small run under --trace.
	Trace []Event `json:"trace,omitempty"`
	// Steps has a row for each step of a flow.
	Steps []FlowStep `json:"steps,omitempty"`
	// Exchanges are a service's requests and replies under --trace.
	Exchanges []Exchange `json:"exchanges,omitempty"`

	// Errors counts the attempts' error texts, up to a bounded number of texts.
	Errors map[string]int64 `json:"errors,omitempty"`
	// Unmatched are a service's replies that no pattern or status claimed.
	Unmatched []Unmatched `json:"unmatched,omitempty"`
	// Warnings concern this trial.
	Warnings []string `json:"warnings"`
	// Workers are the processes that ran its buyers.
	Workers []Worker `json:"workers"`
}

// Unmatched is the replies of one HTTP status that meant nothing to lockbench.
type Unmatched struct {
	// Step is the name of a flow's step.
	Step string `json:"step,omitempty"`
	// Status is the HTTP status.
	Status int `json:"status"`
	// Count is the number of such replies.
	Count int64 `json:"count"`
	// Sample is the start of one body, with secrets masked.
	Sample string `json:"sample"`
}

// The keys of Trial.Latency.
const (
	LatencyAll  = "all"  // every attempt, from its scheduled arrival to its answer
	LatencySold = "sold" // the same, of those that bought
	LatencyWait = "wait" // from the scheduled arrival to the grant
	LatencyHold = "hold" // from the grant to the call of release
	LatencyGap  = "gap"  // from one hold's end to the next one's start, while someone waited
	LatencyWork = "work" // what --hold really took
	LatencyLag  = "lag"  // from the scheduled arrival to the attempt's start
	// With --readers, these two split LatencyAll into the attempts that only read and those that meant to buy.
	LatencyReaders = "readers"
	LatencyWriters = "writers"
)

// Outcomes count what attempts were told.
type Outcomes struct {
	// Sold counts those that bought.
	Sold int64 `json:"sold"`
	// SoldOut counts those that were told that nothing was left.
	SoldOut int64 `json:"sold_out"`
	// Limit counts those that were told that they had bought already.
	Limit int64 `json:"limit"`
	// GaveUp counts those that stopped waiting for their turn.
	GaveUp int64 `json:"gave_up"`
	// Failed counts those that ended in an error, and bought nothing.
	Failed int64 `json:"failed"`
	// Unknown counts those that may or may not have bought.
	Unknown int64 `json:"unknown"`
	// Looked counts the readers who read the stock.
	Looked int64 `json:"looked,omitempty"`
	// Abandoned counts the buyers who walked away, as a step's leave has them do.
	Abandoned int64 `json:"abandoned,omitempty"`
}

// A Step is one load that a capacity search tried.
type Step struct {
	// Rate is the load of a search's step, in arrivals a second. Only the steps of a search have it.
	Rate float64 `json:"rate,omitempty"`
	// Clients is the load of a search's step, in buyers.
	Clients int `json:"clients,omitempty"`
	// Passed tells whether a search's step met the requirements.
	Passed bool `json:"passed"`
	// LimitedBy is what failed in a search's step, as in the result's capacity.
	LimitedBy string `json:"limited_by,omitempty"`
	// Procs is a step's number of instances under --target.
	Procs int `json:"procs,omitempty"`
	// Segments is set where a step had more of them than its result, to see whether that would help.
	Segments int `json:"segments,omitempty"`
	// Confirming marks the longer trial that checks an answer.
	Confirming bool `json:"confirming,omitempty"`
}

// An Interval holds the answers of one second, or of several in a long trial.
// Together the intervals hold exactly the attempts of the histogram "all".
type Interval struct {
	// StartS counts from the start of the measured window.
	StartS float64 `json:"start_s"`
	// Seconds is its length.
	Seconds float64 `json:"seconds"`
	// Sales counts the sales in it.
	Sales int64 `json:"sales"`
	// Latency is of the attempts that were answered in it.
	Latency Histogram `json:"latency"`
}

// A StockPoint is the stock at one moment after the start.
type StockPoint struct {
	// AtMs counts from the start.
	AtMs float64 `json:"at_ms"`
	// Stock is what buyers believed to be left.
	Stock int64 `json:"stock"`
}

// A Violation is something that went wrong, with the steps around it.
type Violation struct {
	// Kind is "overlap", "lost_update" or "stuck".
	Kind string `json:"kind"`
	// Item counts from 0.
	Item int `json:"item"`
	// AtMs is when it happened.
	AtMs float64 `json:"at_ms"`
	// Text says what happened.
	Text string `json:"text"`
	// Events are the steps around it.
	Events []Event `json:"events"`
}

// An Event is one step of one buyer, or of the fault.
type Event struct {
	// AtMs is when it happened.
	AtMs float64 `json:"at_ms"`
	// Process numbers the worker from 1, and is 0 for a fault's events.
	Process int `json:"process"`
	// Buyer is a short name such as "A", and empty for a fault's events.
	Buyer string `json:"buyer"`
	// Step is "arrive", "wait", "acquire", "read", "write", "refused", "re-enter", "release", "released", "answer",
	// "killed" or "fault".
	Step string `json:"step"`
	// Result is a few words, such as "stock 97".
	Result string `json:"result"`
}

// The values of Event.Step. A hold runs from EventAcquire to EventRelease.
const (
	EventArrive   = "arrive"
	EventWait     = "wait"
	EventAcquire  = "acquire"
	EventRead     = "read"
	EventWrite    = "write"
	EventRefused  = "refused" // by the fence, or by an optimistic check
	EventReenter  = "re-enter"
	EventRelease  = "release"
	EventReleased = "released"
	EventAnswer   = "answer"
	EventKilled   = "killed" // ends a hold too
	EventFault    = "fault"
)

// A Worker is one process that ran buyers.
type Worker struct {
	// Host is the name of its machine.
	Host string `json:"host"`
	// PID is its process's id.
	PID int `json:"pid"`
	// ClockErrorMs bounds the error of a remote worker's measured clock offset.
	ClockErrorMs float64 `json:"clock_error_ms,omitempty"`
	// PeakRSSBytes is the most memory that it used.
	PeakRSSBytes int64 `json:"peak_rss_bytes,omitempty"`
}
