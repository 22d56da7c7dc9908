package cli

import (
	"slices"
	"sync"
	"time"

	"github.com/lockbench/lockbench/results"
)

// Saving rewrites a whole file, so doing it after every trial of a long sweep would
// cost the square of its length. It gets a share of the time instead.
const (
	savingPercent = 7
	// savingAllowance lets a small run save after every trial.
	savingAllowance = 200 * time.Millisecond
)

// A saver keeps the --out files of a run in progress fresh, for when it is killed.
// It works between trials, so that it takes no time from one.
type saver struct {
	run   *results.Run
	files []outFile

	began time.Time
	now   func() time.Time
}

func newSaver(files []outFile, run *results.Run) *saver {
	files = slices.DeleteFunc(slices.Clone(files), func(file outFile) bool { return file.stream != nil })
	return &saver{run: run, files: files, began: time.Now(), now: time.Now}
}

// checkpoint saves the files that have time left, after update has brought the run up to date.
// Each has a share of its own, so that a slow page does not hold the JSON back.
func (s *saver) checkpoint(update func()) {
	update = sync.OnceFunc(update)
	for i, file := range s.files {
		start := s.now()
		budget := savingAllowance + start.Sub(s.began)*savingPercent/100
		if file.spent <= budget/time.Duration(len(s.files)) {
			update()
			_ = keep(s.run, file) // the last save reports a lasting failure
			s.files[i].spent += s.now().Sub(start)
		}
	}
}
