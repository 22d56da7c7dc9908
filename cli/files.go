package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2/maybe"
	"golang.org/x/term"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/results/report"
)

// An outFile is one value of --out.
type outFile struct {
	path   string
	format report.Format
}

// outFiles refuses a file that cannot be written, and changes none.
func outFiles(paths []string) (files []outFile, _ error) {
	for _, path := range paths {
		format, err := report.FormatOfFile(path)
		if err != nil {
			return nil, fmt.Errorf("--out: %w", err)
		}
		if err := checkWritable(path); err != nil {
			return nil, fmt.Errorf("--out: cannot write %s: %w; choose a file in a folder that exists and that you may write to", path, errors.Unwrap(err))
		}
		files = append(files, outFile{path, format})
	}
	return files, nil
}

func checkWritable(path string) error {
	if existing, err := os.OpenFile(path, os.O_WRONLY, 0); err == nil {
		_ = existing.Close()
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	probe, err := os.CreateTemp(filepath.Dir(path), ".lockbench-")
	if err != nil {
		return err
	}
	_ = probe.Close()
	return os.Remove(probe.Name())
}

// save replaces each file in one step, so that a killed run leaves whole files.
func save(files []outFile, run *results.Run) (errs error) {
	for _, file := range files {
		var content bytes.Buffer
		err := report.Write(&content, file.format, run, report.Options{})
		if err == nil {
			err = maybe.WriteFile(file.path, content.Bytes(), 0o644)
		}
		if err != nil {
			errs = errors.Join(errs, fmt.Errorf("could not save %s: %w", file.path, err))
		}
	}
	return errs
}

// show prints a run to standard output.
func show(format report.Format, run *results.Run) error {
	return report.Write(os.Stdout, format, run, report.Options{Color: wantsColor()})
}

func wantsColor() bool { return isTerminal(os.Stdout) && os.Getenv("NO_COLOR") == "" }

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
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxTextFile+1))
	if len(text) > maxTextFile {
		return nil, fmt.Errorf("%s is over the limit of 1 MiB", path)
	}
	return text, err
}
