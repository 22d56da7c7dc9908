package plan

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/lockbench/lockbench/internal/analysis/setting"
	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/workload/httpshop"
)

// maxSteps is the most that a flow may have, with the steps and commands of its operations.
const maxSteps = 50

const (
	keyFlow   = "flow"
	listSteps = `list its requests under steps, each starting with "- url:"`
)

// A FlowReader reads the shape of a flow. What its steps mean is checked by [httpshop.Config.Check].
type FlowReader struct {
	// Lookup gives the value of each ${NAME}.
	Lookup Lookup

	reader
	stepsSoFar int
}

// Parse reads the file of --flow.
func (r FlowReader) Parse(text []byte) (*httpshop.Flow, error) {
	root, err := decode(text, "flow", listSteps)
	if err != nil {
		return nil, err
	}
	return r.Read(root)
}

// Read reads a flow that stands in a plan.
func (r FlowReader) Read(node *yaml.Node) (*httpshop.Flow, error) {
	sections := r.fields(node, "requests go under steps, and a flow itself",
		"steps", "cancel", "operations", "stubs", "invariants", "ignore")
	flow := &httpshop.Flow{Steps: r.steps(sections["steps"], "step")}
	r.require(flow.Steps != nil, node.Line, "the flow has no steps; "+listSteps)
	cancel := sections["cancel"]
	if steps := r.steps(cancel, "step"); steps != nil {
		flow.Operations = []httpshop.Operation{
			{Name: httpshop.CancelName, After: []int{len(flow.Steps) - 1}, Steps: steps, Line: cancel.line},
		}
	}
	for _, p := range r.named(sections["operations"], "takes names, each with after and steps") {
		flow.Operations = append(flow.Operations, r.operation(p, flow.Steps))
	}
	for _, p := range r.named(sections["stubs"], "takes names, each with a list of its answers") {
		flow.Stubs = append(flow.Stubs, r.stub(p))
	}
	for _, p := range r.named(sections["invariants"], "takes names, each with its query") {
		flow.Invariants = append(flow.Invariants, r.invariant(p))
	}
	for _, p := range sections["ignore"].items() {
		pattern := r.text(p, "takes a list of tables, columns, patterns of Redis keys and stubs")
		flow.Ignore = append(flow.Ignore, httpshop.Ignored{Pattern: pattern, Line: p.line})
	}
	return flow, r.err
}

// steps names those that have no name by a word and their number.
func (r *FlowReader) steps(list pair, unnamed string) (steps []httpshop.Step) {
	for _, item := range r.list(list, `takes a list; start each step with "- "`) {
		r.countStep(item.line)
		number := len(steps) + 1
		if unnamed == "step" {
			number = r.stepsSoFar
		}
		step := r.step(item.value)
		step.Name = cmp.Or(step.Name, unnamed+" "+strconv.Itoa(number))
		if i := stepNamed(steps, step.Name); i >= 0 {
			r.fail(item.line, namedTwice, "step", steps[i].Lines[""], step.Name)
		}
		steps = append(steps, step)
	}
	return steps
}

func (r *FlowReader) countStep(line int) {
	r.stepsSoFar++
	r.require(r.stepsSoFar <= maxSteps, line, "the flow has more than %d steps, which is the limit", maxSteps)
}

func stepNamed(steps []httpshop.Step, name string) int {
	return slices.IndexFunc(steps, func(step httpshop.Step) bool { return strings.EqualFold(step.Name, name) })
}

func (r *FlowReader) operation(p pair, purchase []httpshop.Step) httpshop.Operation {
	keys := r.fields(p.value, "an operation", "after", "steps", "run", "share")
	operation := httpshop.Operation{
		Name:  p.key,
		Steps: r.steps(keys["steps"], p.key),
		Share: parsed(r, keys["share"], setting.Share),
		Line:  p.line,
	}
	if len(operation.Steps) == 1 && operation.Steps[0].Lines["name"] == 0 {
		operation.Steps[0].Name = p.key
	}
	if run := keys["run"]; run.value != nil {
		operation.Run = r.command(run)
		r.countStep(run.line)
	}
	names := httpshop.Config{Flow: &httpshop.Flow{Steps: purchase}}.StepNames()
	for _, after := range keys["after"].items() {
		name := r.name(after)
		step := stepNamed(purchase, name)
		r.require(step >= 0, after.line, "after: no step is named %q%s; the steps are %s",
			name, setting.Suggestion(name, names), strings.Join(names, ", "))
		operation.After = append(operation.After, step)
	}
	slices.Sort(operation.After)
	operation.After = slices.Compact(operation.After)
	return operation
}

func (r *FlowReader) stub(p pair) httpshop.Stub {
	stub := httpshop.Stub{Name: p.key, Line: p.line}
	for _, item := range p.items() {
		keys := r.fields(item.value, "a stub's answer", "url", "method", "status", "reply", "delay")
		url := r.filled(keys["url"], setting.URL)
		r.require(strings.HasPrefix(url, "/"), item.line, "this answer needs a url that is a path, as in url: /charges")
		stub.Answers = append(stub.Answers, httpshop.StubAnswer{
			URL:    url,
			Method: strings.ToUpper(r.text(keys["method"], oneMethod)),
			Status: cmp.Or(parsed(r, keys["status"], httpStatus), 200),
			Reply:  r.body(keys["reply"], nil),
			Delay:  parsed(r, keys["delay"], setting.Duration(0)),
		})
	}
	r.require(stub.Answers != nil, p.line, "the stub %s has no answer; list them, as in - {url: /charges}", p.key)
	return stub
}

func (r *FlowReader) invariant(p pair) httpshop.Invariant {
	const wanted = "takes one SQL query, or with two SQL servers {postgres: QUERY} or {mysql: QUERY}; " +
		`put one that has ": " in quotes`
	invariant := httpshop.Invariant{Name: p.key, Line: p.line}
	if p.value.Kind == yaml.MappingNode {
		query := r.only(p, wanted)
		invariant.Server = strategies.Server(strings.ToLower(query.key))
		r.want(servers.IsSQL(invariant.Server), p, wanted)
		p.value = query.value
	}
	invariant.Query = r.text(p, wanted)
	return invariant
}
