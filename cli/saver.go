package cli

import (
	"time"

	"github.com/lockbench/lockbench/results"
)

// Saving rewrites a whole file, so doing it after every trial of a long sweep would
// cost the square of its length. It gets a share of the time instead.
const (
	savingShare = 0.07
	// savingAllowance lets a small run save after every trial.
	savingAllowance = 200 * time.Millisecond
)

// A saver keeps the --out files of a run in progress fresh, for when it is killed.
// It works between trials, so that it takes no time from one.
type saver struct {
	run   *results.Run
	files []outFile
	// spent is by file, so that a slow page does not hold the JSON back.
	spent []time.Duration
	began time.Time
	now   func() time.Time
}

func newSaver(files []outFile, run *results.Run) *saver {
	s := &saver{run: run, began: time.Now(), now: time.Now}
	for _, file := range files {
		if file.stream == nil {
			s.files = append(s.files, file)
			s.spent = append(s.spent, 0)
		}
	}
	return s
}

// checkpoint saves the files that have time left, after update has brought the run up to date.
func (s *saver) checkpoint(update func()) {
	updated := false
	for i := range s.files {
		start := s.now()
		budget := savingAllowance + time.Duration(savingShare*float64(start.Sub(s.began)))
		if s.spent[i] > budget/time.Duration(len(s.files)) {
			continue
		}
		if !updated {
			update()
			updated = true
		}
		if worthSaving(s.run) {
			_ = save(s.files[i:i+1], s.run) // the last save reports a lasting failure
		}
		s.spent[i] += s.now().Sub(start)
	}
}
