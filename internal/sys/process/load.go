package process

import (
	"time"

	"github.com/lockbench/lockbench/internal/sys/clock"
)

// A Load is how this machine's processors were used over some time.
type Load struct {
	// Others is the share that went to processes which this one did not start, or to the hypervisor.
	Others float64
	// Busy means that this was enough to slow ours. Full means that the processors were
	// hardly ever idle, whoever used them.
	Busy, Full bool
}

// ticks are processor times, in hundredths of a second. Used includes own.
type ticks struct{ idle, used, stolen, own float64 }

const (
	readLoadEvery = 400 * time.Millisecond
	// Below this idle share, work queues for the processors.
	leastIdle = 0.15
	// Others slow a trial if they take this share while work queues.
	slowingShare = 0.15
	// roundingTicks are what the rounding of a few processes' times can add up to.
	roundingTicks = 3
)

// WatchLoad measures until stop is called, which gives nil where the system does not tell.
func WatchLoad() (stop func() *Load) {
	read := tickReader()
	readings := []ticks{read()}
	stopReading := clock.Every(readLoadEvery, func() { readings = append(readings, read()) })
	return func() *Load {
		stopReading()
		return loadOf(readings)
	}
}

// loadOf looks at each stretch by itself, since a short burst of other work is enough to spoil a percentile.
func loadOf(readings []ticks) *Load {
	var total, idle, others, inTheWay float64
	for i, after := range readings[1:] {
		before := readings[i]
		if after.own < before.own {
			continue // one of ours ended as an orphan, and took its time along
		}
		rested := after.idle - before.idle
		stolen := after.stolen - before.stolen
		used := after.used - before.used
		foreign := used - (after.own - before.own)
		total += rested + used + stolen
		idle += rested
		others += foreign + stolen
		inTheWay += stolen
		if rested < leastIdle*(rested+used+stolen) {
			inTheWay += foreign
		}
	}
	if total <= 0 {
		return nil
	}
	return &Load{
		Others: max(0, others-roundingTicks) / total,
		Busy:   inTheWay-2*roundingTicks > slowingShare*total,
		Full:   idle < leastIdle*total,
	}
}
