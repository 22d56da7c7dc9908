package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lockbench/lockbench/results"
)

// A boxOffice holds a seat, and sells it on payment. Its webhook changes nothing, unless it loses an order.
type boxOffice struct {
	losesAnOrder, keepsRefundedSeat bool
	// overbooks is how many seats it holds beyond those that it has.
	overbooks int

	*httptest.Server
	mu   sync.Mutex
	free int
	held map[string]time.Time
	paid []string
	// asked counts the requests by path. mostUnpaid is the most holds at once, and leastThought the
	// shortest time from a hold to its payment.
	asked        map[string]int
	mostUnpaid   int
	leastThought time.Duration
}

func (o *boxOffice) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.asked[r.URL.Path]++
	user := r.FormValue("user")
	order := slices.Index(o.paid, user)
	_, holds := o.held[user]
	switch path := r.URL.Path; {
	case path == "/hold" && (holds || order >= 0):
	case path == "/hold" && o.free == -o.overbooks:
		fmt.Fprint(w, "sold out")
	case path == "/hold":
		o.free--
		o.held[user] = time.Now()
		o.mostUnpaid = max(o.mostUnpaid, len(o.held))
	case path == "/pay" && order < 0:
		o.leastThought = min(o.leastThought, time.Since(o.held[user]))
		delete(o.held, user)
		o.paid = append(o.paid, user)
		fallthrough
	case path == "/pay":
		time.Sleep(5 * time.Millisecond) // longer than between two arrivals, so that payments meet
		fmt.Fprint(w, "paid")
	case path == "/refund", path == "/webhook" && o.losesAnOrder && o.asked[path] == 3:
		o.paid = slices.Delete(o.paid, order, order+1)
		if !o.keepsRefundedSeat {
			o.free++
		}
	case path == "/orders":
		fmt.Fprint(w, strings.Join(o.paid, "\n"))
	case path == "/stock":
		fmt.Fprint(w, o.free)
	}
}

// sell runs a flow of a hold and a payment, each with more keys, and then the rest of the file.
func (o *boxOffice) sell(t *testing.T, load, hold, pay, rest string) results.Trial {
	t.Helper()
	o.held = map[string]time.Time{}
	o.asked = map[string]int{}
	o.leastThought = time.Hour
	o.Server = httptest.NewServer(o)
	t.Cleanup(o.Close)
	get := (&checkoutShop{Server: o.Server}).command
	flow := fmt.Sprintf(`steps:
  - {name: hold, url: '/hold?user={buyer}', sold-out: sold out, %s}
  - {name: pay, url: '/pay?user={buyer}', sold: paid, %s}
%s`, hold, pay, strings.ReplaceAll(rest, "JOB", get("/job?user={buyer}")))
	path := filepath.Join(t.TempDir(), "flow.yaml")
	if err := os.WriteFile(path, []byte(flow), 0o600); err != nil {
		t.Fatal(err)
	}
	return sell(t, load, "--url", o.URL, "--flow", path, "--count-pending", "echo 0",
		"--list-orders", get("/orders"), "--count-stock", get("/stock")).Results[0].Trials[0]
}

func TestAPauseIsNoPartOfAnyLatencyAndHoldsNoThread(t *testing.T) {
	t.Parallel()
	const pause = 2 * time.Second
	for name, c := range map[string]struct{ load, pay string }{
		"a rush":        {load: "--clients 30"},
		"at a barrier":  {load: "--clients 30", pay: "together: true"},
		"an open loop":  {load: "--rate 300 --duration 100ms --arrivals even"},
		"a closed loop": {load: "--clients 30 --duration 100ms"},
		"impatient":     {load: "--clients 30 --patience 1900ms"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			office := &boxOffice{free: 25}
			trial := office.sell(t, c.load+" --procs 1 --threads 4", "", "pause: 2s, "+c.pay, "")
			if office.leastThought < pause || office.mostUnpaid != 25 {
				t.Errorf("%d buyers thought at once, for at least %v", office.mostUnpaid, office.leastThought)
			}
			slowest := max(trial.Latency[results.LatencyAll].MaxMs, trial.Steps[1].Latency.MaxMs)
			if slowest >= results.Ms(pause) || trial.Outcomes.Sold != 25 || trial.Unserved > 0 {
				t.Errorf("the slowest took %.0f ms; %d unserved: %+v", slowest, trial.Unserved, trial.Outcomes)
			}
			if trial.Verdict != results.Safe {
				t.Errorf("%s: %s", trial.Verdict, trial.Evidence)
			}
		})
	}
}

