// Package plan reads the YAML files that users write: plans, and the flows of --flow. It
// knows each file's shape, and leaves the meaning of each setting to the flag of that name.
package plan

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// MaxExperiments is the most that a plan may have.
const MaxExperiments = 200

// The keys that are no flags.
const (
	KeyCommand     = "command"
	keyDefaults    = "defaults"
	keyExperiments = "experiments"
	keyName        = "name"
	keyExpect      = "expect"
)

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
	Strategy, Under, Verdict string
	Line                     int
}

// An Error is a mistake on a line of the file.
type Error struct {
	Line int
	Err  error
}

func (e Error) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Err) }
func (e Error) Unwrap() error { return e.Err }

// Errorf makes an Error.
func Errorf(line int, format string, args ...any) error {
	return Error{line, fmt.Errorf(format, args...)}
}

var separators = strings.NewReplacer("-", "", "_", "", " ", "")

// Same tells whether two names are one, however each is cased and divided: add-rtt,
// --add-rtt, ADD_RTT and addRtt are.
func Same(a, b string) bool { return fold(a) == fold(b) }

func fold(name string) string { return separators.Replace(strings.ToLower(name)) }

// A Vocabulary is what the command line knows of keys.
type Vocabulary struct {
	Flags []string
	// Suggest gives a remark to follow an unknown word, or nothing.
	Suggest func(word string, known []string) string
}

// Parse reads a plan. Each setting's Key is one of the flags, or KeyCommand.
func Parse(text []byte, v Vocabulary) (Plan, error) {
	root, err := decode(text, "plan", `list its experiments under experiments, each starting with "- name:"`)
	if err != nil {
		return Plan{}, err
	}
	sections, err := pairsOf(root, "a plan has the keys defaults and experiments")
	if err != nil {
		return Plan{}, err
	}
	var p Plan
	for _, section := range sections {
		switch {
		case Same(section.key, keyDefaults):
			p.Defaults, err = v.defaults(section.value)
		case Same(section.key, keyExperiments):
			p.Experiments, err = v.experiments(section.value)
		case strings.HasPrefix(section.key, "x-"): // a place for anchors
		case slices.ContainsFunc(v.Flags, func(flag string) bool { return Same(flag, section.key) }):
			err = Errorf(section.line, "%s belongs under defaults, or in an experiment", section.key)
		default:
			err = Errorf(section.line, "unknown key %q%s; a plan has defaults and experiments", section.key, v.Suggest(section.key, []string{keyDefaults, keyExperiments}))
		}
		if err != nil {
			return Plan{}, err
		}
	}
	if len(p.Experiments) == 0 {
		return Plan{}, Errorf(root.Line, "the plan has no experiments; list them under experiments, each starting with - name:")
	}
	return p, nil
}

func (v Vocabulary) defaults(node *yaml.Node) (settings []Setting, _ error) {
	pairs, err := pairsOf(node, "defaults takes flags and their values, as in {hold: 5ms}")
	for _, p := range pairs {
		if Same(p.key, keyName) || Same(p.key, keyExpect) {
			return nil, Errorf(p.line, "%s belongs in an experiment, not in defaults", p.key)
		}
		s, err := v.setting(p)
		if err != nil {
			return nil, err
		}
		settings = append(settings, s)
	}
	return settings, err
}

func (v Vocabulary) experiments(node *yaml.Node) (all []Experiment, _ error) {
	if node.Kind != yaml.SequenceNode && !isNull(node) {
		return nil, Errorf(node.Line, "experiments takes a list; start each with - name:")
	}
	if len(node.Content) > MaxExperiments {
		return nil, Errorf(node.Content[MaxExperiments].Line, "the plan has %d experiments, and the limit is %d; a list of values sweeps within one", len(node.Content), MaxExperiments)
	}
	for _, item := range node.Content {
		e, err := v.experiment(item)
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(all, func(other Experiment) bool { return strings.EqualFold(other.Name, e.Name) }); i >= 0 {
			return nil, Errorf(e.Line, "the experiment on line %d is named %q too; give each its own name", all[i].Line, e.Name)
		}
		all = append(all, e)
	}
	return all, nil
}

