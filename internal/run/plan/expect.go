package plan

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/lockbench/lockbench/internal/analysis/gate"
	"github.com/lockbench/lockbench/internal/analysis/setting"
	"github.com/lockbench/lockbench/results"
)

// These are what can be expected of a sale, of a check, and of one promise.
var (
	verdicts = words(results.Safe, results.Overlap, results.Stuck, results.Unsafe, results.Inconclusive,
		results.StatusNotApplicable)
	lockVerdicts = words(results.Safe, results.Broken, results.Inconclusive)
	statuses     = words(results.StatusKept, results.StatusBroken, results.StatusInconclusive,
		results.StatusNotApplicable, results.Safe)
)

func words(values ...any) []string { return strings.Fields(fmt.Sprintln(values...)) }

// Resolve spells expectations as results do, or refuses one for something that the experiment does not run.
// It runs the strategies under some faults or, in a check, promises.
func Resolve(written []Expectation, command string, strategies, under []string) (all []results.Expectation, _ error) {
	var r reader
	for _, e := range written {
		find := func(word string, names []string, mistake string) string {
			if slices.Contains(names, word) {
				return word
			}
			name := spelt(word, names)
			r.require(name != "", e.Line, mistake, word, setting.Suggestion(word, names), strings.Join(names, ", "))
			return name
		}
		noun, allowed := "fault", verdicts
		if command == results.CommandCheck {
			noun, allowed = "promise", statuses
			if e.Under == "" {
				allowed = lockVerdicts
			}
		}
		e.Strategy = find(e.Strategy, strategies, "expect: this experiment does not run the strategy %q%s; it runs %s")
		if e.Under != "" {
			r.require(len(under) > 0, e.Line,
				"expect: this experiment runs no %s, so not %q; give the strategy one verdict, as in %s: safe",
				noun, e.Under, e.Strategy)
			e.Under = find(e.Under, under, "expect: this experiment does not run the "+noun+" %q%s; it runs %s")
		}
		if e.Verdict == "-" { // as the matrix shows it
			e.Verdict = string(results.StatusNotApplicable)
		}
		e.Verdict = find(e.Verdict, allowed, "expect: %q is no verdict here%s; choose from %s")
		all = append(all, e.Expectation)
	}
	return all, r.err
}

// ExpectBlock is the block that would match an experiment's cells, indented to be pasted
// under a top-level list's item. It is empty unless a verdict missed the gate.
func ExpectBlock(cells gate.Cells) string {
	differs := func(c gate.Cell) bool {
		sound := c.Found == string(results.Safe) || c.Found == string(results.StatusKept)
		return c.Decision == gate.Missed && c.Strategy != "" && c.Found != c.Expected &&
			(c.Expected != "" || c.Under != "" && !sound)
	}
	if !slices.ContainsFunc(cells, differs) {
		return ""
	}
	var names []string
	under := map[string][]string{}
	found := map[[2]string][]string{}
	for _, c := range cells {
		if c.Expected != "" || differs(c) {
			cell := [2]string{c.Strategy, c.Under}
			names = appendNew(names, c.Strategy)
			under[c.Strategy] = appendNew(under[c.Strategy], c.Under)
			found[cell] = appendNew(found[cell], c.Found)
		}
	}
	block := "    expect:\n"
	for _, name := range names {
		if whole := found[[2]string{name}]; whole != nil {
			block += "      " + entry(name, whole)
			continue
		}
		block += "      " + key(name) + ":\n"
		for _, fault := range under[name] {
			block += "        " + entry(fault, found[[2]string{name, fault}])
		}
	}
	return block
}

func appendNew(list []string, item string) []string {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

// entry is a comment where no expectation could match.
func entry(name string, found []string) string {
	line := key(name) + ": " + strings.Join(found, " or ")
	switch {
	case len(found) > 1:
		return "# " + line + ", by the load; give each load its own experiment\n"
	case !slices.Contains(verdicts, found[0]) && !slices.Contains(statuses, found[0]):
		return "# " + line + ", which never passes\n"
	}
	return line + "\n"
}

func key(name string) string {
	text, _ := yaml.Marshal(name) // a string always can be
	return strings.TrimSpace(string(text))
}
