package stats

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"
)

// enumeratedP tries every way to deal the values out, and counts U pair by pair.
func enumeratedP(a, b []float64) float64 {
	pooled := slices.Concat(a, b)
	u := func(first uint) (wins float64) {
		for i, x := range pooled {
			for j, y := range pooled {
				if first>>i&1 == 1 && first>>j&1 == 0 && x >= y {
					wins += 0.5 + 0.5*math.Ceil(min(x-y, 1))
				}
			}
		}
		return wins
	}
	observed := u(1<<len(a) - 1)
	var below, above, all float64
	for first := range uint(1) << len(pooled) {
		if bits.OnesCount(first) != len(a) {
			continue
		}
		all++
		if u(first) <= observed {
			below++
		}
		if u(first) >= observed {
			above++
		}
	}
	return min(1, 2*min(below, above)/all)
}

func draw(random *rand.Rand, n, distinct, shift int) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = float64(shift + random.IntN(distinct))
	}
	return values
}

func TestPIsThatOfAnEnumerationWhateverTheTies(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 400 {
		distinct := []int{1, 2, 3, 5, 1000}[random.IntN(5)]
		a, b := draw(random, 1+random.IntN(6), distinct, random.IntN(3)), draw(random, 1+random.IntN(6), distinct, 0)
		if got, want := P(a, b), enumeratedP(a, b); math.Abs(got-want) > 1e-12 {
			t.Fatalf("%v against %v: got %v, want %v", a, b, got, want)
		}
	}
}

func TestFourEqualTrialsAgainstSixAreSignificant(t *testing.T) {
	if got := P(slices.Repeat([]float64{100}, 4), slices.Repeat([]float64{50}, 6)); math.Abs(got-2.0/210) > 1e-12 {
		t.Errorf("got %v", got)
	}
}

func TestTheApproximationTakesOverSmoothly(t *testing.T) {
	a := make([]float64, 50)
	for i := range a {
		a[i] = float64(i / 5)
	}
	b := slices.Clone(a)
	for i := range b {
		b[i]++
	}
	if exact, approximate := P(a, b), P(a, append(b, 5.5)); math.Abs(exact-approximate) > 0.01 || exact > 0.2 {
		t.Errorf("50 against 50 give %v, and against 51 %v", exact, approximate)
	}
	if same := slices.Repeat([]float64{1}, 200); P(same, same) != 1 {
		t.Errorf("equal samples give %v", P(same, same))
	}
}
