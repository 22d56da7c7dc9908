package plan

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/lockbench/lockbench/internal/analysis/setting"
	"github.com/lockbench/lockbench/internal/sys/placeholder"
	"github.com/lockbench/lockbench/internal/sys/usercommand"
	"github.com/lockbench/lockbench/workload/httpshop"
)

const oneMethod = "takes one word, such as POST"

func (r *FlowReader) step(node *yaml.Node) httpshop.Step {
	keys := r.fields(node, "a step", "name", "url", "method", "header", "body", "capture", "together", "pause", "leave",
		"sold", "sold-status", "sold-out", "sold-out-status", "limit", "limit-status",
		"again", "again-status", "expect", "expect-status")
	match := func(key string) httpshop.Match {
		return httpshop.Match{Pattern: r.pattern(keys[key]), Statuses: r.statuses(keys[key+"-status"])}
	}
	step := httpshop.Step{
		Name:     r.name(keys["name"]),
		URL:      r.filled(keys["url"], setting.URL),
		Method:   r.text(keys["method"], oneMethod),
		Headers:  r.headers(keys["header"]),
		Captures: r.captures(keys["capture"]),
		Sold:     match("sold"),
		SoldOut:  match("sold-out"),
		Limit:    match("limit"),
		Again:    match("again"),
		Expect:   match("expect"),
		Pause:    httpshop.Pause(parsed(r, keys["pause"], setting.Span(0))),
		Leave:    parsed(r, keys["leave"], setting.Share),
		Lines:    map[string]int{"": node.Line},
	}
	step.Body = r.body(keys["body"], step.Headers)
	if p := keys["together"]; p.value != nil {
		r.want(p.value.Decode(&step.Together) == nil && !isNull(p.value), p, "takes true or false")
	}
	for key, p := range keys {
		step.Lines[key] = p.line
	}
	r.require(step.URL != "", node.Line, "this step has no url; give its path, as in url: /cart")
	return step
}

// parsed reads a value as a flag would. It is zero where the key is left out.
func parsed[T any](r *FlowReader, p pair, parse setting.Parser[T]) (value T) {
	if p.value == nil {
		return value
	}
	value, err := parse(r.filled(p, setting.Plain))
	r.blame(p, err)
	return value
}

// placeholderIn recognises {name} without quotes, which YAML reads as a mapping with no value.
func placeholderIn(node *yaml.Node) (text string, found bool) {
	if node == nil || node.Kind != yaml.MappingNode || node.Style&yaml.FlowStyle == 0 || len(node.Content) != 2 {
		return "", false
	}
	name, value := node.Content[0], node.Content[1]
	if inner, doubled := placeholderIn(name); doubled {
		return "{" + inner + "}", true
	}
	return "{" + name.Value + "}", isNull(value) && value.Value == ""
}

// filled reads a text, and fills in its variables.
func (r *FlowReader) filled(p pair, syntax setting.Syntax) string {
	if text, found := placeholderIn(p.value); found {
		return text
	}
	text := r.text(p, "takes text; put a value that has a colon, or starts with { or [, in quotes")
	return r.expand(p, text, syntax)
}

func (r *FlowReader) expand(p pair, text string, syntax setting.Syntax) string {
	text, err := Expand(text, syntax, r.Lookup)
	r.blame(p, err)
	return text
}

// command takes a line, or a list of its words.
func (r *FlowReader) command(p pair) (words []string) {
	if p.value.Kind == yaml.SequenceNode {
		for _, word := range p.items() {
			words = append(words, r.filled(word, setting.Plain))
		}
		return words
	}
	words, err := usercommand.Split(r.filled(p, setting.Command))
	r.blame(p, err)
	return words
}

// headers takes lines such as 'Name: value', a mapping of names to values, or a list of either.
func (r *FlowReader) headers(p pair) (lines []string) {
	for _, item := range p.items() {
		if item.value.Kind != yaml.MappingNode {
			lines = append(lines, r.filled(item, setting.Header))
			continue
		}
		for _, header := range r.named(item, "takes lines such as 'Name: value'") {
			lines = append(lines, header.key+": "+r.filled(header, setting.Header))
		}
	}
	return lines
}

