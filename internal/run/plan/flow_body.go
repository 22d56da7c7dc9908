package plan

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/lockbench/lockbench/internal/analysis/setting"
	"github.com/lockbench/lockbench/internal/sys/placeholder"
)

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
