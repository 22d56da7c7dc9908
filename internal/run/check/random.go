package check

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/lockbench/lockbench/internal/run/check/script"
)

const (
	movesInASequence = 9
	// spareTime is how far into a search a round of sequences still fits in its minute.
	spareTime = 36 * time.Second
	// shrinkTime is how long past the end of a search shrinking may still go on.
	shrinkTime = 30 * time.Second
)

// moves are what random sequences are made of. O stands for any owner, V for one in
// process 1 and P for a process. Each move ends the faults that it begins, so that
// any of them can be left out.
var moves = []string{
	"take:O", "take:O", "take:O", "free:O", "free:O", "free:O", "drop", "probe:O", "probe:O",
	"ask:O:0.1", "ask:O:0.6", "ask:O:2.5", "visit:O:2.5", "await:O", "sleep:0.3", "outlast:O",
	"drop vacant:O", "lapse:P", "reset:P", "pause:P sleep:0.15 heal", "pause:P sleep:1.3 heal",
	"sever:P sleep:0.5 heal", "refuse:P:readonly sleep:0.5 heal", "recover",
	"snare:N:F take:V", "snare:N:F take:V", "snare:N:F ask:V:2.5", "take:V snare:N:F free:V", "take:V snare:N:F sleep:0.7",
}

func (s *subject) drawMove(random *rand.Rand) string {
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	for {
		f := fates[random.IntN(len(fates))]
		move := strings.NewReplacer(
			"O", pick("A", "A", "B", "X", "X", "Y", "K", "L"), "V", pick("A", "B"), "P", pick("1", "1", "2"),
			"N", pick("1", "1", "2", "3"), "F", f.name,
		).Replace(pick(moves...))
		if f.family != dying && f.family != timingOut && s.applies(sequence([]string{move})) {
			return move
		}
	}
}

func sequence(moves []string) experiment {
	text := strings.Join(strings.Fields(strings.Join(moves, " ")), ",")
	return experiment{name: spelt + text, steps: script.Must(text), leases: 1, way: spelt}
}

// roam runs rounds of random sequences: one if there is time left, or for Duration.
func (s *subject) roam(ctx context.Context, began time.Time) {
	random := rand.New(rand.NewPCG(uint64(s.Seed), 0))
	for round := 0; !s.givenUp() && (time.Since(began) < s.Duration || round == 0 && time.Since(began) < spareTime); round++ {
		drawn := make([][]string, len(s.lanes))
		var jobs []job
		for i := range drawn {
			for range movesInASequence {
				drawn[i] = append(drawn[i], s.drawMove(random))
			}
			jobs = append(jobs, job{experiment: sequence(drawn[i])})
		}
		for i, o := range s.runAll(ctx, jobs) {
			o.missed = false // it aimed at no request in particular
			s.outcomes = append(s.outcomes, o)
			for _, v := range o.Violations {
				if f := (finding{v, o}); s.wanted(v.Promise) && !s.explained(v) && countLike(f, s.findings) == 0 && s.repeat(ctx, []finding{f})[0] {
					s.progress.note(fmt.Sprintf("a random sequence breaks %s; shrinking it", v.Promise))
					s.keep([]finding{s.shrink(ctx, f, drawn[i], max(s.Duration, spareTime)+shrinkTime-time.Since(began))})
				}
			}
		}
	}
}

// shrink leaves out moves for as long as the violation stays, and time is left.
func (s *subject) shrink(ctx context.Context, f finding, moves []string, left time.Duration) finding {
	shortest := f
	for shrunk, began := true, time.Now(); shrunk && len(moves) > 1 && time.Since(began) < left; {
		var shorter [][]string
		for size := len(moves) / 2; size > 0; size /= 2 {
			for from := 0; from+size <= len(moves); from += size {
				shorter = append(shorter, slices.Concat(moves[:from], moves[from+size:]))
			}
		}
		var jobs []job
		for _, candidate := range shorter {
			jobs = append(jobs, job{experiment: sequence(candidate)})
		}
		shrunk = false
		for i, o := range s.runAll(ctx, jobs) {
			if again, shown := o.shows(f.Violation); shown && !shrunk {
				shortest, moves, shrunk = again, shorter[i], true
			}
		}
	}
	if shortest.name != f.name && s.repeat(ctx, []finding{shortest})[0] {
		return shortest
	}
	return f
}
