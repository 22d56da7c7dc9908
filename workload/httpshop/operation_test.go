package httpshop

import (
	"fmt"
	"net/http"
	"os/exec"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lockbench/lockbench/workload"
)

func openTickets(t *testing.T, options Options) *Shop {
	t.Helper()
	var payments atomic.Int64
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/hold/1":
			fmt.Fprint(w, `{"seat": "row 7"}`)
		case "/hold/2":
			fmt.Fprint(w, "gone")
		case "/pay":
			http.Redirect(w, r, "/payment", http.StatusSeeOther)
		case "/payment":
			fmt.Fprint(w, []string{"pending", "placed"}[min(payments.Add(1)-1, 1)])
		case "/refund/row 7":
			fmt.Fprint(w, "refunded")
		default:
			http.Error(w, "too late", http.StatusConflict)
		}
	})
	shop, err := Open(Config{URLs: []string{s.URL}, Flow: &Flow{
		Steps: []Step{
			{
				Name: "hold", URL: "/hold/{buyer}", SoldOut: Match{Pattern: "gone"},
				Captures: []Capture{{Name: "seat", Source: "json", Query: "seat"}},
			},
			{
				Name:  "pay",
				URL:   "/pay",
				Sold:  sells,
				Again: Match{Pattern: "pending"},
				Pause: Pause{time.Hour, time.Hour},
			},
		},
		Operations: []Operation{
			{Name: "refund", After: []int{1}, Steps: []Step{{Name: "refund", URL: "/refund/{seat}"}}},
			{Name: "edit", After: []int{0}, Steps: []Step{{Name: "edit", URL: "/edit"}}},
		},
	}}, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = shop.Close() })
	return shop
}

func TestAPurchaseStopsAtAnyPointForAnOperation(t *testing.T) {
	shop := openTickets(t, Options{Samples: true})
	visit := shop.NewVisit([]string{"1"}, 0)
	if got := visit.Steps(t.Context(), 0, 0, 1); got.Ended {
		t.Fatalf("hold: %+v", got)
	}
	words := visit.Fill([]string{"{seat}", "u{buyer}", "{postgres}", "${seat}"})
	if !slices.Equal(words, []string{"row 7", "u1", "{postgres}", "${seat}"}) {
		t.Errorf("command: %q", words)
	}
	if got := visit.Operate(t.Context(), 0, "edit"); !got.Ended || got.Status != 409 || got.Sample != "too late" {
		t.Errorf("edit: %+v", got)
	}
	if got := visit.Steps(t.Context(), 0, 1, 2); got.Outcome != workload.Sold {
		t.Errorf("pay: %+v", got)
	}
	if got := visit.Operate(t.Context(), 0, "refund"); got.Ended || got.Sample != "refunded" {
		t.Errorf("refund: %+v", got)
	}
	if got := shop.NewVisit([]string{"2"}, 0).Buy(t.Context(), 0); got.Outcome != workload.SoldOut || got.Err != nil {
		t.Errorf("a late buyer: %+v", got)
	}
}

func TestAnOperationIsNotSentWithoutWhatASkippedStepCaptures(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "placed") })
	order := Capture{Name: "order", Source: "json", Query: "id"}
	for url, wantSent := range map[string]bool{"/refund/{order}": false, "/refund/{buyer}": true} {
		shop, err := Open(Config{URLs: []string{s.URL}, Flow: &Flow{
			Steps: []Step{
				{Name: "try", URL: "/try", Sold: sells},
				{Name: "poll", URL: "/poll", Sold: sells, Captures: []Capture{order}},
			},
			Operations: []Operation{{Name: "refund", After: []int{1}, Steps: []Step{{Name: "refund", URL: url}}}},
		}}, Options{})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = shop.Close() })
		visit := shop.NewVisit([]string{"1"}, 0)
		bought := visit.Buy(t.Context(), 0)
		refund := visit.Operate(t.Context(), 0, "refund")
		if bought.Outcome != workload.Sold || (refund.Err == nil) != wantSent {
			t.Errorf("%s: %+v, then %+v", url, bought, refund)
		}
	}
}

func TestAWatchSeesEveryRequestAndItsTimeIsNotTheServices(t *testing.T) {
	t.Parallel()
	const wait = time.Second
	visit := openTickets(t, Options{Wait: wait}).NewVisit([]string{"1"}, 0)
	var seen []string
	visit.Watch = func(step string) func(Reply) {
		if len(seen) == 2 {
			time.Sleep(wait + time.Millisecond)
		}
		return func(reply Reply) { seen = append(seen, fmt.Sprint(step, reply)) }
	}
	got := visit.Buy(t.Context(), 0)
	want := []string{"hold{200 }", "pay{303 }", "pay{200 again}", "pay{200 sold}"}
	if got.Outcome != workload.Sold || !slices.Equal(seen, want) {
		t.Errorf("%+v after %q", got, seen)
	}
}

func TestAValueInAJobsScriptStaysText(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip(err)
	}
	const name = `O'Brien "the 2nd"; $(echo x) *`
	visit := openTickets(t, Options{}).NewVisit([]string{name}, 0)
	words := visit.Fill([]string{"sh", "-c", `printf '%s|' {buyer} "<{buyer}>" '<{buyer}>' "$0" "${buyer}"`, "{buyer}"})
	got, err := exec.Command(words[0], words[1:]...).CombinedOutput()
	if want := fmt.Sprintf("%s|<%[1]s>|<%[1]s>|%[1]s||", name); string(got) != want || err != nil {
		t.Errorf("printed %s, %v; want %s", got, err, want)
	}
}

func TestAnOperationThatIsLeftHalfwayDidNotGoThrough(t *testing.T) {
	s := serve(t, replying(http.StatusOK, "placed"))
	shop, err := Open(Config{URLs: []string{s.URL}, Flow: &Flow{
		Steps: []Step{{Name: "buy", URL: "/buy", Sold: sells}},
		Operations: []Operation{
			{Name: "halfway", After: []int{0}, Steps: []Step{{URL: "/ask", Leave: 1}, {URL: "/confirm"}}},
			{Name: "whole", After: []int{0}, Steps: []Step{{URL: "/ask"}, {URL: "/confirm", Leave: 1}}},
		},
	}}, Options{Pauses: true})
	if err != nil {
		t.Fatal(err)
	}
	defer shop.Close()
	visit := shop.NewVisit([]string{"1"}, 0)
	got := visit.Operate(t.Context(), 0, "halfway")
	if !got.Ended || got.Outcome != workload.Unknown || got.Err != nil || s.requests.Load() != 1 {
		t.Errorf("left after the first step: %+v, in %d requests", got, s.requests.Load())
	}
	if got := visit.Operate(t.Context(), 0, "whole"); got.Ended {
		t.Errorf("left after the last step: %+v", got)
	}
}
