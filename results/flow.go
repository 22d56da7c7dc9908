package results

import (
	"slices"
)

// A FlowStep is one step of a flow, over all the buyers of a trial.
type FlowStep struct {
	// Name is as in the flow.
	Name string `json:"name"`
	// Together marks the step that races.
	Together bool `json:"together,omitempty"`
	// Cancel marks the steps that give an order back.
	Cancel bool `json:"cancel,omitempty"`
	// Operation names the one to which the step belongs, and is empty in the purchase.
	Operation string `json:"operation,omitempty"`
	// Share, from 0 to 1, is that of the buyers whom the flow has run that operation.
	Share float64 `json:"share,omitempty"`
	// Count is how often the step ran.
	Count int64 `json:"count"`
	// Requests also counts its redirects, and each time that it was asked again.
	Requests int64 `json:"requests"`
	// Errors is how often the flow broke off in it.
	Errors int64 `json:"errors"`
	// Latency runs from the step's first request to its last reply.
	Latency Histogram `json:"latency"`
	// Error is one of the errors.
	Error string `json:"error,omitempty"`
	// Sample is the start of that error's reply, with secrets masked.
	Sample string `json:"sample,omitempty"`
}

// Failure words the step's error, with its sample.
func (s FlowStep) Failure() string {
	if s.Sample == "" {
		return s.Error
	}
	return s.Error + ". The reply began: " + s.Sample
}

// An Exchange is one request to a service and its reply, as --trace shows them. Secrets are masked.
type Exchange struct {
	// Buyer is the value of {buyer}.
	Buyer string `json:"buyer"`
	// Instance is numbered from 1.
	Instance int `json:"instance"`
	// Step is the name of the flow's step.
	Step string `json:"step,omitempty"`
	// Request is what was sent.
	Request string `json:"request"`
	// Cookies names those that went with the request.
	Cookies []string `json:"cookies,omitempty"`
	// Status is zero if there was no reply.
	Status int `json:"status"`
	// Reply is the start of what came back.
	Reply string `json:"reply"`
	// TookMs is the time until the reply.
	TookMs float64 `json:"took_ms"`
	// Captured is what the flow took from the reply.
	Captured []string `json:"captured,omitempty"`
	// Result says what the buyer did next, or the outcome.
	Result string `json:"result"`
}

// AddSteps sums the rows of one flow from two workers or two trials. It changes neither.
func AddSteps(some, more []FlowStep) []FlowStep {
	total := slices.Clone(some)
	for i, row := range more {
		if i == len(total) {
			return append(total, more[i:]...)
		}
		sum := &total[i]
		sum.Count += row.Count
		sum.Requests += row.Requests
		sum.Errors += row.Errors
		sum.Latency = sum.Latency.plus(row.Latency)
		if sum.Error == "" {
			sum.Error = row.Error
			sum.Sample = row.Sample
		}
	}
	return total
}

// plus leaves out a histogram that cannot be decoded. Read refuses a run that has one.
func (h Histogram) plus(other Histogram) Histogram {
	sum := NewRecorder()
	for _, part := range []Histogram{h, other} {
		if values, err := part.Decode(); err == nil {
			sum.hdr.Merge(values)
			sum.clamped += part.Clamped
		}
	}
	return sum.Histogram()
}
