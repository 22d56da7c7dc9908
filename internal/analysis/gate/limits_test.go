package gate

import (
	"fmt"
	"slices"
	"testing"
)

func TestLimitsAreTheOneSidedBounds(t *testing.T) {
	g, err := Parse("safe,unserved=0,sold.p99<1.5s,sales/s>=500")
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, l := range g.Limits() {
		got = append(got, fmt.Sprintf("%s: %v, floor %v", l.Text, l.Value, l.Floor))
	}
	if want := []string{
		"sold.p99 < 1.5s: 1500, floor false",
		"sales_per_sec >= 500: 500, floor true",
	}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
