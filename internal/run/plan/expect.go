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

// Scope is what an experiment runs, and so what may be expected of it.
type Scope struct {
	Command    string
	Strategies []string
	// Under has its faults, or under check its promises.
	Under []string
}

// Resolve spells expectations as results do, or refuses one for something that does not run.
func Resolve(written []Expectation, scope Scope) (all []results.Expectation, _ error) {
	var r reader
	for _, e := range written {
		find := func(word string, names []string, mistake string) string {
			if slices.Contains(names, word) {
				return word
			}
			name := spelt(word, names)
			r.require(
				name != "",
				e.Line,
				"expect: "+mistake,
				word,
				setting.Suggestion(word, names),
				strings.Join(names, ", "),
			)
			return name
		}
		noun, allowed := "fault", verdicts
		if scope.Command == results.CommandCheck {
			noun, allowed = "promise", statuses
			if e.Under == "" {
				allowed = lockVerdicts
			}
		}
		const notRun = "this experiment does not run the "
		resolved := results.Expectation{
			Strategy: find(e.Strategy, scope.Strategies, notRun+"strategy %q%s; it runs %s"),
		}
		if e.Under != "" {
			r.require(len(scope.Under) > 0, e.Line, "expect: this experiment runs no %s, so not %q; "+
				"give the strategy one verdict, as in %s: safe", noun, e.Under, e.Strategy)
			resolved.Under = find(e.Under, scope.Under, notRun+noun+" %q%s; it runs %s")
		}
		if e.Verdict == "-" { // as the matrix shows it
			e.Verdict = string(results.StatusNotApplicable)
		}
		resolved.Verdict = find(e.Verdict, allowed, "%q is no verdict here%s; choose from %s")
		all = append(all, resolved)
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
