package capacity

import (
	"fmt"
	"math"
	"slices"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/results"
)

// A Model is what short closed loops have shown of a design or a service.
type Model struct {
	Ceilings results.Ceilings
	// Assumptions are sentences on what the ceilings take for granted.
	Assumptions []string
	// Segments is the sale's own number. With Splits, a trial can have more.
	Segments int
	Splits   bool

	// MachinePerSec is the rate at which this machine's processors would be full.
	MachinePerSec float64
	// MostInstances can run here, and TooMany is a clause on why no more can.
	MostInstances int
	TooMany       string
	// Busy means that other programs slowed those loops, so that a ceiling may be too low, or missing.
	Busy bool
}

// A Layout is one steady sale to try.
type Layout struct {
	Instances, Segments int
	Rate                float64
}

// A Try runs a sale, for longer when confirming. Its limit is ByGenerator where this
// machine could not make the load.
type Try func(layout Layout, confirming bool) (Limit, error)

// Shares of a ceiling.
const (
	// full is where queues begin to grow steeply. A prediction stays below it.
	full = 0.8
	// busy is where a shared resource can be the cause of a missed requirement.
	busy = 0.5
	// idle is where more instances can no longer shorten any queue.
	idle = 0.25
)

// hopelessLoad is the multiple of MachinePerSec from which a load is not even tried.
const hopelessLoad = 3

type sizing struct {
	Model
	rate   float64
	try    Try
	shared results.Ceiling
	// tooFew is the highest number of instances that missed at the full rate.
	tooFew int
}

// Size finds what it takes to serve a rate. The model says where to look, and trials
// decide. The Limit is why one instance fewer, or any number of them, is not enough.
func Size(rate float64, model Model, try Try) (results.Target, Limit, error) {
	s := &sizing{Model: model, rate: rate, try: try, shared: model.Ceilings.Lowest(false)}
	target := results.Target{Rate: rate, Segments: s.Segments, Ceilings: s.Ceilings, Measured: true}
	instances, miss, err := s.measure()
	if err == nil && instances == 0 && miss.By == ByGenerator && !s.Busy {
		target.Measured = false
		target.Assumptions = append([]string{"The load was not measured in full, because " + miss.Detail + "."},
			s.Assumptions...)
		instances, miss, err = s.predict(&target)
	}
	target.Procs = instances
	target.Reachable = instances > 0
	if target.Reachable && target.Measured {
		target.Ceilings = s.ceilingsAfter(instances)
	}
	target.Limit = miss.By
	switch {
	case err != nil, instances == 0 && (miss.By == BySafety || miss.By == ByErrors):
	case miss.By == ByMachine, instances == 0 && s.Busy:
		target.Limit = ByMachine
	case instances == 1:
		target.Limit = s.Ceilings.With(1).Limit
	case instances > 1:
		target.Limit = s.Ceilings.Lowest(true).Limit
	default:
		err = s.blameShared(&target)
	}
	return target, miss, err
}

// ceilingsAfter squares the ceilings with the sale in which so many instances served the whole rate.
// If that refutes one, something slowed the loops that measured them all, and none is left.
func (s *sizing) ceilingsAfter(instances int) results.Ceilings {
	ceilings := slices.Clone(s.Ceilings)
	for i, ceiling := range ceilings {
		served := s.rate
		if ceiling.PerInstance {
			served /= float64(instances)
		}
		ceilings[i].PerSec = Upheld(ceiling.PerSec, served)
		if ceilings[i].PerSec == 0 {
			return results.Ceilings{}
		}
	}
	return ceilings
}

// instancesAt is how many instances the rate would keep busy to that share.
func (s *sizing) instancesAt(share float64) int {
	return max(1, int(math.Ceil(s.rate/(share*s.Ceilings.Lowest(true).PerSec))))
}

func (s *sizing) atFullRate(instances, segments int, confirming bool) (Limit, error) {
	switch {
	case s.rate > hopelessLoad*s.MachinePerSec:
		return limitBy(ByGenerator, "this machine's processors can make only about %s purchases a second",
			display.Number(s.MachinePerSec)), nil
	case instances > s.MostInstances:
		return Limit{By: ByGenerator, Detail: s.TooMany}, nil
	}
	return s.try(Layout{instances, segments, s.rate}, confirming)
}

