package results

// An Experiment is one entry of a plan.
type Experiment struct {
	// Name is as in the plan.
	Name string `json:"name"`
	// Expect has the verdicts that the plan expects.
	Expect []Expectation `json:"expect,omitempty"`
	// Run is a whole saved run, and null if the plan ended before it.
	Run *Run `json:"run"`
}

// An Expectation is the verdict that a plan expects of a strategy.
type Expectation struct {
	// Strategy is the one of which it is expected.
	Strategy string `json:"strategy"`
	// Under is a fault or a promise, and empty for all of the strategy's results.
	Under string `json:"under,omitempty"`
	// Verdict is a promise's status where Under is a promise.
	Verdict string `json:"verdict"`
}
