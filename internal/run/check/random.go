package check

import (
	"context"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/lockbench/lockbench/internal/audit/promise"
)

const (
	movesInASequence = 9
	// firstSequences is how many every search has, without --duration.
	firstSequences = 28
	// shrinkTime is how long a sequence may be shrunk for.
	shrinkTime = 20 * time.Second
)

// moves are what random sequences are made of. O stands for any owner, V for one in
// process 1 and P for a process. Each move ends the faults that it begins, so that
// any of them can be left out.
var moves = []string{
	"take:O", "take:O", "take:O", "free:O", "free:O", "free:O", "drop", "probe:O", "probe:O",
	"ask:O:0.1", "ask:O:0.6", "ask:O:2.5", "visit:O:2.5", "await:O", "sleep:0.3", "outlast:O",
	"drop vacant:O", "lapse:P", "reset:P", "pause:P sleep:0.15 heal", "pause:P sleep:1.3 heal",
	"sever:P sleep:0.5 heal", "refuse:P:readonly sleep:0.5 heal", "recover",
	"snare:N:F take:V", "snare:N:F take:V", "snare:N:F ask:V:2.5",
	"take:V snare:N:F free:V", "take:V snare:N:F sleep:0.7",
	"ask:O:2.5 cancel:O", "read:O take:O", "read:O take:O", "read:O ask:O:0.6", "room:N",
}

// randomSequences returns the function that draws the next ones.
func (s *subject) randomSequences() func(n int) []experiment {
	random := rand.New(rand.NewPCG(uint64(s.Seed), 0))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	return func(n int) (all []experiment) {
		var drawn []string
		for len(all) < n {
			f := fates[random.IntN(len(fates))]
			move := strings.NewReplacer(
				"O", pick("A", "A", "B", "X", "X", "Y", "K", "L"), "V", pick("A", "B"), "P", pick("1", "1", "2"),
				"N", pick("1", "1", "2", "3"), "F", f.name).Replace(pick(moves...))
			if f.family != dying && f.family != timingOut && !s.spared(sequence([]string{move})) {
				drawn = append(drawn, move)
			}
			if len(drawn) == movesInASequence {
				all = append(all, sequence(drawn))
				drawn = nil
			}
		}
		return all
	}
}

func sequence(moves []string) experiment {
	text := strings.Join(strings.Fields(strings.Join(moves, " ")), ",")
	e := newExperiment(spelt+text, spelt, text)
	e.moves = moves
	return e
}

// shrinkFindings adds a shorter finding for each that only a whole random sequence has shown.
func (s *subject) shrinkFindings(ctx context.Context) {
	for _, f := range s.search.Findings() {
		if len(f.Run.moves) != movesInASequence || slices.Contains(s.shrunk, f.Experiment) {
			continue
		}
		s.shrunk = append(s.shrunk, f.Experiment)
		s.note("a random sequence breaks " + strings.Join(f.Promises, " and ") +
			". Looking for a shorter one that does too.")
		_ = s.search.Run(ctx, []experiment{sequence(s.shrink(ctx, f.Run.moves, promise.Rule(f.Key)))})
	}
}

// shrink leaves out moves for as long as the rule is still broken, and time is left.
func (s *subject) shrink(ctx context.Context, moves []string, rule promise.Rule) []string {
	for began := time.Now(); time.Since(began) < shrinkTime; {
		var shorter []experiment
		for size := len(moves) / 2; size > 0; size /= 2 {
			for from := 0; from+size <= len(moves); from += size {
				shorter = append(shorter, sequence(slices.Concat(moves[:from], moves[from+size:])))
			}
		}
		before := len(moves)
		for _, o := range s.search.Try(ctx, shorter) {
			_, shown := o.Find(rule)
			if shown && len(o.moves) < len(moves) {
				moves = o.moves
			}
		}
		if len(moves) == before {
			break
		}
	}
	return moves
}
