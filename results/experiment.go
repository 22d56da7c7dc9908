package results

// An Experiment is one entry of a plan.
type Experiment struct {
	Name string `json:"name"`
	// Expect has the verdicts that the plan expects.
	Expect []Expectation `json:"expect,omitempty"`
	Run    *Run          `json:"run"`
}

// An Expectation is the verdict that a plan expects of a strategy.
type Expectation struct {
	Strategy string `json:"strategy"`
	// Under is a fault or a promise, and empty for all of the strategy's results.
	Under string `json:"under,omitempty"`
	// Verdict is a promise's status where Under is a promise.
	Verdict string `json:"verdict"`
}
