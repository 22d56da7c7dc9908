package plan

import (
	"bytes"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/lockbench/lockbench/internal/analysis/setting"
)

var formHeader = regexp.MustCompile(`(?i)^content-type\s*:.*urlencoded`)

// body gives text as it is, and YAML as JSON, or as a form where a header asks for one.
func (r FlowReader) body(p pair, headers []string) (string, error) {
	_, isPlaceholder := placeholderIn(p.value)
	switch {
	case isNull(p.value):
		return "", nil
	case p.value.Kind == yaml.ScalarNode || isPlaceholder:
		return r.text(p, p.value, setting.Body)
	case slices.ContainsFunc(headers, formHeader.MatchString):
		return r.form(p)
	}
	return r.json(p, p.value)
}

var keepBraces = strings.NewReplacer("%7B", "{", "%7D", "}", "+", "%20")

func (r FlowReader) form(p pair) (string, error) {
	fields, err := pairsOf(p.value, "the body of a form takes names, each with one value")
	var pairs []string
	for _, field := range fields {
		value, err := r.text(pair{key: "a field of a form", line: field.line}, field.value, setting.Plain)
		if err != nil {
			return "", err
		}
		pairs = append(pairs, keepBraces.Replace(url.QueryEscape(field.key)+"="+url.QueryEscape(value)))
	}
	return strings.Join(pairs, "&"), err
}

// json keeps the keys in their order and numbers as they were typed, which decoding to Go's types would not.
func (r FlowReader) json(p pair, node *yaml.Node) (string, error) {
	if text, found := placeholderIn(node); found {
		return text, nil
	}
	var parts []string
	switch {
	case node.Kind == yaml.SequenceNode:
		for _, item := range itemsOf(node) {
			part, err := r.json(p, item)
			if err != nil {
				return "", err
			}
			parts = append(parts, part)
		}
		return "[" + strings.Join(parts, ",") + "]", nil
	case node.Kind == yaml.MappingNode:
		members, err := pairsOf(node, "the keys of a body are plain text")
		for _, member := range members {
			part, err := r.json(p, member.value)
			if err != nil {
				return "", err
			}
			parts = append(parts, quoteJSON(member.key)+":"+part)
		}
		return "{" + strings.Join(parts, ",") + "}", err
	case isNull(node):
		return "null", nil
	case node.Tag != "!!str" && json.Valid([]byte(strings.ToLower(node.Value))):
		return strings.ToLower(node.Value), nil
	}
	text, err := r.expand(pair{key: p.key, line: node.Line}, node.Value, setting.Plain)
	return quoteJSON(text), err
}

func quoteJSON(text string) string {
	var quoted bytes.Buffer
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string cannot fail
	return strings.TrimSpace(quoted.String())
}
