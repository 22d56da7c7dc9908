package e2e

import (
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lockbench/lockbench/results"
)

func TestAServiceIsJudgedByItsRepliesAndItsOrders(t *testing.T) {
	t.Parallel()
	const counts, list, pending = "count-orders count-stock", "list-orders count-stock", " count-pending"
	var all sync.WaitGroup // these mostly wait, so more run at once than t.Parallel allows
	for name, c := range map[string]struct {
		shop         *testShop
		counts, load string
		want         results.Verdict
		evidence     string
	}{
		"sound": {&testShop{units: 5}, counts, "--clients 40 --clicks 4", results.Safe, ""},
		"never runs out": {&testShop{units: 20}, counts + pending, "--clients 40 --clicks 4 --stock 20",
			results.Inconclusive, "nobody competed for the last unit"},
		"twice, by replies": {&testShop{units: 99, twice: true}, "", "--clients 40 --clicks 4 --stock 99",
			results.Unsafe, "30 duplicate orders"},
		"twice, by list": {&testShop{units: 99, twice: true, sameReply: true}, list, "--clients 40 --clicks 4",
			results.Unsafe, "30 duplicate orders"},
		"idempotent": {&testShop{units: 5, idempotent: true}, list + pending, "--clients 40 --clicks 4",
			results.Safe, ""},
		"later":            {&testShop{units: 20, later: true}, counts, "--clients 40", results.Safe, ""},
		"later, and asked": {&testShop{units: 20, later: true}, counts + pending, "--clients 40", results.Safe, ""},
		"stored again": {&testShop{units: 99, redelivers: "7"}, list, "--clients 40", results.Unsafe,
			"1 duplicate order"},
		"same reply": {&testShop{units: 20, sameReply: true}, counts, "--clients 40", results.Safe, ""},
		"an order is lost": {&testShop{units: 99, loses: "7"}, list + pending, "--clients 40", results.Unsafe,
			"1 order lost"},
		"a unit leaks": {&testShop{units: 99, leaks: "7"}, list + pending, "--clients 40", results.Unsafe,
			"1 unit leaked"},
		"a stale cache": {&testShop{units: 20, staleCache: true}, list + pending + " count-stock/cache",
			"--clients 40", results.Unsafe, "by 19 in --count-stock number 2"},
		"turned away": {&testShop{units: 99, turnsAway: "7"}, list + pending, "--clients 40",
			results.Inconclusive, "1 of 40 buyers were told that they already have"},
		"no reply matches": {&testShop{units: 20, soldOutFlag: "gone"}, list + pending, "--clients 40",
			results.Inconclusive, "20 of 40 replies matched none"},
		"a reply is lost": {&testShop{units: 39, hangsUpOn: "7"}, list + pending, "--clients 40", results.Safe, ""},
		"less than --stock": {&testShop{units: 10}, "", "--clients 40 --stock 100", results.Inconclusive,
			"only 10 of 100 units"},
		"idle close": {&testShop{units: 999, idleTimeout: time.Second, work: 10 * time.Millisecond},
			list + pending, "--clients 50 --rate 100 --duration 3s", results.Safe, ""},
	} {
		all.Go(func() {
			t.Run(name, func(t *testing.T) {
				result := sell(t, "", append(c.shop.open(t).flags(strings.Fields(c.counts)...),
					strings.Fields(c.load)...)...).Results[0]
				expectVerdict(t, result, c.want)
				trial := result.Trials[0]
				expectText(t, trial.Evidence, c.evidence)
				if trial.DrainMs != nil && !c.shop.later && c.shop.redelivers == "" {
					t.Errorf("drain_ms is %v, though no order came late", *trial.DrainMs)
				}
				culprit := c.shop.loses + c.shop.redelivers + c.shop.leaks
				if culprit != "" && !slices.ContainsFunc(trial.Culprits,
					func(c results.Culprit) bool { return c.Buyer == culprit }) {
					t.Errorf("buyer %s is not among the culprits: %+v", culprit, trial.Culprits)
				}
				c.shop.mu.Lock()
				defer c.shop.mu.Unlock()
				if trial.Sold != int64(len(c.shop.orders)) || int(trial.Attempts-trial.Unserved) > len(c.shop.asked) ||
					int(trial.Attempts) < len(c.shop.asked) {
					t.Errorf("sold %d in %d attempts; the shop has %d orders from %d requests", trial.Sold,
						trial.Attempts, len(c.shop.orders), len(c.shop.asked))
				}
			})
		})
	}
	all.Wait()
}

