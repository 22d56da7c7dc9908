package view

import (
	"fmt"
	"slices"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
)

// A check is the view of the command that tests the promises of locks, or of a service.
type check struct {
	*view
}

func (c check) scenario() string {
	return "lockbench checked the promises of " + either(c.service,
		"the service, by disturbing one of its requests at a time.",
		fmt.Sprintf("%s, with seed %d.", display.Count(len(c.all), "lock"), c.Settings.Seed))
}

func (c check) tables() block { return group(c.matrix(), findingList(c.findings())) }

func (c check) picture() block {
	return c.section("matrix", "", withLegend(c.matrix(), statusTerms))
}

func (check) results() block { return nil }

func (check) brief(r *result) string { return listed(promiseNames(having(r, results.StatusBroken)), 2) }

func (c check) closing() document.Paragraph {
	return document.Paragraph{when(has(c.measured, isSafe),
		`"kept" is evidence, not proof. It covers only the experiments that ran.`)}
}

var statusTerms = document.Legend{
	term("kept", results.Safe, "No experiment broke the promise."),
	term("BROKEN", results.Broken, "An experiment broke the promise."),
	term("inconclusive", results.Inconclusive, "The promise could not be tested."),
	term(document.Absent, "", "The promise does not apply."),
	skippedTerm,
}

func statusCell(status results.Status) document.Cell {
	switch status {
	case results.StatusKept:
		return statusTerms[0].Cell
	case results.StatusNotApplicable:
		return absent
	}
	return document.VerdictCell(results.Verdict(status))
}

func promiseNames(promises []results.Promise) []string {
	return mapped(promises, func(p results.Promise) string { return p.Name })
}

func having(r *result, status results.Status) []results.Promise {
	return where(r.Promises, func(p results.Promise) bool { return p.Status == status })
}

// matrix sets locks against promises.
func (c check) matrix() document.Table {
	promises := distinct(flat(c.all, func(r *result) []string { return promiseNames(r.Promises) }))
	if len(promises) == 0 {
		promises = []string{"verdict"}
	}
	corner := either(c.service, "service", "lock")
	t := newMatrix(corner, mapped(c.all, c.names.Name), promises, func(row int, promise string) document.Cell {
		r := c.all[row]
		cell := absent
		if i := slices.Index(promiseNames(r.Promises), promise); i >= 0 {
			cell = statusCell(r.Promises[i].Status)
		} else if len(r.Promises) == 0 {
			cell = VerdictCell(r)
		}
		cell.Link = when(cell.Verdict.WorseThan(results.Safe), c.links[r])
		return cell
	})
	t.Columns = append(t.Columns, numberColumn("experiments"))
	for i, r := range c.all {
		t.Rows[i] = append(t.Rows[i], countCell(int64(r.Experiments), false))
	}
	return t
}

func (c check) answer() document.Answer {
	broken := withVerdict(c.measured, results.Broken)
	claims := []string{whenf(len(broken) > 1, "%s broke promises.", named(broken))}
	for _, r := range first(maxNamed, broken) {
		promises := promiseNames(having(r, results.StatusBroken))
		claims = append(claims, fmt.Sprintf("%s broke the %s of %s.",
			code(r.Strategy), either(len(promises) > 1, "promises", "promise"), listed(promises, 8)))
	}
	claims = nonEmpty(append(claims,
		fill("The check of %s is inconclusive.", named(withVerdict(c.measured, results.Inconclusive))),
		fill("%s kept every promise that was checked.", named(where(c.measured, isSafe))))...)
	if len(claims) == 0 {
		return document.Answer{Headline: "No promise was checked."}
	}
	return document.Answer{Headline: claims[0], Details: claims[1:]}
}
