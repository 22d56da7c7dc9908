package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lockbench/lockbench/internal/testutil/racyshop"
	"github.com/lockbench/lockbench/internal/testutil/servertest"
)

// The plan's shared settings are for sales too, and a check takes those that it can use.
const checkOfAService = `
defaults:
  service: SELF racyshop DESIGN {port} {redis}
  url: http://127.0.0.1:{port}/buy?token={buyer}
  header: "Authorization: Bearer ${SHOP_TOKEN}"
  sold: bought
  sold-out: sold out
  limit: one each
  before: curl -fsS http://127.0.0.1:{port}/reset?stock={stock}
  list-orders: curl -fsS http://127.0.0.1:{port}/orders
  count-stock: curl -fsS http://127.0.0.1:{port}/stock
  count-pending: echo 0
  seed: 7
experiments:
  - name: races
    command: check
    promise: one-each
    require: safe
    expect:
      http: {one-each: kept}
`

func TestAFindingAboutAServiceShowsBothPurchasesInEveryReport(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("curl"); err != nil {
		servertest.Missing(t, "curl")
	}
	c := prepare(t, "plan plan.yaml --out run.json --out run.html --out run.md --out run.xml")
	c = c.with("SHOP_TOKEN=s3cret-token")
	plan := strings.NewReplacer("SELF", c.Path, "DESIGN", racyshop.ChecksThenActs).Replace(checkOfAService)
	if err := os.WriteFile(filepath.Join(c.Dir, "plan.yaml"), []byte(plan), 0o600); err != nil {
		t.Fatal(err)
	}
	c.exits(1)
	const evidence, again = "Buyer 1 clicked twice and has 2 orders.", "--experiment double-click/redis-eval-stock"
	sides := []string{evidence, "second click, instance 2", "SISMEMBER buyers", "held back here", again}
	for name, wanted := range map[string][]string{
		"":         {"BROKEN", "one-each"}, // a plan's terminal report is a summary
		"run.html": sides,
		"run.md":   sides,
		"run.json": sides,
		"run.xml":  {"<failure", evidence},
	} {
		content := c.stdout.Bytes()
		if name != "" {
			content, _ = os.ReadFile(filepath.Join(c.Dir, name))
		}
		for _, want := range wanted {
			if !strings.Contains(string(content), want) || strings.Contains(string(content), "s3cret") {
				t.Errorf("the report %q should show %q, and no secret:\n%.3000s", name, want, content)
			}
		}
	}
}

func TestACheckSaysWhatItLacksAndWhatItCannotUse(t *testing.T) {
	t.Parallel()
	const url = "check --url http://127.0.0.1:{port}/buy --sold bought "
	for words, want := range map[string]string{
		url: "give --service",
		url + "--service {port}{redis} --redis 127.0.0.1:1":        "give --before",
		"check --service {port}":                                   "--service needs --url",
		"check --stock 5":                                          "--stock is for the check of a service",
		"check --promise one-each":                                 "one-each",
		url + "--service {port} --before true --promise exclusion": "exclusion",
		url + "--service {port} --before true --seed 1":            "--seed has no effect on a service",
		url + "--service {port} --before true --experiment commit": "is not an experiment on a service",
	} {
		if c := prepare(t, words).exits(2); !strings.Contains(c.stderr.String(), want) {
			t.Errorf("lockbench %s should say %q: %s", words, want, &c.stderr)
		}
	}
}