func TestBuyersAreNumberedFromOneWithoutJumps(t *testing.T) {
	t.Parallel()
	for _, load := range []string{"--clients 25", "--clients 5 --duration 200ms"} {
		shop := (&testShop{units: 1}).open(t)
		sell(t, load, shop.flags()...)
		var numbers []int
		for _, user := range shop.asked {
			n, _ := strconv.Atoi(user)
			numbers = append(numbers, n)
		}
		slices.Sort(numbers)
		// The sale's end may cut off each client's last attempt before it is sent.
		if n := len(numbers); n == 0 || numbers[0] != 1 || numbers[n-1] > n+5 || len(slices.Compact(numbers)) != n {
			t.Errorf("%s: got %v", load, numbers)
		}
	}
}

func buyersFile(t *testing.T, rows int, token string) string {
	content := "\ufeffOur buyers\r\n\r\nID;Token\r\n"
	for i := range rows {
		content += fmt.Sprintf("u%d;\"%s-u%[1]d\"\r\n", i, token)
	}
	path := filepath.Join(t.TempDir(), "buyers.csv")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestBuyersLogInFromAFile(t *testing.T) {
	t.Parallel()
	shop := (&testShop{units: 10, login: true}).open(t)
	login := func(file string, counts ...string) []string {
		return append(shop.flags(counts...), "--header", "Authorization: Bearer {token}", "--buyers", file)
	}
	file := buyersFile(t, 20, "hunter2")
	expectVerdict(t, sell(t, "--clients 20 --stock 10", login(file, "list-orders")...).Results[0], results.Safe)
	expectText(t, prepare(t, "--clients 21", login(file)...).exits(2).stderr.String(), "20 rows", "needs 21")
	expectText(t, prepare(t, "--clients 20 --body {mail}", login(file)...).exits(2).stderr.String(), "{mail}")
	expectText(t, prepare(t, "--clients 20",
		append(login(file), "--header", "X-Auth: Bearer {tokn}")...).exits(2).stderr.String(), "{tokn}")

	c := prepare(t, "--clients 20 --out run.json --out run.html --out run.md",
		login(buyersFile(t, 20, "swordfish"))...).exits(0)
	expectText(t, c.stdout.String(), "401", "log in first")
	got := c.saved("run.json").Results[0].Trials[0].Unmatched
	if len(got) != 1 || got[0].Status != 401 || got[0].Count != 20 {
		t.Errorf("unmatched: %+v", got)
	}
	for _, name := range []string{"run.json", "run.html", "run.md"} {
		saved, _ := os.ReadFile(filepath.Join(c.Dir, name))
		if strings.Contains(string(saved)+c.stdout.String()+c.stderr.String(), "swordf") {
			t.Errorf("%s or the terminal has a token", name)
		}
	}
}

func TestTheAuthorityOfTLSCAReachesTheURL(t *testing.T) {
	t.Parallel()
	shop := (&testShop{units: 2, secure: true}).open(t)
	ca := filepath.Join(t.TempDir(), "ca.pem")
	err := os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: shop.Certificate().Raw}), 0o600)
	if err != nil {
		t.Fatal(err)
	}
	expectVerdict(t, sell(t, "--clients 4 --stock 2", append(shop.flags(), "--tls-ca", ca)...).Results[0], results.Safe)
}

func TestAnInstanceThatExitsEndsTheRunWithItsLastLines(t *testing.T) {
	t.Parallel()
	c := prepare(t, "--url http://127.0.0.1:{port}/ --sold ok --header A:{token} --clients 2", "--buyers",
		buyersFile(t, 2, "swordfish"),
		"--service", `sh -c 'echo starting on {port}; echo no database for swordfish-u1 >&2; exit 7'`).exits(3)
	expectText(t, c.stderr.String(), "exit status 7", "starting on ", "no database for ***")
	if left, _ := os.ReadDir(c.temp); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}
