// Package plan reads the YAML files that users write: plans, and the flows of --flow. It
// knows each file's shape, and leaves the meaning of each setting to the flag of that name.
package plan

import (
	"fmt"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/lockbench/lockbench/internal/analysis/setting"
	"github.com/lockbench/lockbench/results"
)

// maxExperiments is the most that a plan may have.
const maxExperiments = 200

// The keys that are no flags.
const (
	KeyCommand = "command"
	keyName    = "name"
	keyExpect  = "expect"
)

var ownKeys = []string{keyName, keyExpect}

// A Plan is a file that has the right shape.
type Plan struct {
	Defaults    []Setting
	Experiments []Experiment
}

// An Experiment is one command of a plan.
type Experiment struct {
	Name     string
	Line     int
	Settings []Setting
	Expect   []Expectation
}

// A Setting is one flag's value as it was written, with any ${NAME} still in it.
type Setting struct {
	Key  string
	Line int
	// Values is empty for null, which takes a default away.
	Values []string
	// Listed tells [a] from a.
	Listed bool
	// Flow is set where the key flow has the flow itself, and not a file's name.
	Flow *yaml.Node
}

// An Expectation is one verdict of an expect block, as it was written.
type Expectation struct {
	results.Expectation
	Line int
}

// An Error is a mistake on a line of the file.
type Error struct{ error }

// Errorf makes an Error.
func Errorf(line int, format string, args ...any) error {
	return Error{fmt.Errorf("line %d: %w", line, fmt.Errorf(format, args...))}
}

// Parse reads a plan. Each setting's Key is the name of a flag, or KeyCommand.
func Parse(text []byte) (plan Plan, _ error) {
	const listThem = `list its experiments under experiments, each starting with "- name:"`
	root, err := decode(text, "plan", listThem)
	if err != nil {
		return plan, err
	}
	var r reader
	sections := r.fields(root, "a flag belongs under defaults or in an experiment, and a plan itself",
		"defaults", "experiments")

	for _, p := range r.named(sections["defaults"], "takes flags and their values, as in {hold: 5ms}") {
		r.want(spelt(p.key, ownKeys) == "", p, "belongs in an experiment, not in defaults")
		plan.Defaults = append(plan.Defaults, r.setting(p))
	}
	lines := map[string]int{}
	items := r.list(sections["experiments"], "takes a list; start each with - name:")
	if len(items) > maxExperiments {
		r.fail(items[maxExperiments].line,
			"the plan has %d experiments, and the limit is %d; a list of values sweeps within one",
			len(items), maxExperiments)
	}
	for _, item := range items {
		e := r.experiment(item)
		name := strings.ToLower(e.Name)
		r.require(lines[name] == 0, e.Line, namedTwice, "experiment", lines[name], e.Name)
		lines[name] = e.Line
		plan.Experiments = append(plan.Experiments, e)
	}
	r.require(plan.Experiments != nil, root.Line, "the plan has no experiments; "+listThem)
	return plan, r.err
}

func (r *reader) experiment(item pair) Experiment {
	e := Experiment{Line: item.line}
	for _, p := range r.pairs(item.value, "an experiment takes keys and values, starting with - name:") {
		switch spelt(p.key, ownKeys) {
		case keyName:
			e.Name = r.name(p)
		case keyExpect:
			e.Expect = r.expectations(p)
		default:
			e.Settings = append(e.Settings, r.setting(p))
		}
	}
	r.require(e.Name != "", e.Line, "this experiment has no name; give it one, as in name: opening rush")
	return e
}

// joints are for the flags whose values are names with values, which YAML may write as a mapping.
var joints = map[string]string{"header": ": ", "exec": "=", "add-rtt": "="}

var thousands = regexp.MustCompile(`^[1-9]\d{0,2}(,\d{3})+(\.\d+)?\pL*$`)

func (r *reader) setting(p pair) Setting {
	const wanted = "takes a value or a list of values; put text that has a colon, or starts with { or [, in quotes"
	keys := []string{KeyCommand}
	for _, described := range setting.All {
		keys = append(keys, described.Flag)
	}
	s := Setting{Key: spelt(p.key, keys), Line: p.line, Listed: p.value.Kind != yaml.ScalarNode}
	switch {
	case s.Key == "":
		hint := setting.Suggestion(strings.ReplaceAll(p.key, "_", "-"), append(keys, ownKeys...))
		r.fail(p.line, "unknown key %q%s; keys are the names of flags (see lockbench --help), "+
			"and inside {...} a value that has commas needs quotes", p.key, hint)
	case isNull(p.value) && p.value.Value != "":
		return s
	case s.Key == keyFlow && s.Listed:
		return Setting{Key: s.Key, Line: s.Line, Values: []string{"FLOW"}, Flow: p.value}
	}
	for _, item := range p.items() {
		if joint := joints[s.Key]; joint != "" && item.value.Kind == yaml.MappingNode {
			for _, named := range r.named(item, wanted) {
				s.Values = append(s.Values, named.key+joint+r.text(named, wanted))
			}
		} else if !isNull(item.value) {
			s.Values = append(s.Values, r.text(item, wanted))
		}
	}
	for _, value := range s.Values {
		r.require(!thousands.MatchString(value) || setting.Named(s.Key).Label == "", s.Line,
			"%s: %s could be one number or several; write %s, or the list [%s]",
			s.Key, value, strings.ReplaceAll(value, ",", ""), strings.ReplaceAll(value, ",", ", "))
	}
	r.want(s.Values != nil, p, "is empty; give it a value, or null to take a default away")
	return s
}

func (r *reader) expectations(block pair) (all []Expectation) {
	const wanted = "takes a verdict for each strategy, as in {lua: safe}, " +
		"or for each of its faults or promises, as in {lua: {pause: unsafe}}"
	for _, strategy := range r.named(block, wanted) {
		cells := []pair{{line: strategy.line, value: strategy.value}}
		if strategy.value.Kind == yaml.MappingNode && len(strategy.value.Content) > 0 {
			cells = r.pairs(strategy.value, "expect "+wanted)
		}
		for _, cell := range cells {
			verdict := r.text(pair{key: keyExpect, line: cell.line, value: cell.value}, wanted)
			expected := results.Expectation{Strategy: strategy.key, Under: cell.key, Verdict: verdict}
			all = append(all, Expectation{expected, cell.line})
		}
	}
	r.want(all != nil, block, wanted)
	return all
}
