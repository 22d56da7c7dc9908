package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/lockbench/lockbench/internal/analysis/setting"
	"github.com/lockbench/lockbench/workload/httpshop"
)

// MaxSteps is the most that a flow may have, with those under cancel.
const MaxSteps = 50

const keyFlow = "flow"

var stepKeys = []string{
	"name", "url", "method", "header", "body", "capture", "together",
	"sold", "sold-status", "sold-out", "sold-out-status", "limit", "limit-status", "again", "again-status", "expect", "expect-status",
}

// A FlowReader reads the shape of a flow. What its steps mean is checked by [httpshop.Config.Check].
type FlowReader struct {
	// Suggest is as in a [Vocabulary], and Lookup gives the value of each ${NAME}.
	Suggest func(word string, known []string) string
	Lookup  Lookup
}

// Parse reads the file of --flow.
func (r FlowReader) Parse(text []byte) (*httpshop.Flow, error) {
	root, err := decode(text, "flow", `list its requests under steps, each starting with "- url:"`)
	if err != nil {
		return nil, err
	}
	return r.Read(root)
}

// Read reads a flow that stands in a plan.
func (r FlowReader) Read(node *yaml.Node) (*httpshop.Flow, error) {
	sections, err := pairsOf(node, "a flow has the keys steps and cancel; put this under steps:")
	if err != nil {
		return nil, err
	}
	flow := &httpshop.Flow{}
	for _, section := range sections {
		switch {
		case Same(section.key, "steps"):
			err = r.addSteps(flow, &flow.Steps, section)
		case Same(section.key, "cancel"):
			err = r.addSteps(flow, &flow.Cancel, section)
		case strings.HasPrefix(section.key, "x-"): // a place for anchors
		default:
			err = Errorf(section.line, "unknown key %q%s; a flow has steps and cancel", section.key, r.Suggest(section.key, []string{"steps", "cancel"}))
		}
		if err != nil {
			return nil, err
		}
	}
	if len(flow.Steps) == 0 {
		return nil, Errorf(node.Line, `the flow has no steps; list its requests under steps, each starting with "- url:"`)
	}
	return flow, nil
}

func (r FlowReader) addSteps(flow *httpshop.Flow, into *[]httpshop.Step, section pair) error {
	list := section.value
	if list.Kind != yaml.SequenceNode && !isNull(list) {
		return Errorf(section.line, `%s takes a list; start each step with "- "`, section.key)
	}
	if earlier := len(flow.Steps) + len(flow.Cancel); earlier+len(list.Content) > MaxSteps {
		return Errorf(list.Content[MaxSteps-earlier].Line, "the flow has more than %d steps, which is the limit", MaxSteps)
	}
	for _, item := range list.Content {
		step, err := r.step(item)
		if err != nil {
			return err
		}
		earlier := slices.Concat(flow.Steps, flow.Cancel)
		step.Name = cmp.Or(step.Name, "step "+strconv.Itoa(len(earlier)+1))
		if i := slices.IndexFunc(earlier, func(other httpshop.Step) bool { return strings.EqualFold(other.Name, step.Name) }); i >= 0 {
			return Errorf(item.Line, "the step on line %d is named %q too; give each its own name", earlier[i].Lines[""], step.Name)
		}
		*into = append(*into, step)
	}
	return nil
}

func (r FlowReader) step(node *yaml.Node) (httpshop.Step, error) {
	step := httpshop.Step{Lines: map[string]int{"": node.Line}}
	pairs, err := pairsOf(resolve(node), "a step takes keys and values, such as url: /cart")
	if err != nil {
		return step, err
	}
	var body pair
	for _, p := range pairs {
		i := slices.IndexFunc(stepKeys, func(key string) bool { return Same(key, p.key) })
		if i < 0 {
			return step, Errorf(p.line, "unknown key %q%s; a step has %s", p.key, r.Suggest(p.key, stepKeys), strings.Join(stepKeys, ", "))
		}
		p.key = stepKeys[i]
		if step.Lines[p.key] = p.line; p.key == "body" {
			body = p // it depends on the headers
		} else if err := r.set(&step, p); err != nil {
			return step, err
		}
	}
	if step.URL == "" {
		return step, Errorf(node.Line, "this step has no url; give its path, as in url: /cart")
	}
	if body.value != nil {
		step.Body, err = r.body(body, step.Headers)
	}
	return step, err
}

