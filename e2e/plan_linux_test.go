package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func preparePlan(t *testing.T, text, flags string) *command {
	t.Helper()
	path := filepath.Join(t.TempDir(), "plan.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return prepare(t, "plan "+flags, path)
}

func TestAMissedExpectationNamesItsCellAndTheBlockThatWouldMatch(t *testing.T) {
	t.Parallel()
	const plan = `defaults: {embedded: true, clients: 8, stock: 4, procs: 2, hold: 50ms, out: [run.json, run.xml]}
experiments:
  - name: a rush
    strategy: [none, atomic]
`
	c := preparePlan(t, plan+"    expect: {none: safe, atomic: safe}\n", "").exits(1)
	expectText(t, c.stderr.String(), "missed: a rush: none: the plan expects safe, but the result is unsafe",
		"1 passed, 1 missed")
	if run := c.saved("run.json"); run.Command != "plan" || len(run.Experiments[0].Run.Results) != 2 {
		t.Errorf("%+v", run)
	}
	_, block, _ := strings.Cut(c.stderr.String(), "matches 'a rush':\n")
	block, _, _ = strings.Cut(block, "\n\n")
	again := preparePlan(t, plan+block, "").exits(0)
	prepare(t, "diff --max-regress verdict", filepath.Join(c.Dir, "run.json"),
		filepath.Join(again.Dir, "run.json")).exits(0)
}

func TestAPlanGoesOnPastAFailureAndRepeatsNoVariable(t *testing.T) {
	t.Parallel()
	_, hostPort := usersRedis(t)
	c := preparePlan(t, `defaults: {clients: 2, procs: 1, stock: 1}
experiments:
  - name: an adapter that cannot start
    embedded: true
    exec: mine=sh -c 'echo "$0" >&2' ${WORDS}
  - name: a service that echoes
    url: http://${SHOP}/buy?key=${WORDS}
    header: {X-Shop: "${WORDS}"}
    body: '{"key": "${WORDS}"}'
    sold: sold
  - name: a guest
    strategy: atomic
    redis: ${CACHE}
`, "--out r.json --out r.html --out r.md --out r.csv --out r.xml")
	shop := echoingService(t)
	c.with("WORDS=hunter2 \"hunter3/", "SHOP="+shop, "CACHE=redis://"+hostPort+"/0").exits(3)
	if run := c.saved("r.json"); run.Complete || !run.Experiments[2].Run.Complete {
		t.Errorf("%+v", run)
	}
	output := c.everyOutput()
	expectText(t, output, "${WORDS}", "${CACHE}")
	for _, value := range []string{"hunter", shop, hostPort} {
		if i := strings.Index(output, value); i >= 0 {
			t.Errorf("%s shows: %s", value, output[max(0, i-200):i+50])
		}
	}
}
