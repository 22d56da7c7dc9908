package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func writePlan(t *testing.T, text string) (path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "plan.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func readPlan(t *testing.T, text string) *planCommand {
	t.Helper()
	known, _ := newCatalog(nil)
	p := &planCommand{commandFlags: defineFlags(new(cobra.Command), known, planCommands...)}
	if err := p.readFile(writePlan(t, text)); err != nil {
		t.Fatal(err)
	}
	return p
}

func dryRun(t *testing.T, text string, flags ...string) (string, error) {
	t.Helper()
	return lockbench(t, append([]string{"plan", writePlan(t, text), "--dry-run"}, flags...)...)
}

const cleanPlan = `defaults: {hold: 5ms, strategy: [watchdog, atomic], duration: 2s, require: "safe,p99<2s"}
experiments:
  - name: a rush
    duration: null
    add-rtt: 1ms
    pipeline: true
  - name: promises
    command: check
    expect: {watchdog: {reentry: kept}}
`

func TestAPlanIsTheSameHoweverItIsWritten(t *testing.T) {
	const want = `# a rush
lockbench --hold 5ms --strategy watchdog,atomic --require 'safe,p99<2s' --add-rtt 1ms --pipeline

# promises
lockbench check --strategy watchdog --require safe
`
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(cleanPlan) }
	for name, text := range map[string]string{
		"clean":    cleanPlan,
		"Windows":  "\uFEFF" + with("\n", "\r\n"),
		"UTF-16":   "\xff\xfe" + strings.Join(strings.Split(cleanPlan, ""), "\x00") + "\x00",
		"comments": "---\n# a plan\n" + with("\n", " # why\n\n") + "---\n",
		"keys": with("defaults", "Defaults", "add-rtt", "ADD_RTT", "hold", "--hold", "command: check",
			"Command: Check", "{watchdog: {reentry: kept", "{WatchDog: {Reentry: Kept"),
		"lists": with("[watchdog, atomic]", `"watchdog,atomic"`, `"safe,p99<2s"`, "[safe, p99<2s]", "1ms",
			"\n      - 1ms", "true", "yes"),
		"anchors": "x-far: &far {add-rtt: 1ms, pipeline: on}\n" + with("add-rtt: 1ms\n    pipeline: true", "<<: *far"),
	} {
		if got, err := dryRun(t, text); got != want {
			t.Errorf("%s: %v\n%s", name, err, got)
		}
	}
}

func TestTheCommandLineOverridesAPlanAndPicksFromIt(t *testing.T) {
	got, err := dryRun(t, cleanPlan, "--only", "A  Rush", "--strategy", "lua", "--pipeline=false", "--clients", "5")
	if want := "# a rush\nlockbench --hold 5ms --require 'safe,p99<2s' --add-rtt 1ms --strategy lua " +
		"--pipeline=false --clients 5\n"; got != want {
		t.Errorf("%v\n%s", err, got)
	}
	for flags, want := range map[string]string{
		"--only promise":           "did you mean promises?",
		"--only promises --ttl 1s": "--ttl is no flag of the commands",
		"--clients many":           `in the experiment "a rush": --clients: "many"`,
		"--strategy lua":           `line 9: expect: this experiment does not run the strategy "watchdog"`,
	} {
		_, err := dryRun(t, cleanPlan, strings.Fields(flags)...)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", flags, err)
		}
	}
}

