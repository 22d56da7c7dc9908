package capacity

import (
	"fmt"
	"math"
	"time"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/results"
)

// A queue of orders wanders even when it is stable, the more the longer it is watched.
// Its last order may be late by this much, and by this share of the sale's length.
const (
	orderJitter      = 100 * time.Millisecond
	orderJitterShare = 0.02
)

// OrderBacklog fails a steady sale whose orders fell ever further behind its answers.
// That shows in a last order which comes later than the delay that orders have at
// any load, such as that of a job which runs once a second.
func OrderBacklog(trial results.Trial, usualDelay time.Duration) Limit {
	allowedMs := results.Ms(usualDelay+orderJitter) + orderJitterShare*1000*trial.Seconds
	if trial.DrainMs == nil || *trial.DrainMs <= allowedMs {
		return Limit{}
	}
	return Limit{By: "backlog", Detail: fmt.Sprintf(
		"the orders were stored more slowly than they were taken: the last one came %s after the last answer",
		display.Ms(*trial.DrainMs))}
}

// Unstored is about how many orders were still to be stored at the last answer, if they were stored at an even pace.
func Unstored(trial results.Trial, warmup time.Duration) int64 {
	drain := *trial.DrainMs
	return int64(math.Ceil(float64(trial.Sold) * drain / (results.Ms(warmup) + 1000*trial.Seconds + drain)))
}
