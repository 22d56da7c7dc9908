package results

// A Summary is a result's row in the table: counts from the worst trial, speeds
// from the median. Under capacity it describes the trial that gave the answer.
type Summary struct {
	Trials        int    `json:"trials"`
	Sold          int64  `json:"sold"`
	StockLeft     *int64 `json:"stock_left"`
	Oversold      *int64 `json:"oversold"`
	LostUpdates   *int64 `json:"lost_updates"`
	Duplicates    *int64 `json:"duplicates"`
	LostOrders    *int64 `json:"lost_orders"`
	Leaked        *int64 `json:"leaked"`
	Overlaps      *int64 `json:"overlaps"`
	Unserved      int64  `json:"unserved"`
	Undersold     *int64 `json:"undersold"`
	FenceRefusals int64  `json:"fence_refusals"`

	SalesPerSec        float64  `json:"sales_per_sec"`
	AnswersPerSec      float64  `json:"answers_per_sec"`
	P50Ms              float64  `json:"p50_ms"`
	P99Ms              float64  `json:"p99_ms"`
	CommandsPerAttempt *float64 `json:"commands_per_attempt"`
	Fairness           *float64 `json:"fairness"`

	// The 95% confidence intervals of the medians; null with too few trials.
	SalesPerSecCI *[2]float64 `json:"sales_per_sec_ci"`
	P99MsCI       *[2]float64 `json:"p99_ms_ci"`
	// RatioToBest compares SalesPerSec with the best safe result under the same
	// load and fault. Significant is null for that result itself, and where there
	// are too few trials to tell.
	RatioToBest *float64 `json:"ratio_to_best"`
	Significant *bool    `json:"significant"`
}
