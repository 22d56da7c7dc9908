package servicecheck

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lockbench/lockbench/internal/run/service"
	"github.com/lockbench/lockbench/internal/testutil/servertest"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/workload/httpshop"
)

func TestMain(m *testing.M) {
	racyMain()
	ticketsMain()
	os.Exit(m.Run())
}

type quiet struct{}

func (quiet) Planned(int)                                {}
func (quiet) Tried(results.Result, *results.Trial, bool) {}
func (quiet) Note(string)                                {}

const base = "http://127.0.0.1:{port}"

func get(path string) []string { return []string{"curl", "-fsS", base + path} }

// A trial is a check of one of the test's shops.
type trial struct {
	design, servers string
	// only is a promise or an experiment.
	only   string
	change func(*testing.T, *Config)
	// want has each promise that is not kept, with the experiment that breaks it or the start of its reason.
	want map[string]string
	// shows is part of a finding as it is saved.
	shows string
	// fails is part of the error with which the check ends.
	fails string
	// saw, if set, is given the result.
	saw *results.Result
}

// runAll is not held to -parallel, because a check mostly waits.
func runAll(t *testing.T, trials map[string]trial) {
	t.Parallel()
	var running sync.WaitGroup
	turns := make(chan struct{}, 6) // more would starve each other's services
	for name, tr := range trials {
		turns <- struct{}{}
		running.Go(func() {
			t.Run(name, tr.run)
			<-turns
		})
	}
	running.Wait()
}

func (tr trial) run(t *testing.T) {
	if _, err := exec.LookPath("curl"); err != nil {
		servertest.Missing(t, "curl")
	}
	shop := &service.Shop{
		Config: httpshop.Config{
			URLs:    []string{base + "/buy?user={buyer}"},
			Sold:    saysBought,
			SoldOut: saysSoldOut,
			Limit:   saysOneEach,
		},
		Command: append(
			[]string{os.Args[0], asRacyShop, tr.design, "{port}"},
			strings.Fields(tr.servers)...),
		Copies:     2,
		Before:     get("/reset?stock={stock}"),
		ListOrders: get("/orders"),
		CountStock: [][]string{get("/stock")},
	}
	config := Config{
		Shop:     shop,
		Wait:     time.Minute,
		OneEach:  true,
		Promises: Promises(),
		Again:    func(experiment string) string { return experiment },
		Patience: service.Patience{
			Every:       20 * time.Millisecond,
			Still:       300 * time.Millisecond,
			Disagreeing: 2 * time.Second,
			Longest:     time.Minute,
		},
	}
	if strings.Contains(tr.only, "/") {
		config.Experiment = tr.only
	} else if tr.only != "" {
		config.Promises = strings.Split(tr.only, ",")
	}
	if tr.change != nil {
		tr.change(t, &config)
	}
	check := New(config)
	defer check.Close()
	err := check.Run(t.Context(), quiet{})
	if tr.fails != "" && err != nil && strings.Contains(err.Error(), tr.fails) && check.Results() == nil {
		return
	}
	servertest.Require(t, err)
	result := check.Results()[0]
	if tr.fails != "" {
		t.Fatalf("the check should have failed with %s", tr.fails)
	}
	if tr.saw != nil {
		*tr.saw = result
	}
	if slices.ContainsFunc(result.Servers, func(s results.Server) bool { return s.Origin == results.OriginEmbedded }) {
		servertest.Missing(t, "redis-server")
	}
	saved, _ := json.Marshal(result.Promises)
	for _, p := range result.Promises {
		got := p.Reason
		if len(p.Findings) > 0 {
			got = p.Findings[0].Experiment
		}
		want := tr.want[p.Name]
		if p.Status != results.StatusNotApplicable && (want == "") != (p.Status == results.StatusKept) ||
			!strings.HasPrefix(got, want) {
			t.Errorf("%s is %s (%s), want %s\n%s", p.Name, p.Status, got, cmp.Or(want, "kept"), saved)
		}
	}
	if !strings.Contains(string(saved), tr.shows) || strings.Contains(string(saved), "zoe") {
		t.Errorf("the result should show %s, and nobody's name:\n%s", tr.shows, saved)
	}
}

func withNames(t *testing.T, c *Config) {
	path, rows := filepath.Join(t.TempDir(), "buyers.csv"), "name\n"
	for letter := 'a'; letter <= 'h'; letter++ {
		rows += fmt.Sprintf("zoe%c\n", letter)
	}
	if err := cmp.Or(os.WriteFile(path, []byte(rows), 0o600), c.LoadBuyers(path)); err != nil {
		t.Fatal(err)
	}
}

// flawed are checked here at the experiment that breaks them, and by the long test in a whole search.
var flawed = map[string]trial{
	"a lock that is released before the commit": {
		design:  unlocksBeforeCommit,
		servers: "{redis} {mysql}",
		want:    map[string]string{oneEach: "double-click/mysql-commit"},
		shows: `{"side":1,"server":"redis","text":"EVAL (GET, DEL) ` +
			`lock:?"},{"side":1,"server":"mysql","text":"COMMIT","mark":"held back ` +
			`here"},{"side":2,"server":"redis","text":"SET lock:? EX NX"}`,
	},
	"a check and then an act": {
		design:  checksThenActs,
		servers: "{redis}",
		change:  withNames,
		want:    map[string]string{oneEach: "double-click/redis-eval-stock"},
		shows:   "INCR visits:?",
	},
	"a consumer that acknowledges too early": {
		design:  acksEarly,
		servers: "{redis}",
		want:    map[string]string{crash: "crash/redis-lrem-working/reply-lost"},
		shows:   "but the orders are 0",
	},
	"a consumer that stores an order twice": {
		design:  storesTwice,
		servers: "{redis}",
		want:    map[string]string{crash: "crash/redis-eval-orders/reply-lost"},
		shows:   "ordered once and has 2 orders",
	},
}

func TestEachFlawShowsInTheExperimentOfItsName(t *testing.T) {
	trials := map[string]trial{}
	for name, tr := range flawed {
		for _, experiment := range tr.want {
			tr.only = experiment
		}
		trials[name] = tr
	}
	runAll(t, trials)
}

func everyPromise(reason string) map[string]string {
	return map[string]string{stock: reason, oneEach: reason, replies: reason, crash: reason}
}

func TestASoundShopKeepsItsPromisesUnlessTheyCannotBeTested(t *testing.T) {
	runAll(t, map[string]trial{
		"every race": {design: sound, servers: "{redis}", only: oneEach},
		"a slow heartbeat is no request of the purchase": {
			design: beatsSlowly, servers: "{redis}", only: "two-buyers/redis-incr-beats",
			change: func(_ *testing.T, c *Config) { c.Copies = 1 },
			shows:  `"name":"stock","status":"kept","experiments":3`,
		},
		"a purchase that fails": {
			design:  sound,
			servers: "{redis}",
			want:    everyPromise("a purchase with nobody else about did not succeed"),
			change: func(_ *testing.T, c *Config) {
				c.Sold = "paid"
			},
		},
	})
}
