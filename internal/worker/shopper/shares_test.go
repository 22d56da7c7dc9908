package shopper

import (
	"math"
	"testing"

	"pgregory.net/rapid"
)

func TestAShareIsMetToWithinOnePersonAndNeverPicksNobody(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		share := float64(rapid.IntRange(1, 10_000).Draw(t, "hundredths of a percent")) / 10_000
		people := rapid.Int64Range(1, 2000).Draw(t, "people")
		seed := rapid.Uint64().Draw(t, "seed")
		picked := 0
		for nth := range people {
			if turn := pick(nth, share, seed); turn == picked {
				picked++
			} else if turn != notPicked {
				t.Fatalf("turn %d came after %d", turn, picked)
			}
		}
		if picked == 0 || math.Abs(float64(picked)-share*float64(people)) > 1 {
			t.Fatalf("%d were picked", picked)
		}
	})
}

func TestTwoEqualSharesFallOnPeopleIndependently(t *testing.T) {
	both := 0
	for nth := range int64(4000) {
		if pick(nth, 0.5, 1) != notPicked && pick(nth, 0.5, 2) != notPicked {
			both++
		}
	}
	if both < 900 || both > 1100 {
		t.Errorf("%d of 4000 are in both halves", both)
	}
}
