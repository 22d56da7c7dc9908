package setting

import (
	"math"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/lockbench/lockbench/strategies"
)

func TestValuesAreTakenAsPeopleTypeThem(t *testing.T) {
	same := func(want any) func(any, error) {
		return func(got any, err error) {
			t.Helper()
			if err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("got %v, %v; want %v", got, err, want)
			}
		}
	}
	same([]int{1, 10, 500})(ListOf(WholeNumber(1, 1000))("1, 010,500, 10,"))
	same(50000)(WholeNumber(1, 1e5)("50_000"))
	same(1500 * time.Microsecond)(Duration(0)("1.5 MS"))
	same(0.125)(Share("12.5 %"))
	same(time.Duration(0))(Duration(0)("0"))
	same(strategies.Retry{Min: 100 * time.Microsecond, Max: time.Second})(Span(time.Microsecond)("100µs .. 1s"))
	same(strategies.Retry{Min: time.Millisecond, Max: 5 * time.Second})(Span(time.Microsecond)("1ms...5s"))
	same(strategies.Retry{Min: time.Second, Max: time.Second})(Span(time.Microsecond)("1s"))
	same([]string{"lua", "none"})(ListOf(OneOf("strategy", "none", "lua"))(" LUA , None"))
}

func FuzzAcceptedValuesAreWithinTheirBounds(f *testing.F) {
	for _, seed := range []string{"1,10,500", "2ms..250ms", "1e3", "NaN", "-1s", "50,000", "..", "9999999h"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		list, err := ListOf(WholeNumber(1, 100))(text)
		if err == nil && (slices.Min(list) < 1 || slices.Max(list) > 100) {
			t.Errorf("whole numbers %v", list)
		}
		if n, err := number(1, 100)(text); err == nil && (n < 1 || n > 100 || math.IsNaN(n)) {
			t.Errorf("number %v", n)
		}
		r, err := Span(time.Microsecond)(text)
		if err == nil && (r.Min <= 0 || r.Max < r.Min || r.Max > longestDuration) {
			t.Errorf("retry %v", r)
		}
	})
}
