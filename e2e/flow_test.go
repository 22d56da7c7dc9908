package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lockbench/lockbench/results"
)

func TestAFlowIsJudgedLikeASingleRequest(t *testing.T) {
	t.Parallel()
	const rush = "--clients 40 --stock 10"
	for name, c := range map[string]struct {
		shop *checkoutShop
		load string
		want results.Verdict
		// people is how many log in, or zero where the pace decides.
		people   int
		evidence string
	}{
		"sound":          {&checkoutShop{}, rush, results.Safe, 40, ""},
		"two clicks":     {&checkoutShop{}, rush + " --clicks 2", results.Safe, 20, ""},
		"cancels":        {&checkoutShop{}, rush + " --clicks 2 --cancel 50%", results.Safe, 20, ""},
		"checks early":   {&checkoutShop{checksEarly: true}, rush, results.Unsafe, 40, "30 units oversold"},
		"keeps the unit": {&checkoutShop{keepsUnit: true}, rush + " --cancel 20%", results.Unsafe, 40, "leaked"},
		"cannot cancel": {&checkoutShop{refuses: "/cancel"}, rush + " --cancel 50%", results.Inconclusive, 40,
			"'give back'"},
		"cannot poll": {&checkoutShop{refuses: "/result"}, rush, results.Inconclusive, 40,
			"failed for every buyer who reached it: in the step 'poll'"},
		"after a warm-up": {&checkoutShop{}, rush + " --warmup 200ms", results.Safe, 0, ""},
		"a steady sale":   {&checkoutShop{}, "--rate 200 --duration 500ms --cancel 10%", results.Safe, 0, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			shop := c.shop.open(t)
			result := sell(t, c.load, shop.flags(t)...).Results[0]
			expectVerdict(t, result, c.want)
			trial := result.Trials[0]
			expectText(t, trial.Evidence, c.evidence)
			login, checkOut, cancel := trial.Steps[0], trial.Steps[2], trial.Steps[4]
			if c.people > 0 && (shop.count("/login") != c.people || login.Count != int64(c.people) ||
				login.Requests != 2*login.Count) {
				t.Errorf("the shop saw %d logins, want %d: %+v", shop.count("/login"), c.people, login)
			}
			if strings.Contains(c.load, rush) && (shop.lateCarts > 0 || trial.Attempts != 40 || checkOut.Count != 40 ||
				checkOut.Latency.Count != 40) {
				t.Errorf("%d carts were filled after the race began; %d attempts: %+v", shop.lateCarts, trial.Attempts,
					checkOut)
			}
			if cancel.Count != int64(shop.count("/cancel")) || (cancel.Count > 0) != strings.Contains(c.load,
				"--cancel") || trial.Sold != int64(len(shop.orders)) {
				t.Errorf("the shop saw %d cancels and has %d orders; sold %d: %+v", shop.count("/cancel"),
					len(shop.orders), trial.Sold, cancel)
			}
			if strings.Contains(c.load, "--warmup") && (shop.count("/reset") != 2 || shop.count("/login") <= 40) {
				t.Errorf("%d resets and %d logins", shop.count("/reset"), shop.count("/login"))
			}
		})
	}
}

func expectNoFlowSecrets(t *testing.T, output string) {
	t.Helper()
	for _, secret := range []string{"oatmeal", "swordfish", "marzipan", "hunter2"} {
		if strings.Contains(output, secret) {
			t.Errorf("%s is in:\n%s", secret, output)
		}
	}
}

func TestAStepThatFailsForEverybodyEndsTheRunBeforeTheSale(t *testing.T) {
	t.Parallel()
	for _, load := range []string{"--clients 40", "--clients 4 --duration 10m"} {
		shop := (&checkoutShop{refuses: "/cart"}).open(t)
		c := prepare(t, load, shop.flags(t)...).exits(3)
		expectText(t, c.stderr.String(), "'fill the cart'", "403", "The reply began: not for you")
		expectNoFlowSecrets(t, c.stdout.String()+c.stderr.String())
		if shop.count("/checkout") > 0 || strings.Count(c.stderr.String(), "not for you") != 1 {
			t.Errorf("%d checkouts, and:\n%s", shop.count("/checkout"), &c.stderr)
		}
	}
}

func TestATraceShowsEachRequestOfAFlowWithoutItsSecrets(t *testing.T) {
	t.Parallel()
	c := prepare(t, "--trace --out run.json --out run.html", (&checkoutShop{}).open(t).flags(t)...).exits(0)
	expectText(t, c.stdout.String(), "POST /login | user=1&password=***", "follows the redirect", "captures cart = ***",
		"POST /checkout?cart={cart}", "<- 429", "=> sold", "check out (races)")
	saved, _ := os.ReadFile(filepath.Join(c.Dir, "run.json"))
	page, _ := os.ReadFile(filepath.Join(c.Dir, "run.html"))
	expectText(t, string(page), "check out (races)")
	expectNoFlowSecrets(t, fmt.Sprintf("%s%s%s%s", &c.stdout, &c.stderr, saved, page))
}

func TestAPlanTakesAFlowInPlaceAndNamesTheLineOfItsMistake(t *testing.T) {
	t.Parallel()
	shop := (&checkoutShop{}).open(t)
	flags, defaults := shop.flags(t), map[string]string{"clients": "20", "stock": "5"}
	for i := 0; i < len(flags); i += 2 {
		defaults[strings.TrimPrefix(flags[i], "--")] = flags[i+1]
	}
	inJSON, _ := json.Marshal(defaults)
	plan := fmt.Sprintf("defaults: %s\nexperiments:\n  - name: from a file\n  - name: in place\n    flow:%s", inJSON,
		strings.ReplaceAll(checkoutFlow, "\n", "\n      "))
	run := func(plan string, status int) *command {
		c := prepare(t, "plan plan.yaml --format json --require safe")
		if err := os.WriteFile(filepath.Join(c.Dir, "plan.yaml"), []byte(plan), 0o600); err != nil {
			t.Fatal(err)
		}
		return c.exits(status)
	}
	expectText(t, run(strings.Replace(plan, "/checkout?cart={cart}", "/checkout?cart={carte}", 1), 2).stderr.String(),
		"plan.yaml: line 21: ", "{carte}")
	if shop.count("/reset") > 0 {
		t.Error("something ran before the whole plan was checked")
	}
	expectNoFlowSecrets(t, run(plan, 0).stdout.String())
	if shop.count("/login") != 40 {
		t.Errorf("%d logins in two sales of 20", shop.count("/login"))
	}
}

func TestSetupRunsOnceBeforeTheFirstTrial(t *testing.T) {
	t.Parallel()
	shop := (&checkoutShop{}).open(t)
	sell(t, "--clients 4 --stock 2 --repeat 2", append(shop.flags(t), "--setup", shop.command("/setup"))...)
	if shop.count("/setup") != 1 || shop.count("/reset") != 2 {
		t.Errorf("--setup ran %d times, and --before %d", shop.count("/setup"), shop.count("/reset"))
	}
}
