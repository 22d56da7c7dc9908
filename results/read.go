package results

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxFileBytes is the size of the largest saved run that Read takes.
const MaxFileBytes = 256 << 20

const (
	maxResults = 10_000
	maxTrials  = 1_000_000
	// maxInflatedBytes bounds the work that a file's histograms can ask for together.
	maxInflatedBytes = MaxFileBytes
)

// Read reads and checks a saved run, in UTF-8 or, after a byte order mark,
// UTF-16. Its errors read well after the file's name and a colon.
func Read(r io.Reader) (*Run, error) {
	raw, err := readWithinLimit(r)
	if err != nil {
		return nil, err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), raw)
	if err != nil {
		return nil, err
	}
	if err := checkOutline(text); err != nil {
		return nil, err
	}
	var run Run
	if err := json.Unmarshal(text, &run); err != nil {
		return nil, explainJSON(err, text)
	}
	budget := int64(maxInflatedBytes)
	if err := run.admit(&budget); err != nil {
		return nil, damaged(err)
	}
	return &run, nil
}

func readWithinLimit(r io.Reader) ([]byte, error) {
	tooLarge := fmt.Errorf("larger than %d MiB, the limit for a saved run; split the sweep or lower --repeat",
		MaxFileBytes>>20)
	if file, ok := r.(fs.File); ok {
		info, err := file.Stat()
		if err == nil && info.Size() > MaxFileBytes {
			return nil, tooLarge
		}
	}
	raw, err := io.ReadAll(io.LimitReader(r, MaxFileBytes+1))
	if len(raw) > MaxFileBytes {
		return nil, tooLarge
	}
	return raw, err
}

func notARun(why string) error {
	return fmt.Errorf("not a saved run: %s; save one with lockbench --out FILE.json", why)
}

func damaged(cause error) error {
	return fmt.Errorf("damaged: %w; use the file as lockbench saved it", cause)
}

type counted struct{ Results []struct{ Trials []struct{} } }

// checkOutline tells other JSON and newer formats from damage, and counts the
// results and trials before any memory is spent on them.
func checkOutline(text []byte) error {
	if len(bytes.TrimSpace(text)) == 0 {
		return notARun("it is empty")
	}
	var outline struct {
		Format int `json:"format"`
		counted
		Experiments []struct{ Run counted }
	}
	err := json.Unmarshal(text, &outline)
	_, malformed := errors.AsType[*json.SyntaxError](err)
	switch {
	case malformed:
		return explainJSON(err, text)
	case outline.Format > Format:
		return fmt.Errorf("saved in format %d, and this lockbench reads up to format %d; use a newer lockbench",
			outline.Format, Format)
	case outline.Format < 1:
		return notARun(`it is JSON, but has no "format" written as a plain whole number, such as 1`)
	case err != nil:
		return explainJSON(err, text)
	case outline.Results == nil && outline.Experiments == nil && !bytes.Contains(text, []byte(`"results"`)):
		return notARun(`it has no "results"`)
	}
	for _, e := range outline.Experiments {
		outline.Results = append(outline.Results, e.Run.Results...)
	}
	n := max(len(outline.Results), len(outline.Experiments))
	if n > maxResults {
		return fmt.Errorf("holds %d results, and the limit is %d; split the sweep", n, maxResults)
	}
	trials := 0
	for _, r := range outline.Results {
		trials += len(r.Trials)
	}
	if trials > maxTrials {
		return fmt.Errorf("holds %d trials, and the limit is %d; lower --repeat", trials, maxTrials)
	}
	return nil
}

func explainJSON(err error, text []byte) error {
	line := func(offset int64) int { return 1 + bytes.Count(text[:min(offset, int64(len(text)))], []byte("\n")) }
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return damaged(fmt.Errorf("line %d: %s cannot hold a JSON %.40s", line(wrong.Offset), wrong.Field, wrong.Value))
	}
	if date, ok := errors.AsType[*time.ParseError](err); ok {
		return damaged(fmt.Errorf("started is %.40q, not a time such as 2006-01-02T15:04:05Z", date.Value))
	}
	syntax, ok := errors.AsType[*json.SyntaxError](err)
	switch {
	case !ok:
		return damaged(err)
	case bytes.IndexByte(text, 0) >= 0:
		return notARun("it is binary, or UTF-16 without a byte order mark")
	case !bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")):
		return notARun("it does not begin with a JSON object")
	case errors.Is(json.NewDecoder(bytes.NewReader(text)).Decode(&struct{}{}), io.ErrUnexpectedEOF):
		return fmt.Errorf("truncated: the JSON breaks off at line %d; copy or save the file again", line(syntax.Offset))
	}
	return damaged(fmt.Errorf("line %d: %w", line(syntax.Offset), err))
}

