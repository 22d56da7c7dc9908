package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/internal/testutil/servertest"
)

// With this as its first argument, the test binary is a shop that asks whether a person has ordered, and then sells.
func init() {
	if len(os.Args) != 4 || os.Args[1] != "e2e-racy-shop" {
		return
	}
	db := redis.NewClient(&redis.Options{Addr: "127.0.0.1:" + os.Args[3]})
	panic(http.ListenAndServe("127.0.0.1:"+os.Args[2], http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx := r.Context()
		_, value, _ := strings.Cut(r.URL.RawQuery, "=")
		switch {
		case r.URL.Path == "/reset":
			db.FlushDB(ctx)
			db.Set(ctx, "stock", value, 0)
		case r.URL.Path == "/orders":
			fmt.Fprint(w, strings.Join(db.LRange(ctx, "orders", 0, -1).Val(), "\n"))
		case r.URL.Path == "/stock":
			fmt.Fprint(w, db.Get(ctx, "stock").Val())
		case db.SIsMember(ctx, "buyers", value).Val():
			fmt.Fprint(w, "one each")
		case db.Decr(ctx, "stock").Val() < 0:
			db.Incr(ctx, "stock")
			fmt.Fprint(w, "sold out")
		default:
			db.SAdd(ctx, "buyers", value)
			db.RPush(ctx, "orders", value)
			fmt.Fprint(w, "bought")
		}
	})))
}

// The plan's shared settings are for sales too, and a check takes those that it can use.
const checkOfAService = `
defaults:
  service: SELF e2e-racy-shop {port} {redis_port}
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
	plan := strings.ReplaceAll(checkOfAService, "SELF", c.Path)
	if err := os.WriteFile(filepath.Join(c.Dir, "plan.yaml"), []byte(plan), 0o600); err != nil {
		t.Fatal(err)
	}
	c.exits(1)
	const evidence, again = "Buyer 1 clicked twice and has 2 orders.", "--experiment double-click/redis-decr-stock"
	sides := []string{evidence, "second click, instance 2", "SISMEMBER buyers", "held back here", again}
	for name, wanted := range map[string][]string{
		"":         {"one-each", "The first click reads"}, // a plan's terminal report is a summary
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
