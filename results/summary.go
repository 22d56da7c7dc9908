package results

// A Summary is a result's row in the table: counts from the worst trial, speeds
// from the median. Under capacity it describes the step that gave the answer or,
// without one, the worst step that failed.
type Summary struct {
	// Trials is how many it describes.
	Trials int `json:"trials"`
	// Sold is from the worst trial: that with the worst verdict, then the most damage, then the fewest sales.
	Sold int64 `json:"sold"`
	// StockLeft is from the worst trial.
	StockLeft *int64 `json:"stock_left"`
	// Oversold is the highest of any trial.
	Oversold *int64 `json:"oversold"`
	// LostUpdates is the highest of any trial.
	LostUpdates *int64 `json:"lost_updates"`
	// Duplicates is the highest of any trial.
	Duplicates *int64 `json:"duplicates"`
	// LostOrders is the highest of any trial.
	LostOrders *int64 `json:"lost_orders"`
	// Leaked is the highest of any trial.
	Leaked *int64 `json:"leaked"`
	// Overlaps is the highest of any trial.
	Overlaps *int64 `json:"overlaps"`
	// Unserved is the highest of any trial.
	Unserved int64 `json:"unserved"`
	// Undersold is the highest of any trial.
	Undersold *int64 `json:"undersold"`
	// FenceRefusals is the highest of any trial.
	FenceRefusals int64 `json:"fence_refusals"`

	// SalesPerSec is the median of the trials.
	SalesPerSec float64 `json:"sales_per_sec"`
	// AnswersPerSec is the median of the trials.
	AnswersPerSec float64 `json:"answers_per_sec"`
	// P50Ms is the median of the trials that measured it.
	P50Ms float64 `json:"p50_ms"`
	// P99Ms is the median of the trials that measured it.
	P99Ms float64 `json:"p99_ms"`
	// CommandsPerAttempt is the median of the trials that measured it.
	CommandsPerAttempt *float64 `json:"commands_per_attempt"`
	// Fairness is the median of the trials that measured it.
	Fairness *float64 `json:"fairness"`

	// SalesPerSecCI is that median's 95% confidence interval, as [low, high]. It needs six trials.
	SalesPerSecCI *[2]float64 `json:"sales_per_sec_ci"`
	// P99MsCI is that median's 95% confidence interval, as [low, high]. It needs six trials.
	P99MsCI *[2]float64 `json:"p99_ms_ci"`
	// RatioToBest is SalesPerSec divided by the highest of any safe result under the same load and fault. Do not
	// rank by it with --rate or --ramp, where the arrivals set the rate.
	RatioToBest *float64 `json:"ratio_to_best"`
	// Significant tells whether that difference is, at p <= 0.01. It is null for the highest result itself, and
	// where there are too few trials to tell.
	Significant *bool `json:"significant"`
}
