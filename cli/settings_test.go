package cli

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/lockbench/lockbench/internal/analysis/jsonfield"
	"github.com/lockbench/lockbench/internal/analysis/setting"
	"github.com/lockbench/lockbench/internal/run/campaign"
	"github.com/lockbench/lockbench/internal/run/service"
	"github.com/lockbench/lockbench/results"
)

// A description names its fields as text, which the compiler cannot check.
func TestEverySettingHasTheFieldsThatItNames(t *testing.T) {
	for _, s := range setting.All {
		config := campaign.Config{Shop: new(service.Shop)}
		if s.Use == 0 || s.Help == "" || s != setting.Named(s.Flag) {
			t.Errorf("--%s needs a Use, a Help and a name of its own", s.Flag)
		}
		if s.Into != "" && s.Stored(&config) == nil {
			t.Errorf("--%s: campaign.Config has no field %s", s.Flag, s.Into)
		}
		if s.Label != "" &&
			(!strings.HasPrefix(s.Into, "Sale.") || s.Type.Form != setting.List ||
				!jsonfield.Find(results.Result{}, s.Field()).IsValid()) {
			t.Errorf("--%s sweeps, so it needs a list, a field in wire.Sale, and %s in results.Result",
				s.Flag, s.Field())
		}
		if s.Type.Syntax != setting.Plain && jsonfield.Find(results.Settings{}, s.SettingsField()).IsValid() {
			t.Errorf("--%s may hold a password, and must not be saved", s.Flag)
		}
		for _, sample := range append([]string{"200", "5", "5s", "5%", "true", "."}, s.Type.Choices...) {
			if values, err := s.Type.Values([]string{sample}); err == nil {
				s.Store(&config, values...) // panics if the field has another type
			}
		}
	}
}

func TestFlagsReachTheSavedSettings(t *testing.T) {
	f := readRunFlags(t, "--strategy lua, none --clients 2,3 --hold 1ms,500us --pool 7,8 --add-rtt redis=1ms "+
		"--pipeline --precheck off --seed 9 --require safe,unserved=0")
	f.saved.Again = ""
	want := results.Settings{
		Strategies:       []string{"lua", "none"},
		Faults:           []string{},
		Clients:          []int{2, 3},
		HoldMs:           []float64{1, 0.5},
		Rates:            []float64{},
		Arrivals:         "poisson",
		Procs:            3,
		Stock:            100,
		Items:            1,
		Clicks:           1,
		TTLMs:            10000,
		WaitMs:           30000,
		RetryMinMs:       2,
		RetryMaxMs:       250,
		Pool:             7,
		Pipeline:         true,
		Store:            "redis",
		Repeat:           1,
		Seed:             9,
		Require:          "safe,unserved=0",
		AddRTTByServerMs: map[string]float64{"redis": 1},
	}
	if !reflect.DeepEqual(f.saved, want) {
		t.Errorf("\n got %+v\nwant %+v", f.saved, want)
	}
}

func readRunFlags(t *testing.T, line string) *commandFlags {
	t.Helper()
	known, _ := newCatalog(nil)
	f := defineFlags(new(cobra.Command), known, results.CommandRun)
	if err := cmp.Or(f.set.Parse(rejoinLists(strings.Fields(line))), f.read()); err != nil {
		t.Fatalf("%s: %v", line, err)
	}
	return f
}

func TestAFlagThatWouldHaveNoEffectIsRefused(t *testing.T) {
	const shop = " --url http://127.0.0.1:1/ --sold ok"
	for line, want := range map[string]string{
		"check --trace": "--trace is not a flag of `lockbench check`; it works only with `lockbench` and " +
			"`lockbench faults`",
		"check --history .":    "--history is not a flag of",
		"--sold ok":            "--sold describes a service",
		"--hold 1ms" + shop:    "--hold has no effect on a service",
		"--instances 3" + shop: "--instances needs --service",
	} {
		_, err := lockbench(t, strings.Fields(line)...)
		if statusOf(t.Context(), err) != exitUsage || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %s", line, err, want)
		}
	}
}

func TestTheRestOfAnUnquotedValueIsNotShown(t *testing.T) {
	for _, line := range []string{
		"--header Cookie: hunter", "--header Authorization: Bearer hunter2", "--header X-Key: --hunter2",
		"--body token hunter",
		"--before reset -phunter", "check --exec mine=run hunter", "--redis host=db hunter",
		"plan --header Cookie: hunter2",
	} {
		_, err := lockbench(t, strings.Fields(line)...)
		if statusOf(t.Context(), err) != exitUsage || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%s: %v", line, err)
		}
	}
}

func TestAFlagThatNoChosenStrategyUsesGivesAWarning(t *testing.T) {
	for line, want := range map[string]string{
		"--strategy atomic --ttl 1s --segments 2":                  "segments ttl",
		"--strategy atomic,lua --ttl 1s --segments 2 --redis db:1": "",
		"--strategy lua --mysql mysql://u@db/shop --etcd db:1":     "etcd mysql",
		"--strategy queue --mysql mysql://u@db/shop":               "",
		"--url http://127.0.0.1:1/ --sold ok --store mysql --pool 2 --retry 1s --ttl 1s --embedded": "embedded pool " +
			"retry store ttl",
	} {
		f := readRunFlags(t, line)
		var warned []string
		for _, s := range setting.All {
			if f.ineffective(s.Flag) != "" {
				warned = append(warned, s.Flag)
			}
		}
		slices.Sort(warned)
		if got := strings.Join(warned, " "); got != want {
			t.Errorf("%s: warned of %q, want %q", line, got, want)
		}
	}
}

func TestAPlanWarnsOfKeysThatHaveNoEffect(t *testing.T) {
	p := readPlan(t, `defaults: {strategy: atomic, ttl: 1s, promise: lease, segments: 2}
experiments:
  - {name: a, permits: 2}
  - {name: b, strategy: lua}`)
	const want = `[in the experiment "a", --permits has no effect on atomic line 1: the default promise has no ` +
		`effect on any experiment]`
	if got := fmt.Sprint(p.warnings); got != want {
		t.Error(got)
	}
}
