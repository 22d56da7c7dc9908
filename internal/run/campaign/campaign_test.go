package campaign

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/lockbench/lockbench/internal/fault"
	"github.com/lockbench/lockbench/internal/run/service"
	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/testutil/servertest"
	"github.com/lockbench/lockbench/internal/worker/catalog"
	"github.com/lockbench/lockbench/internal/worker/launch"
	"github.com/lockbench/lockbench/internal/worker/wire"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/strategies/redislock"
	"github.com/lockbench/lockbench/workload/httpshop"
)

type deaf struct{}

func (deaf) Planned(int)                                {}
func (deaf) Tried(results.Result, *results.Trial, bool) {}
func (deaf) Note(string)                                {}

// planned finds the servers of a small steady sale, and starts no worker.
func planned(t *testing.T, config Config, during string) (*Campaign, error) {
	config.Sale = wire.Sale{
		Clients:  4,
		Procs:    2,
		Items:    1,
		Segments: 1,
		Clicks:   1,
		Duration: 9 * time.Second,
		TTL:      time.Second,
	}
	config.Store = strategies.Redis
	config.Launcher = launch.Local{}
	if during != "" {
		var err error
		if config.During, err = fault.ParseDuring(during); err != nil {
			t.Fatal(err)
		}
	}
	c := New(config)
	c.watcher = deaf{}
	t.Cleanup(func() { _ = c.Close() })
	return c, c.plan(t.Context())
}

var (
	embedded = servers.Options{Embedded: true}
	lua      = catalog.Lock(redislock.Lua())
)

func variants(t *testing.T, names ...string) Config {
	shop := service.Shop{
		Config: httpshop.Config{URLs: []string{"localhost:{port}"}}, Copies: 2,
		Command: []string{"shop", "{variant}", "{port}", "{redis}"},
	}
	shops, err := shop.Variants(names, false)
	if err != nil {
		t.Fatal(err)
	}
	config := Config{Variants: names, Shops: shops, Servers: embedded}
	for _, shop := range shops {
		config.Strategies = append(config.Strategies, shop.Entry())
	}
	return config
}

func TestRepeatsAreInterleavedAndEachVariantHasItsOwnServers(t *testing.T) {
	config := variants(t, "a", "b", "c")
	config.Repeat = 3
	c, err := planned(t, config, "")
	if err != nil {
		t.Fatal(err)
	}
	var order string
	used := map[*servers.Service]bool{}
	for _, j := range c.schedule() {
		order += j.trial.Shop.Command[1]
		used[j.trial.Named[strategies.Redis]] = true
	}
	if order != "abcbcacab" || len(used) != 3 {
		t.Errorf("%s, on %d servers", order, len(used))
	}
}

func TestAStrategyRunsOnceForTheValuesThatMeanNothingToIt(t *testing.T) {
	c, err := planned(t, Config{
		Strategies: []catalog.Entry{lua, catalog.Lock(redislock.Semaphore())}, Servers: embedded,
		Sweep: Sweep{"clients": {1, 8}, "permits": {2, 3}},
	}, "")
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, cell := range c.cells {
		r := cell.Result
		got = append(got, fmt.Sprintf("%s/%d/%d/%d", r.Strategy[:3], r.Clients, cell.trial.Procs, r.Permits))
	}
	if want := "[lua/1/1/0 sem/1/1/2 sem/1/1/3 lua/8/2/0 sem/8/2/2 sem/8/2/3]"; fmt.Sprint(got) != want {
		t.Error(got)
	}
}

func TestAStrikeThatHasNoVictimIsRefusedBeforeAnySale(t *testing.T) {
	lock := Config{Strategies: []catalog.Entry{lua}, Servers: embedded}
	for _, c := range []struct {
		config       Config
		during, want string
	}{
		{variants(t, "a", "b"), "postgres:restart@1s", "postgres:restart cannot strike a: it uses no postgres"},
		{variants(t, "a"), "instance3:crash@1s", "no such instance"},
		{lock, "instance1:crash@1s", "no such instance"},
		{lock, "mysql:outage@1s", "it uses no mysql"},
		{lock, "redis:restart@1s", "embedded"},
	} {
		_, err := planned(t, c.config, c.during)
		if _, refused := errors.AsType[Refusal](err); !refused || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: %v", c.during, err)
		}
	}
}

func TestAStrikeThatOnlySomeStrategiesCanMeetSkipsTheOthers(t *testing.T) {
	c, err := planned(t, Config{Strategies: []catalog.Entry{lua, catalog.None()}, Servers: embedded}, "outage@1s")
	if err != nil || c.cells[0].Skipped != "" || !c.cells[1].Inapplicable {
		t.Error(err, c.Results())
	}
}

func TestOnlyTheStruckOneOfALockAndAStoreGetsANewServer(t *testing.T) {
	servertest.StartReal(t, strategies.Redis)
	for _, test := range []struct {
		entry   catalog.Entry
		during  string
		ofStore bool
	}{{lua, "redis:restart@1s", false}, {lua, "redis:store-restart@1s", true},
		{catalog.None(), "redis:restart@1s", true}} {
		c, err := planned(t, Config{Strategies: []catalog.Entry{test.entry}}, test.during)
		if err != nil {
			t.Fatal(err)
		}
		trial := c.cells[0].trial
		own, err := c.giveBreakableServers(t.Context(), &trial)
		if err != nil || len(own) != 1 {
			t.Fatal(own, err)
		}
		if (trial.Store == own[0]) != test.ofStore || trial.StruckBy(trial.During[0].Kind) != own[0] {
			t.Errorf("%s under %s strikes the wrong server", test.entry.Name, test.during)
		}
		own[0].Close()
	}
}
