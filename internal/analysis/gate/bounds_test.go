package gate

import (
	"fmt"
	"slices"
	"testing"
)

func TestSpeedBoundsAreTheOneSidedOnes(t *testing.T) {
	var got []string
	for _, b := range SpeedBounds("safe,unserved=0,oversold<1,p50!=1ms,sold.p99<1.5s,sales/s>=500") {
		got = append(got, fmt.Sprintf("%s: %v, floor %v", b, b.Value, b.Floor()))
	}
	want := []string{"sold.p99 < 1.5s: 1500, floor false", "sales_per_sec >= 500: 500, floor true"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
