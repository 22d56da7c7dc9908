package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/google/renameio/v2/maybe"
	"golang.org/x/term"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/results/report"
)

// An outFile is one value of --out.
type outFile struct {
	// path is past any symbolic links, which a save must not replace.
	path   string
	format report.Format
	// stream is set for a pipe or a device, which is written once, at the end.
	stream *os.File
	// spent is the time that saving it has taken during the run.
	spent time.Duration
}

// An output is where a report goes.
type output struct {
	// format is that of standard output.
	format report.Format
	files  []outFile
}

// readOutput opens no pipe after a mistake.
func (f *commandFlags) readOutput() {
	f.format = parse(f, "format", report.ParseFormat)
	for _, path := range f.each("out") {
		if f.err == nil {
			file, err := newOutFile(path)
			f.check("out", err)
			f.files = append(f.files, file)
		}
	}
}

// newOutFile refuses a file that cannot be written, and changes none.
func newOutFile(path string) (file outFile, err error) {
	file.path = path
	if file.format, err = report.FormatOfFile(path); err != nil {
		return file, err
	}
	if info, missing := os.Stat(path); missing == nil && !info.Mode().IsRegular() {
		file.stream, err = openStream(path)
	} else {
		file.path, err = replaceable(path, errors.Is(missing, fs.ErrNotExist))
	}
	if errors.Is(err, syscall.ENXIO) {
		err = fmt.Errorf("%s is a pipe that nothing reads; start its reader first, or choose a file", path)
	} else if err != nil {
		err = fmt.Errorf("cannot write %s: %w; choose a file in a folder that exists and that you may write to",
			path, errors.Unwrap(err))
	}
	return file, err
}

// openStream gives a pipe's reader a moment to start, where a plain open would wait for ever.
func openStream(path string) (*os.File, error) {
	for deadline := time.Now().Add(time.Second); ; time.Sleep(10 * time.Millisecond) {
		stream, err := os.OpenFile(path, os.O_WRONLY|syscall.O_NONBLOCK, 0)
		if !errors.Is(err, syscall.ENXIO) || time.Now().After(deadline) {
			return stream, err
		}
	}
}

// replaceable follows a path's links to the file, which it tries to write and to put another beside.
func replaceable(path string, missing bool) (string, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return "", err
	}
	_ = file.Close()
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return "", err
	}
	if missing {
		return path, os.Remove(path)
	}
	probe, err := os.MkdirTemp(filepath.Dir(path), ".lockbench-")
	return path, cmp.Or(err, os.Remove(probe))
}

func save(files []outFile, run *results.Run) (err error) {
	run = masked(run)
	for _, file := range files {
		draw := func(w io.Writer) error { return report.Write(w, file.format, run, report.Options{}) }
		err = errors.Join(err, file.save(draw))
	}
	return err
}

func (f outFile) save(draw func(io.Writer) error) error {
	var content bytes.Buffer
	err := draw(&content)
	if err == nil {
		err = f.write(content.Bytes())
	}
	if err != nil {
		return fmt.Errorf("could not save %s: %w", f.path, err)
	}
	return nil
}

// stalledReader is how long a pipe's reader may hold up the clean-up.
const stalledReader = 30 * time.Second

// write replaces a file in one step, keeping its mode, so that a killed run leaves it whole.
func (f outFile) write(content []byte) error {
	if f.stream == nil {
		return maybe.WriteFile(f.path, content, 0o644)
	}
	_ = f.stream.SetWriteDeadline(time.Now().Add(stalledReader)) // not every device has one
	_, err := f.stream.Write(content)
	return errors.Join(err, f.stream.Close())
}

// show prints a run to standard output.
func show(format report.Format, run *results.Run) error {
	err := report.Write(os.Stdout, format, masked(run), report.Options(screen()))
	if errors.Is(err, syscall.EPIPE) {
		return nil // its reader has seen enough, as head does
	}
	return err
}

// screen describes standard output. COLUMNS gives a width also to a pipe, such as a pager's.
func screen() document.Terminal {
	width, err := strconv.Atoi(os.Getenv("COLUMNS"))
	if err != nil || width <= 0 {
		width, _, _ = term.GetSize(int(os.Stdout.Fd())) // zero where it is no terminal
	}
	return document.Terminal{Color: isTerminal(os.Stdout) && os.Getenv("NO_COLOR") == "", Width: max(width, 0)}
}

func isTerminal(file *os.File) bool {
	return term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

const maxTextFile = 1 << 20

// readText reads a small text file, however an editor has marked its encoding.
func readText(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	decoded := transform.NewReader(file, unicode.BOMOverride(transform.Nop))
	text, err := io.ReadAll(io.LimitReader(decoded, maxTextFile+1))
	if len(text) > maxTextFile {
		err = errors.New("the file is over the limit of 1 MiB")
	}
	return text, err
}

// inFile names the file in which something is wrong, or says what to name in place of one that cannot be read.
func inFile(path, wanted string, err error) error {
	if unreadable, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("cannot read %s: %w; name %s", path, unreadable.Err, wanted)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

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
}

func newSaver(files []outFile, run *results.Run) *saver {
	files = slices.DeleteFunc(slices.Clone(files), func(file outFile) bool { return file.stream != nil })
	return &saver{run: run, files: files, began: time.Now()}
}

// checkpoint saves the files that have time left, after update has brought the run up to date.
// Each has a share of its own, so that a slow page does not hold the JSON back.
func (s *saver) checkpoint(update func()) {
	update = sync.OnceFunc(update)
	for i, file := range s.files {
		start := time.Now()
		budget := savingAllowance + start.Sub(s.began)*savingPercent/100
		if file.spent <= budget/time.Duration(len(s.files)) {
			update()
			_ = keep(s.run, file) // the last save reports a lasting failure
			s.files[i].spent += time.Since(start)
		}
	}
}