func (r FlowReader) set(step *httpshop.Step, p pair) (err error) {
	matches := map[string]*httpshop.Match{"sold": &step.Sold, "sold-out": &step.SoldOut, "limit": &step.Limit, "again": &step.Again, "expect": &step.Expect}
	switch name, isStatus := strings.CutSuffix(p.key, "-status"); {
	case isStatus:
		matches[name].Statuses, err = statusesOf(p)
	case matches[name] != nil:
		matches[name].Pattern, err = patternOf(p)
	case name == "name":
		step.Name, err = textOf(p.value, p.line, "name takes a few words")
		step.Name = strings.Join(strings.Fields(step.Name), " ")
	case name == "url":
		step.URL, err = r.text(p, p.value, setting.URL)
	case name == "method":
		step.Method, err = textOf(p.value, p.line, "method takes one word, such as POST")
	case name == "header":
		step.Headers, err = r.headers(p)
	case name == "capture":
		step.Captures, err = capturesOf(p)
	case name == "together":
		if p.value.Decode(&step.Together) != nil || isNull(p.value) {
			err = Errorf(p.line, "together takes true or false")
		}
	}
	return err
}

// placeholderIn recognises {name} without quotes, which YAML reads as a mapping with no value.
func placeholderIn(node *yaml.Node) (text string, found bool) {
	if node.Kind != yaml.MappingNode || node.Style&yaml.FlowStyle == 0 || len(node.Content) != 2 || !isNull(node.Content[1]) || node.Content[1].Value != "" {
		return "", false
	}
	return "{" + node.Content[0].Value + "}", true
}

// text reads a value of p, and fills in its variables.
func (r FlowReader) text(p pair, node *yaml.Node, syntax setting.Syntax) (string, error) {
	if text, found := placeholderIn(node); found {
		return text, nil
	}
	text, err := textOf(node, p.line, p.key+" takes text; put a value that has a colon, or starts with { or [, in quotes")
	if err != nil {
		return "", err
	}
	return r.expand(p, text, syntax)
}

func (r FlowReader) expand(p pair, text string, syntax setting.Syntax) (string, error) {
	text, err := Expand(text, syntax, r.Lookup)
	if err != nil {
		return "", Errorf(p.line, "%s: %w", p.key, err)
	}
	return text, nil
}

func itemsOf(node *yaml.Node) (items []*yaml.Node) {
	if node.Kind != yaml.SequenceNode {
		return []*yaml.Node{node}
	}
	for _, item := range node.Content {
		items = append(items, resolve(item))
	}
	return items
}

// headers takes lines such as 'Name: value', a mapping of names to values, or a list of either.
func (r FlowReader) headers(p pair) (lines []string, _ error) {
	for _, item := range itemsOf(p.value) {
		named := []pair{{value: item}}
		if item.Kind == yaml.MappingNode {
			var err error
			if named, err = pairsOf(item, "header takes lines such as 'Name: value'"); err != nil {
				return nil, err
			}
		}
		for _, header := range named {
			line, err := r.text(p, header.value, setting.Header)
			if err != nil {
				return nil, err
			}
			if header.key != "" {
				line = header.key + ": " + line
			}
			lines = append(lines, line)
		}
	}
	return lines, nil
}

// patternOf keeps the spaces at either end, which quotes may have been put there to protect.
func patternOf(p pair) (string, error) {
	wanted := p.key + " takes one regular expression; write a|b for either, and put one that has a colon, or starts with { or [, in single quotes"
	if text, err := textOf(p.value, p.line, wanted); err != nil || text == "" {
		return "", Errorf(p.line, "%s", wanted)
	}
	return strings.TrimRight(p.value.Value, "\n"), nil
}

func statusesOf(p pair) (statuses []int, _ error) {
	wanted := p.key + " takes HTTP statuses from 200 to 599, as in 429 or [200, 201]"
	for _, item := range itemsOf(p.value) {
		text, err := textOf(item, p.line, wanted)
		if err != nil {
			return nil, err
		}
		listed, err := setting.ListOf(setting.WholeNumber(200, 599))(text)
		if err != nil {
			return nil, Errorf(p.line, "%s", wanted)
		}
		statuses = append(statuses, listed...)
	}
	if statuses == nil {
		return nil, Errorf(p.line, "%s", wanted)
	}
	return statuses, nil
}

func capturesOf(p pair) (captures []httpshop.Capture, _ error) {
	const example = "as in cart: {json: data.cart.id}; the sources are json, regex, header and cookie"
	named, err := pairsOf(p.value, "capture takes names, each with the source of its value, "+example)
	if err != nil {
		return nil, err
	}
	for _, name := range named {
		wanted := fmt.Sprintf("the capture %s takes one source, %s. Put a regex in single quotes", name.key, example)
		sources, err := pairsOf(name.value, wanted)
		if err != nil || len(sources) != 1 {
			return nil, Errorf(name.line, "%s", wanted)
		}
		query, err := textOf(sources[0].value, name.line, wanted)
		if err != nil || query == "" {
			return nil, Errorf(name.line, "%s", wanted)
		}
		captures = append(captures, httpshop.Capture{Name: strings.TrimSpace(name.key), Source: strings.ToLower(sources[0].key), Query: query, Line: name.line})
	}
	return captures, nil
}
