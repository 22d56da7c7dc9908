package check

import (
	"slices"
	"testing"

	"github.com/lockbench/lockbench/internal/audit"
	"github.com/lockbench/lockbench/internal/audit/promise"
)

func found(name string, rule promise.Rule, faults int, promises ...string) (f finding) {
	f.Experiment = name
	f.Theme = name
	f.Key = string(rule)
	f.Promises = promises
	f.Run.history.Strikes = slices.Repeat([]audit.Strike{{Effect: audit.Refused}}, faults)
	return f
}

func TestTheSimplestExperimentTellsAFinding(t *testing.T) {
	var names []string
	for _, f := range sift([]finding{
		found("two faults", promise.NotFreed, 2, promise.Release),
		found("one fault", promise.NotFreed, 1, promise.Release),
		found("needless fault", promise.FreedAnother, 1, promise.Release),
		found("no fault", promise.FreedAnother, 0, promise.Release),
	}) {
		names = append(names, f.Experiment)
	}
	if want := []string{"no fault", "one fault", "two faults"}; !slices.Equal(names, want) {
		t.Errorf("got %q, want %q", names, want)
	}
}

func TestAnOverlapThatShowsByChanceDoesNotHideTheReleaseThatCausedIt(t *testing.T) {
	overlap := found("overlap", promise.GrantedTwice, 0, promise.Exclusion)
	release := found("release", promise.FreedAnother, 0, promise.Exclusion, promise.Release)
	overlap.Run.plain = true
	for byChance, want := range map[bool]int{false: 1, true: 2} {
		overlap.ByChance = byChance
		if kept := sift([]finding{overlap, release}); len(kept) != want {
			t.Errorf("with byChance %t, %d findings are kept, want %d", byChance, len(kept), want)
		}
	}
}
