package plan

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/lockbench/lockbench/internal/sys/placeholder"
)

// The limits of a file with its aliases written out.
const (
	maxValues  = 100_000
	maxBytes   = 4 << 20
	maxNesting = 32
)

// jsonEscape matches the halves into which JSON cuts a character such as an emoji. YAML takes it only whole.
var jsonEscape = regexp.MustCompile(`\\\\|\\u[dD][89abAB]\w\w\\u\w{4}`)

// fence is a line around text that was copied from Markdown.
var fence = regexp.MustCompile("(?m)^```\\w*")

// decode gives the root of the file's one document. Its messages call that a kind, and tell how to fill an empty one.
func decode(text []byte, kind, toFill string) (root *yaml.Node, _ error) {
	if json.Valid(text) {
		text = jsonEscape.ReplaceAllFunc(text, placeholder.FromJSON)
	}
	decoder := yaml.NewDecoder(bytes.NewReader(fence.ReplaceAll(text, nil)))
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		switch {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, fmt.Errorf("the %s is empty; %s", kind, toFill)
		case errors.Is(err, io.EOF):
			return root, new(size).add(root, 0)
		case err != nil:
			return nil, explainSyntax(err, strings.Split(string(text), "\n"))
		case isNull(document.Content[0]):
		case root != nil:
			return nil, Errorf(document.Line, "a second document starts here; a %s is one, so take the --- out", kind)
		default:
			root = document.Content[0]
		}
	}
}

// These are the mistakes that cannot be seen in an editor.
var (
	pastedSpace = regexp.MustCompile(`^[ -]*(?:[\w-]+:)?\x{a0}`)
	tabbed      = regexp.MustCompile(`^ *\t\s*[^\s#]`)
)

func explainSyntax(err error, lines []string) error {
	mistake, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return err
	}
	line := min(mistake.Mark.Line, len(lines))
	pasted := slices.IndexFunc(lines, pastedSpace.MatchString)
	switch {
	case mistake.Stage == yaml.ReaderStage:
		return fmt.Errorf("this is no YAML text: %s; save it as UTF-8", mistake.Message)
	case mistake.Stage == yaml.ComposerStage:
		return Errorf(line, "no anchor goes with this alias; put a value that starts with * in quotes")
	case pasted >= 0:
		return Errorf(pasted+1,
			"this line has a no-break space, as text copied from a web page does; type an ordinary one")
	case line > 0 && tabbed.MatchString(lines[line-1]):
		return Errorf(line, "YAML allows no tab in indentation; use spaces")
	}
	return Errorf(cmp.Or(mistake.ContextMark.Line, line), "not YAML: %s, on line %d; check the indentation, "+
		`and put in quotes a value that has ": ", or has ${NAME} or {buyer} inside [...] or {...}`,
		mistake.Message, line)
}

// size is what a document comes to with its aliases written out.
type size struct{ values, bytes int }

func (s *size) add(node *yaml.Node, depth int) error {
	s.values++
	s.bytes += len(node.Value)
	switch {
	case s.values > maxValues || s.bytes > maxBytes:
		return Errorf(node.Line, "with its aliases written out, the file is over the limit of %d values or %d MiB",
			maxValues, maxBytes>>20)
	case depth > maxNesting:
		return Errorf(node.Line, "this is nested over the limit of %d deep, or an alias holds itself", maxNesting)
	case node.Alias != nil:
		return s.add(node.Alias, depth+1)
	case strings.HasPrefix(node.Tag, "!") && !strings.HasPrefix(node.Tag, "!!"): // YAML would drop that word
		return Errorf(node.Line, "put a value that starts with ! in quotes")
	}
	for _, child := range node.Content {
		if err := s.add(child, depth+1); err != nil {
			return err
		}
	}
	return nil
}