// admit checks a run, and fills in what an earlier lockbench did not save.
func (run *Run) admit(budget *int64) error {
	if !slices.Contains([]string{CommandRun, CommandFaults, CommandCapacity, CommandCheck, CommandPlan}, run.Command) {
		return fmt.Errorf("unknown command %.40q", run.Command)
	}
	for i := range run.Results {
		r := &run.Results[i]
		r.upgrade(run)
		if err := r.check(run.Command, budget); err != nil {
			return fmt.Errorf("result %d (%.40q): %w", i+1, r.Strategy, err)
		}
	}
	for i, e := range run.Experiments {
		var err error
		switch {
		case e.Run == nil: // the plan ended before it
		case e.Run.Command == CommandPlan || len(e.Run.Experiments) > 0:
			err = errors.New("it is a plan within a plan")
		default:
			err = e.Run.admit(budget)
		}
		if err != nil {
			return fmt.Errorf("experiment %d (%.40q): %w", i+1, e.Name, err)
		}
	}
	return nil
}

func (r Result) check(command string, budget *int64) error {
	for _, p := range r.Promises {
		if _, known := verdictOfStatus[p.Status]; !known {
			return fmt.Errorf("promise %.40q has the unknown status %.40q", p.Name, p.Status)
		}
	}
	for i, t := range r.Trials {
		if err := t.check(budget); err != nil {
			return fmt.Errorf("trial %d: %w", i+1, err)
		}
	}
	worst := WorstTrial(r.Trials).Verdict
	byPromises := worstOf(r.Verdict, r.Promises)
	switch {
	case r.Strategy == "":
		return errors.New("it names no strategy")
	case r.Verdict != "" && !slices.Contains(bestFirst, r.Verdict):
		return fmt.Errorf("unknown verdict %.40q", r.Verdict)
	case byPromises != r.Verdict:
		return fmt.Errorf("its verdict is %q, but its promises make it %q", r.Verdict, byPromises)
	case worst.WorseThan(r.Verdict):
		return fmt.Errorf("its verdict is %q, but one of its trials is %q", r.Verdict, worst)
	case worst != "" && r.Summary.Trials == 0:
		return errors.New("it has trials, but no summary")
	case worst == "" && command != CommandCheck && r.Verdict != "":
		return fmt.Errorf("its verdict is %q, but it has no trials", r.Verdict)
	case worst == "" && len(r.Promises) == 0 && r.Verdict == Safe:
		return errors.New(`its verdict is "safe", but it has no promises`)
	}
	return nil
}

func (t Trial) check(budget *int64) error {
	if !slices.Contains(bestFirst, t.Verdict) {
		return fmt.Errorf("unknown verdict %.40q", t.Verdict)
	}
	for _, step := range t.Steps {
		if err := step.Latency.check(budget); err != nil {
			return fmt.Errorf("step %q: %w", step.Name, err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(t.Latency)) {
		if err := t.Latency[name].check(budget); err != nil {
			return fmt.Errorf("histogram %.40q: %w", name, err)
		}
	}
	for i, interval := range t.Intervals {
		if interval.Latency == t.Latency[LatencyAll] { // as in any trial under a second
			continue
		}
		if err := interval.Latency.check(budget); err != nil {
			return fmt.Errorf("histogram of interval %d: %w", i+1, err)
		}
	}
	return nil
}

func (h Histogram) check(budget *int64) error {
	_, inflated, err := h.unpack()
	*budget -= inflated
	if *budget < 0 {
		return fmt.Errorf("the file's histograms inflate to more than %d MiB", maxInflatedBytes>>20)
	}
	return err
}
