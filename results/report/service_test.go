package report_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/lockbench/lockbench/internal/testutil/runtest"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/results/report"
)

func raceFinding(title, experiment string, differences ...string) results.Finding {
	sql := func(side int, text string, folded bool) results.Statement {
		return results.Statement{Side: side, Server: "postgres", Text: text, Folded: folded}
	}
	held := sql(1, "UPDATE holds SET state = ?, expired_at = now() WHERE id = ?", false)
	held.Mark = "held back here"
	repeated := sql(2, "SELECT name FROM venues WHERE id = ?", true)
	repeated.Times = 3
	return results.Finding{
		Title: title, Experiment: experiment, Differences: differences, Ignore: differences,
		Evidence: `"expire" reads holds, and later updates it without checking again.`,
		Cause:    &results.Cause{On: "holds", First: "SELECT id FROM holds WHERE state = ?", Then: held.Text},
		Sides:    []string{"expire", "pay", "background job"},
		Statements: []results.Statement{
			sql(1, "SELECT id FROM holds WHERE state = ?", false),
			sql(2, "SELECT state, price FROM holds WHERE id = ? FOR UPDATE", false),
			repeated, sql(3, "SELECT 1 FROM jobs", true), sql(2, "SELECT rate FROM taxes", true),
			{Side: 2, Server: "provider", Text: "POST /charges"},
			{Side: 2, Text: "answer: sold"},
			sql(3, "DELETE FROM outbox WHERE id = ?", false),
			held,
		},
		Endings: []results.Ending{
			{Name: "this race", Values: []string{"expired", "1 call"}},
			{Name: "expire, then pay", Values: []string{"expired", "none"}},
			{Name: "pay, then expire", Values: []string{"paid"}},
		},
		Remarks: []string{"It is safe within one instance, so the lock works only inside a process."},
	}
}

func raceRun() *results.Run {
	r := runtest.Result("http")
	r.Service, r.Experiments = true, 40
	r.Promises = []results.Promise{
		{Name: "serial", Status: results.StatusBroken, Findings: []results.Finding{
			raceFinding(`when "expire" and "pay" overlap`, "expire+pay/update-holds", "holds.state", "provider"),
			raceFinding(`when "cancel it" and "pay" overlap`, "cancel it+pay/update-holds", "provider", "holds.state"),
			raceFinding(`when "pay" overlaps itself`, "pay+pay/incr", "*views: #"),
		}},
		{Name: "replies", Status: results.StatusKept},
	}
	return runtest.Of(results.CommandCheck, "", r)
}

func wantAll(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
}

func TestAFindingAboutAServiceLeadsWithItsCauseAndFoldsTheRest(t *testing.T) {
	text := write(t, report.Table, raceRun())
	wantAll(t, text, "\nserial is BROKEN when \"expire\" and \"pay\" overlap.\n  \"expire\" reads holds,",
		"(4 other statements)", "(1 other statement)", "add: --experiment expire+pay/update-holds\n",
		`when "cancel it" and "pay" overlap: --experiment 'cancel it+pay/update-holds'`,
		`ignore: ["holds.state", "provider"]`, `ignore: ["*views: #"]`)
	if strings.Contains(text, "venues") || strings.Count(text, "is BROKEN") != 2 {
		t.Errorf("what plays no part, or differs in the same things, is shown whole:\n%s", text)
	}
	wantAll(t, write(t, report.Markdown, raceRun()), "(4 other statements)",
		"| holds.state | expired | expired | paid |")
	wantAll(t, write(t, report.HTML, raceRun()), "<details><summary><i>4 other statements</i></summary>", "FROM venues")
}

func TestFindingsThatTheSameEntriesWouldAcceptAreGrouped(t *testing.T) {
	run := raceRun()
	run.Results[0].Promises[0].Findings[2].Ignore = []string{"holds.state", "provider"}
	if text := write(t, report.Table, run); strings.Count(text, "is BROKEN") != 1 {
		t.Error(text)
	}
}

func TestEachStatementStaysWithinItsColumn(t *testing.T) {
	for width := 60; width < 130; width += 7 {
		run := raceRun()
		f := &run.Results[0].Promises[0].Findings[0]
		f.Sides, f.Statements = []string{"X", "Y", "Z"}, nil
		for i, letter := range f.Sides {
			text := strings.Repeat(letter, 150) + strings.Repeat(" "+letter+letter, 40)
			f.Statements = append(f.Statements, results.Statement{Side: i + 1, Server: "redis", Text: text, Mark: text})
		}
		var out strings.Builder
		if err := report.Write(&out, report.Table, run, report.Options{Width: width}); err != nil {
			t.Fatal(err)
		}
		heading := regexp.MustCompile(`(?m)^ +X +Y +Z$`).FindString(out.String())
		ends := map[string]int{"XX": strings.Index(heading, "Y"), "YY": strings.Index(heading, "Z"), "ZZ": width + 1}
		for line := range strings.Lines(out.String()) {
			for word, end := range ends {
				if at := strings.Index(line, word); at >= 0 &&
					(at < strings.Index(heading, word[:1]) || len(line) > end) {
					t.Errorf("at %d columns, %q leaves its column of %q", width, line, heading)
				}
			}
		}
		if got := strings.Count(out.String(), "Z"); got != 1+2*(150+80) {
			t.Errorf("at %d columns, %d letters are left", width, got)
		}
	}
}

