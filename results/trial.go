package results

// A Trial is one sale. A pointer is null where the figure was not measured.
type Trial struct {
	Verdict Verdict `json:"verdict"`
	// Evidence is one line on what led to the verdict. For a safe service it says what was not looked at, if anything.
	Evidence string `json:"evidence"`
	// Uncontested marks a trial that is inconclusive only because its load was too light for a violation to show.
	Uncontested bool `json:"uncontested,omitempty"`
	// Seconds is a rush's time to its last answer, or the measured window.
	Seconds  float64  `json:"seconds"`
	Attempts int64    `json:"attempts"`
	Outcomes Outcomes `json:"outcomes"`

	Sold        int64  `json:"sold"`
	StockLeft   *int64 `json:"stock_left"`
	Oversold    *int64 `json:"oversold"`
	LostUpdates *int64 `json:"lost_updates"`
	Duplicates  *int64 `json:"duplicates"`
	// LostOrders counts buyers who were told that they had bought, and have no order.
	LostOrders *int64 `json:"lost_orders"`
	// Leaked counts the units that left the stock with no order.
	Leaked        *int64 `json:"leaked"`
	Overlaps      *int64 `json:"overlaps"`
	Unserved      int64  `json:"unserved"`
	Undersold     *int64 `json:"undersold"`
	FenceRefusals int64  `json:"fence_refusals"`
	// Abandoned counts the unserved attempts whose answer came after the buyer had
	// stopped waiting. Retries counts the attempts that repeated an unserved one.
	Abandoned int64 `json:"abandoned,omitempty"`
	Retries   int64 `json:"retries,omitempty"`
	// ByItem splits the counts of a sale of several items. See [NotableItems].
	ByItem []ItemCount `json:"by_item,omitempty"`

	CommandsPerAttempt *float64 `json:"commands_per_attempt"`
	SalesPerSec        float64  `json:"sales_per_sec"`
	AnswersPerSec      float64  `json:"answers_per_sec"`
	// GoodputPerSec counts only the answers that reached a buyer who was still waiting.
	GoodputPerSec *float64 `json:"goodput_per_sec"`
	Fairness      *float64 `json:"fairness"`
	// Latency has the histograms named by the Latency constants. All and Sold are
	// always there, Wait and Hold wherever there is a lock.
	Latency map[string]Histogram `json:"latency"`

	// ServerCPU and WorkerCPU are in cores, over the sale.
	ServerCPU *float64 `json:"server_cpu"`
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

	// During is the schedule of this trial's strikes, as --during takes it. Struck
	// has those that landed, and Course the sale around them.
	During string   `json:"during,omitempty"`
	Struck []Strike `json:"struck,omitempty"`
	Course []Slice  `json:"course,omitempty"`

	// Step is set on the trials of a capacity search, and nil on all others, where
	// reading one of its fields panics.
	*Step

	Intervals []Interval `json:"intervals"`
	// StockCurve is the stock that buyers believed left, over all items, thinned
	// to a few hundred points. It is empty when the stock is unlimited.
	StockCurve []StockPoint `json:"stock_curve,omitempty"`
	// Culprits are the first few buyers behind an unsafe service's violations.
	Culprits []Culprit `json:"culprits,omitempty"`
	// Violations are the first few; Trace is the whole of a small run under --trace.
	Violations []Violation `json:"violations,omitempty"`
	Trace      []Event     `json:"trace,omitempty"`
	// Steps has a row for each step of a flow. Exchanges are a service's requests and replies under --trace.
	Steps     []FlowStep `json:"steps,omitempty"`
	Exchanges []Exchange `json:"exchanges,omitempty"`

	// Errors counts the attempts' error texts, up to a bounded number of texts.
	Errors map[string]int64 `json:"errors,omitempty"`
	// Unmatched are a service's replies that no pattern or status claimed.
	Unmatched []Unmatched `json:"unmatched,omitempty"`
	Warnings  []string    `json:"warnings"`
	Workers   []Worker    `json:"workers"`
}

// Unmatched is the replies of one HTTP status that meant nothing to lockbench.
type Unmatched struct {
	// Step is the name of a flow's step.
	Step   string `json:"step,omitempty"`
	Status int    `json:"status"`
	Count  int64  `json:"count"`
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
	Sold    int64 `json:"sold"`
	SoldOut int64 `json:"sold_out"`
	Limit   int64 `json:"limit"`
	GaveUp  int64 `json:"gave_up"`
	Failed  int64 `json:"failed"`
	Unknown int64 `json:"unknown"`
	// Looked counts the readers who read the stock.
	Looked int64 `json:"looked,omitempty"`
}

// A Step is one load that a capacity search tried.
type Step struct {
	Rate    float64 `json:"rate,omitempty"`
	Clients int     `json:"clients,omitempty"`
	Passed  bool    `json:"passed"`
	// LimitedBy is as in Capacity, and empty if the step passed.
	LimitedBy string `json:"limited_by,omitempty"`
	// Procs is the number of instances under --target. Segments is set where the step
	// had more of them than its result, to see whether that would help.
	Procs    int `json:"procs,omitempty"`
	Segments int `json:"segments,omitempty"`
	// Confirming marks the longer trial that checks an answer.
	Confirming bool `json:"confirming,omitempty"`
}

// An Interval holds the answers of one second, or of several in a long trial.
// Together the intervals hold exactly the attempts of Latency["all"].
type Interval struct {
	// StartS counts from the start of the measured window.
	StartS  float64   `json:"start_s"`
	Seconds float64   `json:"seconds"`
	Sales   int64     `json:"sales"`
	Latency Histogram `json:"latency"`
}

// A StockPoint is the stock at one moment after the start.
type StockPoint struct {
	AtMs  float64 `json:"at_ms"`
	Stock int64   `json:"stock"`
}

// A Violation is something that went wrong, with the steps around it.
type Violation struct {
	// Kind is "overlap", "lost_update" or "stuck".
	Kind   string  `json:"kind"`
	Item   int     `json:"item"`
	AtMs   float64 `json:"at_ms"`
	Text   string  `json:"text"`
	Events []Event `json:"events"`
}

// An Event is one step of one buyer, or of the fault.
type Event struct {
	AtMs float64 `json:"at_ms"`
	// Process numbers the worker from 1, and Buyer is a short name such as "A".
	// Both are zero values for a fault's events.
	Process int    `json:"process"`
	Buyer   string `json:"buyer"`
	// Step is one of the Event constants.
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
	Host string `json:"host"`
	PID  int    `json:"pid"`
	// ClockErrorMs bounds the error of a remote worker's measured clock offset.
	ClockErrorMs float64 `json:"clock_error_ms,omitempty"`
	PeakRSSBytes int64   `json:"peak_rss_bytes,omitempty"`
}
