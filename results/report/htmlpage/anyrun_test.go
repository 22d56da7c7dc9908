package htmlpage

import (
	"math"
	"math/rand/v2"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lockbench/lockbench/internal/testutil/runtest"
	"github.com/lockbench/lockbench/results"
)

// scramble replaces about one value in every few with an awkward one.
func scramble(random *rand.Rand, v reflect.Value, every int) {
	if !v.CanSet() {
		return
	}
	hit := random.IntN(every) == 0
	switch v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			scramble(random, v.Field(i), every)
		}
	case reflect.Slice, reflect.Array:
		if hit && v.Kind() == reflect.Slice {
			kept := v.Slice(0, random.IntN(v.Len()+1))
			v.Set(reflect.AppendSlice(kept, reflect.MakeSlice(v.Type(), random.IntN(2), 1)))
		}
		for i := range v.Len() {
			scramble(random, v.Index(i), every)
		}
	case reflect.Pointer:
		if hit && v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
		} else if hit {
			v.SetZero()
		}
		scramble(random, v.Elem(), every)
	case reflect.Map:
		for _, key := range slices.SortedFunc(slices.Values(v.MapKeys()),
			func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) }) {
			entry := reflect.New(v.Type().Elem()).Elem()
			entry.Set(v.MapIndex(key))
			scramble(random, entry, every)
			v.SetMapIndex(key, entry)
		}
	default:
		if hit {
			replace(random, v)
		}
	}
}

func replace(random *rand.Rand, v reflect.Value) {
	switch {
	case v.CanFloat():
		v.SetFloat([]float64{0, -1, 1e-6, 1e-300, 1e11, math.MaxFloat64, -math.MaxFloat64, 3}[random.IntN(8)])
	case v.CanInt():
		v.SetInt([]int64{0, -1, 1, math.MaxInt64, math.MinInt64}[random.IntN(5)])
	case v.Kind() == reflect.Bool:
		v.SetBool(!v.Bool())
	case v.Kind() == reflect.String:
		texts := []string{
			"",
			markup,
			"\x01\x02\n",
			"safe",
			"unsafe",
			"capacity",
			"faults",
			"check",
			"plan",
			"broken",
			"clients",
			"release",
			"acquire",
			"sold.p50<0,max>1h,seconds<2,p1<1ms",
		}
		v.SetString(texts[random.IntN(len(texts))])
	}
}

func FuzzAnyRunGivesASoundReport(f *testing.F) {
	for seed := range uint64(32) {
		f.Add(seed)
	}
	notFinite := regexp.MustCompile(`NaN|Inf|ZgotmplZ`)
	f.Fuzz(func(t *testing.T, seed uint64) {
		random := rand.New(rand.NewPCG(seed, 0))
		run := []func() *results.Run{comparison, clientSweep, search, faultMatrix, runtest.CheckRun, runtest.StruckRun,
			runtest.CapacitySweep, runtest.PlanRun}[seed%8]()
		run.Results = run.Results[:min(len(run.Results), 5)]
		scramble(random, reflect.ValueOf(run).Elem(), 2+random.IntN(30))
		if random.IntN(2) == 0 {
			results.Summarize(run)
		}
		page := render(t, run)
		terminal(t, run)
		if at := notFinite.FindStringIndex(page); at != nil {
			t.Errorf("the page has %q", page[max(0, at[0]-200):at[1]])
		}
		if strings.Count(page, "<script") != 1 || strings.ContainsAny(page, "\x01\x02") ||
			strings.Count(page, "<code>") != strings.Count(page, "</code>") {
			t.Error("text became markup")
		}
	})
}