// pattern keeps the spaces at either end, which quotes may have been put there to protect.
func (r *FlowReader) pattern(p pair) string {
	const wanted = "takes one regular expression; write a|b for either, " +
		"and put one that has a colon, or starts with { or [, in single quotes"
	if p.value == nil {
		return ""
	}
	r.want(r.text(p, wanted) != "", p, wanted)
	return strings.TrimRight(p.value.Value, "\n")
}

var httpStatus = setting.WholeNumber(200, 599)

func (r *FlowReader) statuses(p pair) (statuses []int) {
	const wanted = "takes HTTP statuses from 200 to 599, as in 429 or [200, 201]"
	for _, item := range p.items() {
		for text := range strings.FieldsSeq(strings.ReplaceAll(r.text(item, wanted), ",", " ")) {
			status, err := httpStatus(text)
			r.blame(p, err)
			statuses = append(statuses, status)
		}
	}
	r.want(statuses != nil || p.value == nil, p, wanted)
	return statuses
}

func (r *FlowReader) captures(p pair) (captures []httpshop.Capture) {
	const wanted = "takes one source (json, regex, header or cookie), as in cart: {json: cart.id}; quote a regex"
	for _, named := range r.named(p, "takes names, each of which "+wanted) {
		capture := httpshop.Capture{Name: named.key, Line: named.line}
		named.key = "the capture " + named.key
		source := r.only(named, wanted)
		named.value = source.value
		capture.Source = strings.ToLower(source.key)
		capture.Query = r.text(named, wanted)
		r.want(capture.Query != "", named, wanted)
		captures = append(captures, capture)
	}
	return captures
}

var formHeader = regexp.MustCompile(`(?i)^content-type\s*:.*urlencoded`)

// body gives text as it is, and YAML as JSON, or as a form where a header asks for one.
func (r *FlowReader) body(p pair, headers []string) string {
	_, isPlaceholder := placeholderIn(p.value)
	switch {
	case isNull(p.value):
		return ""
	case p.value.Kind == yaml.ScalarNode || isPlaceholder:
		return r.filled(p, setting.Body)
	case slices.ContainsFunc(headers, formHeader.MatchString):
		return r.form(p)
	}
	return r.json(p)
}

var keepBraces = strings.NewReplacer("%7B", "{", "%7D", "}")

func (r *FlowReader) form(p pair) string {
	var fields []string
	for _, field := range r.pairs(p.value, "the body of a form takes names, each with one value") {
		fields = append(fields, placeholder.InURL(field.key)+"="+placeholder.InURL(r.filled(field, setting.Plain)))
	}
	return keepBraces.Replace(strings.Join(fields, "&"))
}

// json keeps the keys in their order and numbers as they were typed, which decoding to Go's types would not.
func (r *FlowReader) json(p pair) string {
	node := p.value
	if text, found := placeholderIn(node); found {
		return text
	}
	var parts []string
	switch {
	case node.Kind == yaml.SequenceNode:
		for _, item := range p.items() {
			parts = append(parts, r.json(item))
		}
		return "[" + strings.Join(parts, ",") + "]"
	case node.Kind == yaml.MappingNode:
		for _, member := range r.pairs(node, "the keys of a body are plain text") {
			parts = append(parts, quoteJSON(member.key)+":"+r.json(member))
		}
		return "{" + strings.Join(parts, ",") + "}"
	case isNull(node):
		return "null"
	case node.Tag != "!!str" && json.Valid([]byte(strings.ToLower(node.Value))):
		return strings.ToLower(node.Value)
	}
	return quoteJSON(r.expand(p, node.Value, setting.Plain))
}

// quoteJSON leaves & < and > as they were typed.
func quoteJSON(text string) string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string cannot fail
	return strings.TrimSpace(quoted.String())
}