func variants(command string, names ...string) *results.Run {
	var all []results.Result
	for i, name := range names {
		r := runtest.Result(name, runtest.Trial(float64(900/(1+i)), func(t *results.Trial) { t.Overlaps = nil }))
		r.Service = true
		if command == results.CommandCapacity {
			r.Capacity = &results.Capacity{Rate: new(float64(900 / (1 + i))), LimitedBy: "p99"}
		}
		all = append(all, r)
	}
	return runtest.Of(command, "safe", all...)
}

func TestTheDesignsOfAServiceAreNeverDescribedAsStrategies(t *testing.T) {
	markup := regexp.MustCompile(`(?s)<style>.*</style>|class="[^"]*"|</?code>`)
	ofLocks := regexp.MustCompile(`.*(overlaps|\block\b|segment|poll|--strategy|gives up|of work)`)
	sale, search := variants(results.CommandRun, "lua", "none"), variants(results.CommandCapacity, "lua", "none")
	plan := runtest.Plan(results.Experiment{Name: "sale", Run: sale}, results.Experiment{Name: "peak", Run: search})
	for run, want := range map[*results.Run]string{
		sale: "lua was the fastest safe design", search: "lua had the highest capacity",
		plan: "The design to choose is lua.",
	} {
		for _, format := range []report.Format{report.Table, report.Markdown, report.HTML} {
			text := markup.ReplaceAllString(write(t, format, run), "")
			wantAll(t, text, want)
			if found := ofLocks.FindString(text); found != "" {
				t.Errorf("%s as %s speaks of %q", run.Command, format, found)
			}
		}
	}
}

func TestOnlyBuyersWhoPollAreSaidToPause(t *testing.T) {
	for _, polls := range []bool{false, true} {
		run := singleRun()
		run.Results[0].Polls = polls
		if strings.Contains(write(t, report.Table, run), "poll") != polls {
			t.Errorf("the remark is wrong where polling is %v", polls)
		}
	}
}

func TestABusyMachineIsNamedBesideTheSpeedsAndProvesNoLimit(t *testing.T) {
	prose := func(run *results.Run) string { return strings.Join(strings.Fields(write(t, report.Table, run)), " ") }
	sale := variants(results.CommandRun, "a", "b")
	sale.Results[1].Trials[0].MachineBusy = true
	wantAll(t, prose(sale), "Other programs kept this machine busy")
	sale.Settings.Require = "p99<1ms"
	if junit := write(t, report.JUnit, sale); strings.Count(junit,
		`message="p99 is 880ms, but must be below 1ms. That is inconclusive`) != 1 {
		t.Error(junit)
	}

	search := variants(results.CommandCapacity, "a", "b")
	search.Results[1].Capacity.LimitedBy = results.LimitMachine
	wantAll(t, prose(search), "at least 450/s", "no clear winner", "real capacity may be higher")

	search.Settings.Target = 900
	search.Results[0].Capacity.Target = &results.Target{
		Rate:      900,
		Reachable: true,
		Procs:     3,
		Limit:     results.LimitMachine,
	}
	search.Results[1].Capacity = &results.Capacity{
		LimitedBy: results.LimitMachine,
		Target:    &results.Target{Rate: 900, Limit: results.LimitMachine},
	}
	if text := prose(search); strings.Contains(text, "runs out of") ||
		!strings.Contains(text, "b ended without an answer. Other programs") {
		t.Error(text)
	}
}

func TestASafeServiceSaysWhatWasNotLookedAt(t *testing.T) {
	sale := variants(results.CommandRun, "a")
	sale.Results[0].Trials[0].Evidence = "the orders were not looked at"
	for _, run := range []*results.Run{sale, runtest.Plan(results.Experiment{Name: "sale", Run: sale})} {
		for _, format := range []report.Format{report.Table, report.Markdown, report.HTML, report.CSV} {
			wantAll(t, write(t, format, run), "the orders were not looked at")
		}
	}
}

func TestAPlanFitsAboutOneScreen(t *testing.T) {
	run := runtest.WholeSale()
	text := write(t, report.Table, run)
	if strings.Count(text, "\n") > 45 || strings.Index(text, "Answer:") < strings.Index(text, "MySQL fails over") {
		t.Error(text)
	}
	wantAll(t, write(t, report.Markdown, run), "## Experiment: the peak", "Loads that were tried")
}

func TestAnOperationsStepsAreToldFromThePurchases(t *testing.T) {
	run := variants(results.CommandRun, "http")
	run.Results[0].Trials[0].Steps = []results.FlowStep{
		{Name: "hold"}, {Name: "pay", Together: true}, {Name: "undo", Cancel: true},
		{Name: "refund", Operation: "refund", Share: 0.1}, {Name: "notify", Operation: "webhook"},
	}
	wantAll(t, write(t, report.Table, run),
		"\npay (races) ", "\ncancel: undo ", "\nrefund (10% of buyers) ", "\nwebhook: notify ")
}
