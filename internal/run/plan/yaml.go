package plan

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// The limits of a file with its aliases written out.
const (
	maxValues  = 100_000
	maxBytes   = 4 << 20
	maxNesting = 32
)

// decode gives the root of the file's one document. Its messages call that a kind, and tell how to fill an empty one.
func decode(text []byte, kind, toFill string) (root *yaml.Node, _ error) {
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		err := decoder.Decode(&document)
		switch {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, fmt.Errorf("the %s is empty; %s", kind, toFill)
		case errors.Is(err, io.EOF):
			return root, new(size).add(root, 0)
		case err != nil:
			return nil, explainSyntax(err, string(text))
		case isNull(document.Content[0]):
		case root != nil:
			return nil, Errorf(document.Line, "a second document starts here; a %s is one, so take the --- out", kind)
		default:
			root = document.Content[0]
		}
	}
}

var (
	syntaxError   = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)`)
	unknownAnchor = regexp.MustCompile(`^unknown anchor '(.*)'`)
	pastedSpace   = regexp.MustCompile(`(?m)^[ -]*(?:[\w-]+:)?\x{a0}`)
	tabbed        = regexp.MustCompile(`(?m)^ *\t\s*[^\s#]`)
)

func explainSyntax(err error, text string) error {
	match := syntaxError.FindStringSubmatch(err.Error())
	if match == nil {
		return err
	}
	line, _ := strconv.Atoi(match[1])
	lineAt := func(offset int) int { return 1 + strings.Count(text[:max(offset, 0)], "\n") }
	problem := match[2]
	if anchor := unknownAnchor.FindStringSubmatch(problem); anchor != nil {
		return Errorf(lineAt(strings.Index(text, "*"+anchor[1])), "no anchor goes with this alias; put a value that starts with * in quotes")
	}
	if tab := tabbed.FindStringIndex(text); tab != nil && (strings.Contains(problem, "tab") || strings.Contains(problem, "any token")) {
		return Errorf(lineAt(tab[0]), "YAML allows no tab in indentation; use spaces")
	}
	if space := pastedSpace.FindStringIndex(text); space != nil {
		return Errorf(lineAt(space[1]-1), "this line has a no-break space, as text copied from a web page does; type an ordinary one")
	}
	if strings.Contains(problem, "UTF-") || strings.Contains(problem, "control characters") {
		return fmt.Errorf("this is no YAML text: %s; save it as UTF-8", problem)
	}
	if strings.HasPrefix(problem, "did not find expected") && line > 0 && !strings.HasSuffix(problem, "':'") {
		line++ // the library counts the lines of its parser's errors from 0
	}
	return Errorf(max(line, 1), "not YAML, here or just below: %s; check the indentation, and put in quotes a value that has \": \", or has ${NAME} or {buyer} inside [...] or {...}", problem)
}

// size is what a document comes to with its aliases written out.
type size struct{ values, bytes int }

func (s *size) add(node *yaml.Node, depth int) error {
	s.values++
	s.bytes += len(node.Value)
	switch {
	case s.values > maxValues || s.bytes > maxBytes:
		return Errorf(node.Line, "with its aliases written out, the file is over the limit of %d values or %d MiB", maxValues, maxBytes>>20)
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
