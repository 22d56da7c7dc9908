package check

import (
	"testing"

	"github.com/lockbench/lockbench/internal/audit/promise"
)

func TestAnOverlapThatShowsByChanceDoesNotHideTheReleaseThatCausedIt(t *testing.T) {
	overlap := finding{Violation: promise.Violation{Rule: promise.GrantedTwice, Promises: []string{promise.Exclusion}}}
	release := finding{Violation: promise.Violation{Rule: promise.FreedAnother, Promises: []string{promise.Exclusion, promise.Release}}}
	overlap.plain = true
	for byChance, want := range map[bool]int{false: 1, true: 2} {
		overlap.byChance = byChance
		if kept := distinct([]finding{overlap, release}, mostAlike); len(kept) != want {
			t.Errorf("with byChance %t, %d findings are kept, want %d", byChance, len(kept), want)
		}
	}
}
