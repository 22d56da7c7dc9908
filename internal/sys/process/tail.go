package process

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
)

const (
	keptBytes  = 32 << 10
	shownBytes = 3000
	shownLines = 8
)

// A Tail is a Writer that keeps the end of a child's output, for error messages.
type Tail struct {
	mu   sync.Mutex
	kept []byte
}

func (t *Tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.kept = append(t.kept, p...)
	t.kept = t.kept[max(0, len(t.kept)-keptBytes):]
	return len(p), nil
}

var (
	lineBreak = regexp.MustCompile(`[\r\n]`)
	// noise is a blank line or a frame of a stack trace, of which a JVM prints dozens after the cause.
	noise = regexp.MustCompile(`^\s*$|^\s+(at \S|\.\.\. \d+ )`)
)

// String gives the last few lines, as one line.
func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	lines := slices.DeleteFunc(lineBreak.Split(string(t.kept), -1), noise.MatchString)
	text := strings.Join(lines[max(0, len(lines)-shownLines):], " | ")
	return strings.ToValidUTF8(text[max(0, len(text)-shownBytes):], "?")
}

// Quote adds the output to an error that says what the child did.
func (t *Tail) Quote(err error) error {
	if lines := t.String(); lines != "" {
		return fmt.Errorf("%w; its last lines: %s", err, lines)
	}
	return fmt.Errorf("%w, and printed nothing", err)
}
