package plan

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/workload/httpshop"
)

// twoSteps ends on line 3.
const twoSteps = `steps:
  - {name: reserve, url: /reserve, sold-out: gone, leave: 30%, capture: {seat: {json: seat}}}
  - {name: Pay, url: '/pay/{seat}', sold: paid, pause: 0s..5s, capture: {order: {json: id}}}
`

const wholeService = twoSteps + `cancel: [{url: '/orders/{order}'}]
operations:
  sweep:
    after: [pay, reserve, pay]
    run: sh -c 'sweep $${HOME}' {postgres_port} {seat} '{bank}'
    share: 2.5 %
  hook: {after: pay, steps: [{url: '/hook/{order}', sold: ok}]}
stubs:
  bank:
    - {url: /charges, method: post, status: 201, delay: 5ms, reply: {id: 'c{id}', ok: true}}
    - url: /ping
invariants:
  no debt: SELECT 1 FROM accounts WHERE balance < 0
  no orphan: {MySQL: SELECT 2}
ignore:
  - views
  - 'session:*'
`

func TestOneFileDescribesAService(t *testing.T) {
	flow, err := readFlow(wholeService)
	if err != nil {
		t.Fatal(err)
	}
	cancel, hook := flow.Operations[0], flow.Operations[2]
	for _, c := range []struct{ got, want any }{
		{flow.Steps[0].Leave, 0.3},
		{flow.Steps[1].Pause, httpshop.Pause{Max: 5 * time.Second}},
		{[]any{cancel.Name, cancel.After, cancel.Steps[0].Name}, []any{"cancel", []int{1}, "step 3"}},
		{[]any{hook.After, hook.Steps[0].Name}, []any{[]int{1}, "hook"}},
		{flow.Operations[1], httpshop.Operation{
			Name: "sweep", After: []int{0, 1}, Share: 0.025, Line: 6,
			Run: []string{"sh", "-c", "sweep ${HOME}", "{postgres_port}", "{seat}", "{bank}"},
		}},
		{flow.Stubs, []httpshop.Stub{{Name: "bank", Line: 12, Answers: []httpshop.StubAnswer{
			{URL: "/charges", Method: "POST", Status: 201, Delay: 5 * time.Millisecond,
				Reply: `{"id":"c{id}","ok":true}`},
			{URL: "/ping", Status: 200},
		}}}},
		{flow.Invariants, []httpshop.Invariant{
			{Name: "no debt", Query: "SELECT 1 FROM accounts WHERE balance < 0", Line: 16},
			{Name: "no orphan", Server: strategies.MySQL, Query: "SELECT 2", Line: 17},
		}},
		{flow.Ignore, []httpshop.Ignored{{Pattern: "views", Line: 19}, {Pattern: "session:*", Line: 20}}},
	} {
		if !reflect.DeepEqual(c.got, c.want) {
			t.Errorf("got  %+v\nwant %+v", c.got, c.want)
		}
	}
}

// Each follows twoSteps.
var serviceMistakes = map[string]string{
	"operations:\n  a: {after: pai, run: x}": `line 5: after: no step is named "pai" (did ` +
		`you mean Pay?)`,
	"operations:\n  a: {run: x}":                                `line 5: the operation "a" must name the step`,
	"operations:\n  a: {after: pay}":                            `line 5: the operation "a" takes either steps`,
	"operations:\n  a: {after: pay, run: x, steps: [{url: /}]}": `line 5: the operation "a" takes either steps`,
	"operations:\n  a: {after: pay, run: x | y}":                "line 5: run: the command runs without a shell",
	"operations:\n  a: {after: pay, run: x, share: 101%}":       `line 5: share: "101%" is not a percentage`,
	"operations:\n  a: {after: pay, run: x, share: 0.3}":        `line 5: share: "0.3" is not a percentage`,
	"operations:\n  a: {after: [pay, reserve], run: 'x {order}'}": `line 5: the operation "a" has {order}, ` +
		`which no`,
	"operations:\n  a: {after: reserve, steps: [{url: '/{order}'}]}": "line 5: url has {order}, which no earlier step",
	"operations:\n  pay: {after: reserve, run: x}": `line 5: the operation "pay" has the name of ` +
		`a step`,
	"cancel: [{url: /}]\noperations:\n  cancel: {after: pay, run: x}": `line 6: the operation "cancel" has the name ` +
		`that`,
	"operations:\n  a: {after: pay, run: 'x {{redis}}'}": `line 5: the operation "a" has {{redis}}; write`,
	"stubs:\n  a: [{url: /, reply: 'c{{id}}'}]":          "line 5: a reply of the stub a has {{id}}; write",
	"operations: [a]":                         "line 4: operations takes names",
	"stubs:\n  redis: [{url: /}]":             "line 5: {redis} stands for something else",
	"stubs:\n  mysql-port: [{url: /}]":        "line 5: {mysql-port} stands for something else",
	"stubs:\n  Variant: [{url: /}]":           "line 5: {Variant} stands for something else",
	"stubs:\n  seat: [{url: /}]":              "line 5: {seat} stands for something else",
	"stubs:\n  a_b: {url: /}\n  ab: {url: /}": "line 6: ab is given twice",
	"stubs:\n  a/b: [{url: /}]":               "line 5: the stub a/b needs a name of letters",
	"stubs:\n  a:":                            "line 5: the stub a has no answer",
	"stubs:\n  a:\n  - {reply: ok}":           "line 6: this answer needs a url",
	"stubs:\n  a: [{url: /, status: 99}]":     `line 5: status: "99" is not a whole number`,
	"stubs:\n  a: [{url: /, delay: 5}]":       `line 5: delay: "5" has no unit`,
	"invariants:\n  a: {redis: GET a}":        "line 5: a takes one SQL query",
	"invariants:\n  a:":                       "line 5: a takes one SQL query",
	"ignore:\n  - {a: b}":                     "line 5: ignore takes a list",
	"  - {url: /, pause: 5s..1s}":             "line 4: pause: \"5s..1s\" has the longer pause first",
	"  - {url: /, leave: 1%}":                 "line 4: leave is on the last step",
	"  - {url: /, leave: -1%}":                `line 4: leave: "-1%" is not a percentage`,

	"operations:\n  a: {after: pay, steps: [{url: /, capture: {own: {json: a}}}]}\n" +
		"  b: {after: pay, steps: [{url: '/{own}'}]}": "line 6: url has {own}, which no earlier step",
}

func TestAMistakeInAnOperationOrAStubNamesItsLine(t *testing.T) {
	for rest, want := range serviceMistakes {
		if _, err := readFlow(twoSteps + rest); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", rest, err, want)
		}
	}
}
