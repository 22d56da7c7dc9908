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

var (
	verdicts     = []string{string(results.Safe), string(results.Overlap), string(results.Stuck), string(results.Unsafe), string(results.Inconclusive), string(results.StatusNotApplicable)}
	lockVerdicts = []string{string(results.Safe), string(results.Broken), string(results.Inconclusive)}
	statuses     = []string{string(results.StatusKept), string(results.StatusBroken), string(results.StatusInconclusive), string(results.StatusNotApplicable), string(results.Safe)}
)

// Scope is what an experiment runs, and so what may be expected of it.
type Scope struct {
	Command    string
	Strategies []string
	// Under has its faults, or under check its promises.
	Under []string
}

// Resolve spells an expectation as results do, or refuses one for something that does not run.
func Resolve(e Expectation, scope Scope) (resolved results.Expectation, err error) {
	find := func(noun, word string, names []string) string {
		i := slices.Index(names, word)
		if i < 0 {
			i = slices.IndexFunc(names, func(name string) bool { return Same(name, word) })
		}
		switch {
		case i >= 0:
			return names[i]
		case err != nil:
		case noun == "verdict":
			err = Errorf(e.Line, "expect: %q is no verdict here%s; choose from %s", word, setting.Suggestion(word, names), strings.Join(names, ", "))
		case len(names) == 0:
			err = Errorf(e.Line, "expect: this experiment runs no %s, so not %q; give the strategy one verdict, as in %s: safe", noun, word, e.Strategy)
		default:
			err = Errorf(e.Line, "expect: this experiment does not run the %s %q%s; it runs %s", noun, word, setting.Suggestion(word, names), strings.Join(names, ", "))
		}
		return ""
	}
	noun, allowed := "fault", verdicts
	if scope.Command == results.CommandCheck {
		if noun, allowed = "promise", statuses; e.Under == "" {
			allowed = lockVerdicts
		}
	}
	resolved.Strategy = find("strategy", e.Strategy, scope.Strategies)
	if e.Under != "" {
		resolved.Under = find(noun, e.Under, scope.Under)
	}
	if e.Verdict == "-" { // as the matrix shows it
		e.Verdict = string(results.StatusNotApplicable)
	}
	resolved.Verdict = find("verdict", e.Verdict, allowed)
	return resolved, err
}

// ExpectBlock is the block that would match an experiment's cells, indented to be pasted
// under a top-level list's item. It is empty unless a verdict missed the gate.
func ExpectBlock(cells gate.Cells) string {
	differs := func(c gate.Cell) bool {
		sound := c.Found == string(results.Safe) || c.Found == string(results.StatusKept)
		return c.Decision == gate.Missed && c.Strategy != "" && c.Found != c.Expected && (c.Expected != "" || c.Under != "" && !sound)
	}
	if !slices.ContainsFunc(cells, differs) {
		return ""
	}
	cells = slices.DeleteFunc(slices.Clone(cells), func(c gate.Cell) bool { return c.Expected == "" && !differs(c) })
	lines := []string{"expect:"}
	for _, ofStrategy := range groups(cells, func(c gate.Cell) string { return c.Strategy }) {
		name := key(ofStrategy[0].Strategy)
		if whole := slices.DeleteFunc(slices.Clone(ofStrategy), func(c gate.Cell) bool { return c.Under != "" }); len(whole) > 0 {
			lines = append(lines, "  "+entry(name, whole))
			continue
		}
		lines = append(lines, "  "+name+":")
		for _, ofCell := range groups(ofStrategy, func(c gate.Cell) string { return c.Under }) {
			lines = append(lines, "    "+entry(key(ofCell[0].Under), ofCell))
		}
	}
	return "    " + strings.Join(lines, "\n    ") + "\n"
}

// entry is a comment where no expectation could match.
func entry(key string, cells gate.Cells) string {
	var found []string
	for _, same := range groups(cells, func(c gate.Cell) string { return c.Found }) {
		found = append(found, same[0].Found)
	}
	switch {
	case len(found) > 1:
		return fmt.Sprintf("# %s: %s, by the load; give each load its own experiment", key, strings.Join(found, " or "))
	case !slices.Contains(verdicts, found[0]) && !slices.Contains(statuses, found[0]):
		return fmt.Sprintf("# %s: %s, which never passes", key, found[0])
	}
	return key + ": " + found[0]
}

func key(name string) string {
	text, _ := yaml.Marshal(name) // a string always can be
	return strings.TrimSpace(string(text))
}

// groups keeps the order in which each first appears.
func groups(cells gate.Cells, by func(gate.Cell) string) (all []gate.Cells) {
	places := map[string]int{}
	for _, c := range cells {
		if _, seen := places[by(c)]; !seen {
			places[by(c)], all = len(all), append(all, nil)
		}
		all[places[by(c)]] = append(all[places[by(c)]], c)
	}
	return all
}