func TestAMistakeInAPlanIsBadUsageWithItsLine(t *testing.T) {
	t.Setenv("PLAN_SECRET", "hunter2")
	const start = "experiments:\n  - name: a\n    strategy: lua\n    "
	bomb := "x-0: &a0 [x]\n"
	for i := range 12 {
		bomb += fmt.Sprintf("x-%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 9))
	}
	for text, want := range map[string]string{
		start + "clientz: 5":      `line 4: unknown key "clientz" (did you mean clients?)`,
		start + "Strategy: none":  "line 4: Strategy is given twice, here and on line 3",
		start + "clients: {a: 1}": "line 4: clients takes a value or a list",
		start + "clients: many": `line 4: in the experiment "a": --clients: "many" is not ` +
			`a whole number`,
		start + "clients: [50,000]": "line 4: in the experiment \"a\": --clients: in " +
			"\"50,000\" a comma",
		start + "clients: ${PLAN_SECRET}": `--clients: "${PLAN_SECRET}" is not a whole number`,
		start + "clients: 1,500": "line 4: clients: 1,500 could be one number or several; " +
			"write 1500, or the list [1, 500]",
		start + "rate:\n    - 2,500.5": "line 4: rate: 2,500.5 could be one number",
		start + "hold:":                "line 4: hold is empty",
		start + "trace: maybe":         "line 4: trace takes true or false",
		start + "before: [a, b]":       "line 4: before takes one value",
		start + "sold: !ok done":       "line 4: put a value that starts with ! in quotes",
		start + "rate: 5":              "line 4: in the experiment \"a\": --rate needs --duration",
		start + "redis: ${PLAN_UNSET}": "line 4: redis: the environment variable PLAN_UNSET is " +
			"not set",
		start + "redis: ${A:-b}": "line 4: redis: a variable is written ${NAME}",
		start + "search: rate":   "line 4: search is no setting of the command run",
		start + "command: fault": "line 4: unknown command \"fault\" (did you mean faults?)",
		start + "expect: {none: safe}": `line 4: expect: this experiment does not run the ` +
			`strategy "none"`,
		start + "expect: {lua: {pause: safe}}": "line 4: expect: this experiment runs no fault",
		start + "expect: {lua: sfae}": `line 4: expect: "sfae" is no verdict here (did you mean ` +
			`safe?)`,
		start + "expect: safe":                           "line 4: expect takes a verdict for each strategy",
		start + "header: A: b":                           "line 4: not YAML",
		start + "clients: [1, 2\n    hold: 1ms":          "line 4: not YAML",
		start + "hold: *nothing":                         "line 4: no anchor",
		start + "hold: 1ms\n\tclients: 5":                "line 5: YAML allows no tab",
		start + "hold: 1ms\n  - name: A":                 `line 5: the experiment on line 2 is named "A" too`,
		start + "hold: 1ms\n  - hold: 1ms":               "line 5: this experiment has no name",
		start + "hold: 1ms\n---\na: b":                   "line 5: a second document",
		start + "hold: 1ms\nclients: 5":                  `line 5: unknown key "clients"; a flag belongs under`,
		start + "\ndefaults: {require: safe,p9<1}":       `line 5: unknown key "p9<1"`,
		start + "\ndefaults: {out: a.doc}":               "line 5: --out: cannot tell a format",
		start + "\ndefaults: {warmup: 1s}":               "`warmup: null` in an experiment",
		"":                                               "the plan is empty",
		"experiments: &self [*self]":                     "an alias holds itself",
		bomb:                                             "over the limit of 100000 values",
		strings.Repeat("#", maxTextFile+1):               "over the limit of 1 MiB",
		"experiments:\n" + strings.Repeat("- {}\n", 201): "line 202: the plan has 201 experiments",
	} {
		if _, err := dryRun(t, text); statusOf(t.Context(), err) != exitUsage || !strings.Contains(err.Error(), want) {
			t.Errorf("%.100q: %v, want %s", text, err, want)
		}
	}
}

func TestADryRunShowsVariablesByName(t *testing.T) {
	t.Setenv("PW", "hunter2 /'@")
	got, err := dryRun(t, `experiments:
  - name: a
    redis: redis://:${PW}@127.0.0.1:1
    mysql: mysql://app:literal9@127.0.0.1:1/shop
    exec: {mine: 'sh -c "echo $HOME" ${PW}'}`)
	const want = `lockbench --redis "redis://:${PW}@127.0.0.1:1" --mysql 'mysql://app:***@127.0.0.1:1/shop' --exec ` +
		`"mine=sh -c \"echo \$HOME\" ${PW}"`
	if !strings.Contains(got, want) {
		t.Errorf("%v\n%s", err, got)
	}
}

func TestTheExamplePlansAreValid(t *testing.T) {
	for name, experiments := range map[string]int{"choose-a-design.yaml": 4, "gate-my-lock.yaml": 3,
		"whole-sale.yaml": 5} {
		got, err := lockbench(t, "plan", "../examples/plans/"+name, "--dry-run")
		if strings.Count(got, "\nlockbench ") != experiments {
			t.Errorf("%s: %v\n%s", name, err, got)
		}
	}
}
