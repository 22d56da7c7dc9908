package strategies

import (
	"testing"
	"time"
)

func TestASeedDecidesTheJitter(t *testing.T) {
	retry := Retry{Min: time.Second, Max: time.Second}
	seen := map[time.Duration]bool{}
	for seed := uint64(1); seed <= 20; seed++ {
		for refusals := 1; refusals <= 5; refusals++ {
			first, again := retry.pause(refusals, seed), retry.pause(refusals, seed)
			if first != again || first < time.Second/2 || first > time.Second {
				t.Fatalf("seed %d: %s, then %s", seed, first, again)
			}
			seen[first] = true
		}
	}
	if len(seen) != 100 {
		t.Errorf("only %d of 100 pauses differ", len(seen))
	}
}
