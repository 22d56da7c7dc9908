package plan

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/lockbench/lockbench/internal/analysis/setting"
	"github.com/lockbench/lockbench/internal/sys/placeholder"
)

const namedTwice = "the %s on line %d is named %q too; give each its own name"

// A pair is a key of a mapping, and its value with any alias resolved. The value is nil if the key is left out.
type pair struct {
	key   string
	line  int
	value *yaml.Node
}

// items takes one value as a list of one, and gives each item the list's key.
func (p pair) items() (items []pair) {
	switch {
	case isNull(p.value):
		return nil
	case p.value.Kind != yaml.SequenceNode:
		return []pair{p}
	}
	for _, item := range p.value.Content {
		items = append(items, pair{key: p.key, line: item.Line, value: resolve(item)})
	}
	return items
}

// A reader keeps the first mistake that it finds, and reads on with empty values.
type reader struct{ err error }

func (r *reader) fail(line int, format string, args ...any) {
	if r.err == nil {
		r.err = Errorf(line, format, args...)
	}
}

func (r *reader) require(holds bool, line int, format string, args ...any) {
	if !holds {
		r.fail(line, format, args...)
	}
}

// want says what a key takes, unless its value is that.
func (r *reader) want(holds bool, p pair, wanted string) {
	r.require(holds, p.line, "%s %s", p.key, wanted)
}

// blame notes what is wrong with a key's value, if anything is.
func (r *reader) blame(p pair, err error) { r.require(err == nil, p.line, "%s: %w", p.key, err) }

// pairs lists a mapping's own keys, and then those that << brings in. Null is an empty mapping.
func (r *reader) pairs(node *yaml.Node, wanted string) (pairs []pair) {
	if isNull(node) {
		return nil
	}
	if node.Kind != yaml.MappingNode {
		r.fail(node.Line, "%s", wanted)
		return nil
	}
	lines := map[string]int{}
	var merged []pair
	for both := range slices.Chunk(node.Content, 2) {
		key := resolve(both[0])
		p := pair{strings.TrimSpace(key.Value), both[0].Line, resolve(both[1])}
		r.require(p.key != "", p.line, "%s", wanted)
		name := placeholder.Fold(p.key)
		r.require(lines[name] == 0, p.line,
			"%s is given twice, here and on line %d; keep one, with a list for several values", p.key, lines[name])
		lines[name] = p.line
		if key.Tag == "!!merge" {
			merged = p.items()
		} else {
			pairs = append(pairs, p)
		}
	}
	for _, source := range merged {
		for _, p := range r.pairs(source.value, "<< takes the alias of a mapping") {
			name := placeholder.Fold(p.key)
			if lines[name] == 0 {
				lines[name] = p.line
				pairs = append(pairs, p)
			}
		}
	}
	return pairs
}

// named reads a key's mapping, or says what the key takes.
func (r *reader) named(p pair, wanted string) []pair { return r.pairs(p.value, p.key+" "+wanted) }

// fields reads a mapping that may have only the known keys, and any that start with x-, as a place for anchors.
func (r *reader) fields(node *yaml.Node, what string, known ...string) map[string]pair {
	has := what + " has the keys " + strings.Join(known, ", ")
	fields := map[string]pair{}
	for _, p := range r.pairs(node, has) {
		if key := spelt(p.key, known); key != "" {
			p.key = key
			fields[key] = p
		} else if !strings.HasPrefix(p.key, "x-") {
			r.fail(p.line, "unknown key %q%s; %s", p.key, setting.Suggestion(p.key, known), has)
		}
	}
	return fields
}

// spelt finds a key among the known ones, however it is cased and divided.
func spelt(key string, known []string) string {
	for _, name := range known {
		if placeholder.Same(name, key) {
			return name
		}
	}
	return ""
}

// only reads a mapping with one key.
func (r *reader) only(p pair, wanted string) pair {
	pairs := r.named(p, wanted)
	r.want(len(pairs) == 1, p, wanted)
	if pairs == nil {
		return pair{}
	}
	return pairs[0]
}

func (r *reader) list(p pair, wanted string) []pair {
	r.want(isNull(p.value) || p.value.Kind == yaml.SequenceNode, p, wanted)
	return p.items()
}

// text takes a value as it was typed, so that off, 1e3 and 010 are for their flag to read.
func (r *reader) text(p pair, wanted string) string {
	if p.value == nil {
		return ""
	}
	r.want(p.value.Kind == yaml.ScalarNode && !isNull(p.value), p, wanted)
	return strings.TrimSpace(p.value.Value)
}

func (r *reader) name(p pair) string {
	return strings.Join(strings.Fields(r.text(p, "takes a few words")), " ")
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Alias != nil {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool {
	return node == nil || node.Kind == yaml.ScalarNode && node.Tag == "!!null"
}
