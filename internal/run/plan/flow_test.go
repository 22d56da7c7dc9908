package plan

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/lockbench/lockbench/workload/httpshop"
)

// readFlow checks a flow as the command line does.
func readFlow(text string) (*httpshop.Flow, error) {
	lookup := func(name string) (string, bool) { return `a"b&c`, name == "PASSWORD" }
	flow, err := FlowReader{Lookup: lookup}.Parse([]byte(text))
	if err != nil {
		return nil, err
	}
	return flow, httpshop.Config{URLs: []string{"shop.test"}, Flow: flow}.Check()
}

const wholeFlow = `# A comment
x-token: &token {X-Token: {token}}
steps:
  - name: log  in
    url: /login
    body: {user: {buyer}, mail: 'u{buyer}@shop.test', password: '${PASSWORD}',
      zip: 00100, price: 1.50, tags: [True, ~, no]}
    capture:
      token: {json: data.token}
  - URL: /cart
    header: ['Content-Type: application/x-www-form-urlencoded', *token]
    body: {a b: '{token} & co'}
  - url: /buy?key=${PASSWORD}
    together: yes
    again_status: [429, '502,503']
    sold: 1
cancel:
  - url: {token}
`

func TestAFlowReadsTheSameHoweverItWasSaved(t *testing.T) {
	for name, text := range map[string]string{
		"plain": wholeFlow, "Windows": "\uFEFF" + strings.ReplaceAll(wholeFlow, "\n", "\r\n"),
		"from Markdown": "```yaml\n" + wholeFlow + "```\n", "with a start mark": "---\n" + strings.TrimSpace(wholeFlow),
	} {
		flow, err := readFlow(text)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		login, cart, buy := flow.Steps[0], flow.Steps[1], flow.Steps[2]
		got := fmt.Sprintln(login.Name, login.Body, cart.Name, cart.Headers[1], cart.Body, buy.URL, buy.Together,
			buy.Again.Statuses, buy.Sold.Pattern, flow.Operations[0].Steps[0].URL)
		want := `log in {"user":{buyer},"mail":"u{buyer}@shop.test","password":"a\"b&c",` +
			`"zip":"00100","price":1.50,"tags":[true,null,"no"]} ` +
			"step 2 X-Token: {token} a%20b={token}%20%26%20co /buy?key=a%22b%26c true [429 502 503] 1 {token}\n"
		if got != want {
			t.Errorf("%s:\ngot  %swant %s", name, got, want)
		}
	}
}

// Each follows a first step on lines 2 and 3.
var flowMistakes = map[string]string{
	"    soldout-stats: 409":     `line 4: unknown key "soldout-stats"`,
	"    sold: again":            "line 4: sold is given twice",
	"    limit: (":               "line 4: limit: error parsing regexp",
	"    expect: {ok: true}":     "line 4: expect takes one regular expression",
	"    again-status: 42":       `line 4: again-status: "42" is not a whole number from 200`,
	"    method: GET /":          "line 4: method must be",
	"    method: POST.":          "line 4: method must be",
	"    header: Bearer hunter2": "line 4: header must be one line",
	"    body: ${UNSET}":         "line 4: body: the environment variable UNSET is not set",
	"    body: '{cart}'\n    capture: {cart: {json: a}}": "line 4: body has {cart}, which no earlier step captures",
	"    capture:\n      a: {xpath: b}":                  `line 5: the capture a cannot come from "xpath"`,
	"    capture:\n      a: {regex: '('}":                "line 5: the capture a has a mistake in its regex",
	"    capture:\n      a: data.id":                     "line 5: the capture a takes one source",
	"    capture:\n      buyer: {json: a}":               "line 5: the capture buyer has a name that",
	"    body: u={{buyer}}": "line 4: body has {{buyer}}; write a placeholder with " +
		"single braces, as {buyer}",
	"    body: {user: {{buyer}}}":                      "line 4: body has {{buyer}}; write",
	"    header: 'A: {{ buyer }}'":                     "line 4: header has {{ buyer }}; write",
	"    together: maybe":                              "line 4: together takes true or false",
	"    together: true\n  - {url: /, together: true}": "line 5: together is on the step",
	"  - {url: /, together: true}":                     "line 3: sold comes before the step with together",
	"  - name: b":                                      "line 4: this step has no url",
	"  - url: http://other.test/?hunter2":              "line 4: url must be a path",
	"  - {name: step 1, url: /}":                       "line 4: the step on line 2 is named",
	"cancel:\n  - {url: /, sold: a}":                   "line 5: a step under cancel takes no sold",
	"    limit:\u00a0a\n    again: b":                  "line 4: this line has a no-break space",
	"cancels: []":                                      `line 4: unknown key "cancels"`,
	"\t- url: /":                                       "line 4: YAML allows no tab",
	strings.Repeat("  - url: /\n", maxSteps):           "line 53: the flow has more than 50 steps",
}

const firstStep = "steps:\n  - url: /buy\n    sold: ok\n"

func TestAMistakeInAFlowNamesItsLine(t *testing.T) {
	for rest, want := range flowMistakes {
		_, err := readFlow(firstStep + rest)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.60q: got %v, want %s", rest, err, want)
		}
	}
	for text, want := range map[string]string{"": "the flow is empty", "steps:": "has no steps",
		"- url: /": "line 1: requests go under steps", "steps:\n- url: /": "line 2: no step has sold"} {
		if _, err := readFlow(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func FuzzAFlowIsReadOrRefusedWithALineOfItsOwn(f *testing.F) {
	f.Add(wholeFlow)
	f.Add(wholeService)
	for rest := range serviceMistakes {
		f.Add(twoSteps + rest)
	}
	for rest := range flowMistakes {
		f.Add(firstStep + rest)
	}
	f.Fuzz(func(t *testing.T, text string) {
		flow, err := readFlow(text)
		if mistake, ok := errors.AsType[httpshop.Mistake](err); ok && (mistake.Line < 1 || mistake.Line > len(text)) {
			t.Errorf("no such line: %v", err)
		}
		if err == nil && (len(flow.Steps) == 0 || len(flow.AllSteps()) > maxSteps) {
			t.Errorf("%d steps, and %d in all", len(flow.Steps), len(flow.AllSteps()))
		}
	})
}

func TestAFlowMayBeAnyJSON(t *testing.T) {
	flow, err := readFlow("{\n\t" + `"steps":[{"url":"\/buy","sold":"\ud83c\udf89 \u00e9 \\\\ud83c\\\\udf89"}]` + "\n}")
	if err != nil {
		t.Fatal(err)
	}
	if step := flow.Steps[0]; step.URL != "/buy" || step.Sold.Pattern != `🎉 é \\ud83c\\udf89` {
		t.Errorf("%+v", step)
	}
}