func (v Vocabulary) experiment(node *yaml.Node) (Experiment, error) {
	e := Experiment{Line: node.Line}
	pairs, err := pairsOf(resolve(node), "an experiment takes keys and values, starting with - name:")
	for _, p := range pairs {
		switch {
		case Same(p.key, keyName):
			e.Name, err = textOf(p.value, p.line, "name takes a few words")
			e.Name = strings.Join(strings.Fields(e.Name), " ")
		case Same(p.key, keyExpect):
			e.Expect, err = expectations(p)
		default:
			var s Setting
			s, err = v.setting(p)
			e.Settings = append(e.Settings, s)
		}
		if err != nil {
			return e, err
		}
	}
	if err == nil && e.Name == "" {
		err = Errorf(e.Line, "this experiment has no name; give it one, as in name: opening rush")
	}
	return e, err
}

// joints are for the flags whose values are names with values, which YAML may write as a mapping.
var joints = map[string]string{"header": ": ", "exec": "=", "add-rtt": "="}

func (v Vocabulary) setting(p pair) (Setting, error) {
	keys := append([]string{KeyCommand}, v.Flags...)
	i := slices.IndexFunc(keys, func(key string) bool { return Same(key, p.key) })
	if i < 0 {
		if isNull(p.value) && p.value.Value == "" && p.inBraces {
			return Setting{}, Errorf(p.line, "unknown key %q; inside {...} a comma ends a value, so put one that has commas in quotes", p.key)
		}
		hint := v.Suggest(strings.ReplaceAll(p.key, "_", "-"), append(keys, keyName, keyExpect))
		return Setting{}, Errorf(p.line, "unknown key %q%s; keys are the names of flags (see lockbench --help)", p.key, hint)
	}
	s := Setting{Key: keys[i], Line: p.line, Listed: p.value.Kind != yaml.ScalarNode}
	if isNull(p.value) && p.value.Value != "" {
		return s, nil
	}
	if s.Key == keyFlow && s.Listed {
		return Setting{Key: s.Key, Line: s.Line, Values: []string{"FLOW"}, Flow: p.value}, nil
	}
	for _, item := range itemsOf(p.value) {
		values, err := s.valuesOf(item)
		if err != nil {
			return s, err
		}
		s.Values = append(s.Values, values...)
	}
	if len(s.Values) == 0 {
		return s, Errorf(s.Line, "%s is empty; give it a value, or null to take a default away", s.Key)
	}
	return s, nil
}

func (s Setting) valuesOf(node *yaml.Node) (values []string, _ error) {
	wanted := s.Key + " takes a value or a list of values; put text that has a colon, or starts with { or [, in quotes"
	joint, paired := joints[s.Key]
	switch {
	case isNull(node):
		return nil, nil
	case node.Kind != yaml.MappingNode || !paired:
		text, err := textOf(node, s.Line, wanted)
		return []string{text}, err
	}
	pairs, err := pairsOf(node, wanted)
	for _, p := range pairs {
		text, err := textOf(p.value, p.line, wanted)
		if err != nil {
			return nil, err
		}
		values = append(values, p.key+joint+text)
	}
	return values, err
}

func expectations(block pair) (all []Expectation, _ error) {
	const wanted = "expect takes a verdict for each strategy, as in {lua: safe}, or for each of its faults or promises, as in {lua: {pause: unsafe}}"
	strategies, err := pairsOf(block.value, wanted)
	if err == nil && len(strategies) == 0 {
		err = Errorf(block.line, wanted)
	}
	for _, strategy := range strategies {
		cells := []pair{{line: strategy.line, value: strategy.value}}
		if strategy.value.Kind == yaml.MappingNode && len(strategy.value.Content) > 0 {
			if cells, err = pairsOf(strategy.value, wanted); err != nil {
				return nil, err
			}
		}
		for _, cell := range cells {
			verdict, err := textOf(cell.value, cell.line, wanted)
			if err != nil {
				return nil, err
			}
			all = append(all, Expectation{strategy.key, cell.key, verdict, cell.line})
		}
	}
	return all, err
}