func TestBuyersWhoWalkAwayAreNeitherFailedNorUnserved(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		load, pay string
		clicks    int64
	}{
		"a rush":       {"--clients 30", "", 1},
		"at a barrier": {"--clients 30", "together: true", 1},
		"two clicks":   {"--clients 60 --clicks 2 --ramp 300ms", "pause: 1ms..20ms", 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			office := &boxOffice{free: 20}
			trial := office.sell(t, c.load, "leave: 25%", c.pay, "")
			if trial.Outcomes.Abandoned != 5*c.clicks || trial.Abandoned != 5*c.clicks || len(office.held) != 5 {
				t.Errorf("%d holds are left: %+v", len(office.held), trial.Outcomes)
			}
			if trial.Verdict != results.Safe || trial.Unserved > 0 || trial.Sold != 15 {
				t.Errorf("%s, with %d sold and %d unserved: %s",
					trial.Verdict, trial.Sold, trial.Unserved, trial.Evidence)
			}
			expectText(t, trial.Evidence, "5 units that buyers who walked away may hold")
		})
	}
}

func TestAShareOfTheBuyersRunEachOperation(t *testing.T) {
	t.Parallel()
	const operations = `operations:
  webhook: {after: pay, share: 100%, steps: [{url: '/webhook?user={buyer}', pause: 5ms}]}
  refund: {after: pay, share: 20%, steps: [{url: '/refund?user={buyer}'}]}
  idle: {after: pay, steps: [{url: /idle}]}
  job:
    after: [hold, pay]
    share: 0.1%
    run: >-
      JOB
`
	for name, c := range map[string]struct {
		office   *boxOffice
		want     results.Verdict
		evidence string
	}{
		"sound":                  {&boxOffice{free: 20}, results.Safe, ""},
		"keeps a refunded seat":  {&boxOffice{free: 20, keepsRefundedSeat: true}, results.Unsafe, "4 units leaked"},
		"a webhook loses a sale": {&boxOffice{free: 20, losesAnOrder: true}, results.Inconclusive, "can have no order"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			operations := operations
			if c.office.losesAnOrder { // or another operation may be of the same order, and explain it
				operations, _, _ = strings.Cut(operations, "  refund:")
			}
			trial := c.office.sell(t, "--clients 30", "", "together: true", operations)
			if trial.Verdict != c.want || !strings.Contains(trial.Evidence, c.evidence) {
				t.Errorf("%s: %s", trial.Verdict, trial.Evidence)
			}
			var rows []string
			for _, step := range trial.Steps[2:] {
				rows = append(rows, fmt.Sprint(step.Name, " ", step.Count, "=", c.office.asked["/"+step.Name]))
			}
			want := []string{"webhook 20=20", "refund 4=4", "job 1=1"}
			if c.office.losesAnOrder {
				want = want[:1]
			}
			if !slices.Equal(rows, want) {
				t.Errorf("rows against requests: %q", rows)
			}
		})
	}
}

func TestNeitherLeaversNorCancelsHideAnOversell(t *testing.T) {
	t.Parallel()
	const cancel = "operations: {cancel: {after: pay, share: 25%, steps: [{url: '/refund?user={buyer}', pause: 3s}]}}"
	for name, c := range map[string]struct{ hold, rest string }{
		"leavers": {hold: "leave: 25%"},
		"cancels": {rest: cancel},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			trial := (&boxOffice{free: 18, overbooks: 2}).sell(t, "--clients 30", c.hold, "", c.rest)
			if trial.Verdict != results.Unsafe || trial.Sold != 15 || *trial.Oversold != 2 {
				t.Errorf("%s, with %d sold: %s", trial.Verdict, trial.Sold, trial.Evidence)
			}
		})
	}
}

func TestTheFlagOutranksTheFlowsShareOfCancels(t *testing.T) {
	t.Parallel()
	const cancel = "operations: {cancel: {after: pay, share: 25%, steps: [{url: '/refund?user={buyer}'}]}}"
	office := &boxOffice{free: 20}
	trial := office.sell(t, "--clients 30 --cancel 0%", "", "", cancel)
	if trial.Verdict != results.Safe || office.asked["/refund"] > 0 {
		t.Errorf("%s, after %d cancels: %s", trial.Verdict, office.asked["/refund"], trial.Evidence)
	}
}

func TestAnOperationThatNeverRanInTheSaleLeavesTheSaleInconclusive(t *testing.T) {
	t.Parallel()
	// The only buyer who is picked comes in the warm-up.
	const survey = "operations: {survey: {after: pay, share: 0.01%, steps: [{url: /survey}]}}"
	trial := (&boxOffice{free: 10_000}).sell(t, "--clients 4 --warmup 500ms --duration 200ms", "", "", survey)
	if trial.Verdict != results.Inconclusive {
		t.Errorf("%s: %s", trial.Verdict, trial.Evidence)
	}
	expectText(t, trial.Evidence, `no buyer ran the operation "survey"`)
}