func (s *sizing) measure() (int, Limit, error) {
	// Two at least, so that no answer rests on one trial that chance may have spoiled.
	counts := countRange{start: s.instancesAt(1), most: max(2, s.instancesAt(idle))}
	if s.rate > s.shared.PerSec {
		counts.start = min(s.instancesAt(busy), s.MostInstances)
		counts.most = counts.start
	} else if s.instancesAt(busy) <= s.MostInstances {
		counts.most = min(counts.most, s.MostInstances)
	}
	return counts.fewest(func(instances int, confirming bool) (Limit, error) {
		limit, err := s.atFullRate(instances, s.Segments, confirming)
		if limit.By != "" && limit.By != ByGenerator && limit.By != ByMachine {
			s.tooFew = max(s.tooFew, instances)
		}
		return limit, err
	})
}

// predict takes the number of instances from the ceilings. Those say nothing of latency,
// so one instance must also meet the requirements at its share of the rate.
func (s *sizing) predict(target *results.Target) (int, Limit, error) {
	margin := fmt.Sprintf("No ceiling is planned to be more than %.0f%% full", 100*full)
	if s.rate > full*s.shared.PerSec {
		target.Assumptions = append(target.Assumptions, margin+".")
		return 0, limitBy(s.shared.Limit, "all instances together can serve about %s buyers a second",
			display.Number(s.shared.PerSec)), nil
	}
	target.Assumptions = append(target.Assumptions,
		margin+", and the requirements were tested on one instance at its share of the load.")
	start := max(s.instancesAt(full), s.tooFew+1)
	counts := countRange{tooFew: start - 1, start: start, most: 4 * start}
	return counts.fewest(func(instances int, confirming bool) (Limit, error) {
		limit, err := s.try(Layout{1, s.Segments, s.rate / float64(instances)}, confirming)
		if limit.By == ByGenerator {
			limit.By = results.LimitCPU // a smaller share may fit
		}
		return limit, err
	})
}

// blameShared names what all instances share as the limit, if it is busy or if more
// segments prove to help, and finds how many segments it takes.
func (s *sizing) blameShared(target *results.Target) (err error) {
	shared := s.shared
	isBusy := s.rate >= busy*shared.PerSec
	if isBusy {
		target.Limit = shared.Limit
	}
	segmentsAt := func(share float64) int {
		return max(s.Segments+1, int(math.Ceil(float64(s.Segments)*s.rate/(share*shared.PerSec))))
	}
	segments := 0
	miss := Limit{By: ByGenerator}
	if s.Splits && target.Measured {
		counts := countRange{tooFew: s.Segments, start: segmentsAt(1), most: segmentsAt(idle)}
		segments, miss, err = counts.fewest(func(segments int, confirming bool) (Limit, error) {
			return s.atFullRate(max(2, s.instancesAt(busy)), segments, confirming)
		})
	}
	switch {
	case segments > 0:
		target.Limit = shared.Limit
		target.Segments = segments
	case isBusy && miss.By == ByGenerator && s.Splits && shared.Limit != results.LimitServer:
		target.Segments = segmentsAt(full)
		target.Assumptions = append(target.Assumptions, "The number of segments was not tried. "+
			"It assumes that buyers spread evenly over segments that do not slow each other.")
	}
	return err
}

// A countRange bounds a search for the fewest of something. Zero is always too few.
type countRange struct{ tooFew, start, most int }

// fewest returns the lowest count that was confirmed, and the limit that the nearest count
// below it met. Without such a count it returns zero and the last limit.
func (r countRange) fewest(probe func(count int, confirming bool) (Limit, error)) (enough int, miss Limit, _ error) {
	confirming := false
	step := max(1, int(precision*float64(r.start))) // large counts need not be exact
	for count := r.start; ; {
		limit, err := probe(count, confirming)
		switch {
		case err != nil || limit.Fatal:
			return 0, limit, err
		case limit.By != "":
			miss = limit
			r.tooFew = count
		case confirming:
			return count, miss, nil
		default:
			enough = count
		}
		switch {
		case enough == r.tooFew+1:
			count = enough
			confirming = true
			step = max(1, int(precision*float64(count)))
			r.most = max(r.most, count+1)
		case enough > r.tooFew && count == r.start:
			count-- // the model is usually right, so its neighbour is tried before the range is halved
		case enough > r.tooFew:
			count = (r.tooFew + enough) / 2
		case limit.By == ByGenerator || count >= r.most:
			return 0, miss, nil
		default:
			count = min(count+step, r.most)
			step *= 2
		}
	}
}
