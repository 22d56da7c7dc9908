package audit

import (
	"slices"
	"sort"

	"github.com/lockbench/lockbench/results"
)

// A Timeline is the events behind a violation, in a sale or in a check, in order of time.
type Timeline []results.Event

// Add puts in a step of a buyer or an owner, after all that did not come later.
func (t *Timeline) Add(atMs float64, process int, who, step, result string) {
	i := sort.Search(len(*t), func(i int) bool { return (*t)[i].AtMs > atMs })
	*t = slices.Insert(*t, i, results.Event{AtMs: atMs, Process: process, Buyer: who, Step: step, Result: result})
}

// AddFault puts in what a fault did.
func (t *Timeline) AddFault(atMs float64, story string) {
	t.Add(atMs, 0, "", results.EventFault, story)
}
