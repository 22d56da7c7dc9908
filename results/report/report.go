// Package report writes a saved run for people and for other programs.
package report

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/results/report/htmlpage"
)

// A Format is a way to write a run. docs/results.md describes each.
type Format string

// The formats.
const (
	Table     Format = "table"
	JSON      Format = "json"
	CSV       Format = "csv"
	Markdown  Format = "markdown"
	Benchstat Format = "benchstat"
	HLog      Format = "hlog"
	HTML      Format = "html"
)

var (
	formats    = []Format{Table, JSON, CSV, Markdown, Benchstat, HLog, HTML}
	extensions = map[string]Format{
		".json": JSON, ".csv": CSV, ".md": Markdown, ".markdown": Markdown,
		".html": HTML, ".htm": HTML, ".hlog": HLog,
	}
)

// Options adjust a format.
type Options struct {
	// Color adds ANSI colours to the Table format.
	Color bool
}

// ParseFormat finds a format by its name or its extension, in any letter case.
func ParseFormat(name string) (Format, error) {
	key := strings.ToLower(strings.TrimSpace(name))
	if slices.Contains(formats, Format(key)) {
		return Format(key), nil
	}
	if format, ok := extensions["."+key]; ok {
		return format, nil
	}
	return "", unknownFormat(name)
}

func unknownFormat(name string) error {
	return fmt.Errorf("unknown format %q; use table, json, csv, markdown, benchstat, hlog or html", name)
}

// FormatOfFile finds the format that a file's extension stands for.
func FormatOfFile(path string) (Format, error) {
	if format, ok := extensions[strings.ToLower(filepath.Ext(path))]; ok {
		return format, nil
	}
	return "", fmt.Errorf("cannot tell a format from the name %q; end it in .json, .csv, .md, .html or .hlog", path)
}

// Write writes a run that came from results.Read or went through
// results.Summarize. It does not change the run.
func Write(w io.Writer, format Format, run *results.Run, options Options) error {
	switch format {
	case Table:
		return document.WriteTerminal(w, compose(run), options.Color)
	case Markdown:
		return document.WriteMarkdown(w, compose(run))
	case JSON:
		return writeJSON(w, run)
	case CSV:
		return writeCSV(w, run)
	case Benchstat:
		return writeBenchstat(w, run)
	case HLog:
		return writeHLog(w, run)
	case HTML:
		return htmlpage.Write(w, run)
	}
	return unknownFormat(string(format))
}

func writeJSON(w io.Writer, run *results.Run) error {
	text, err := json.MarshalIndent(struct {
		*results.Run
		Notes []string `json:"notes,omitempty"`
	}{run, notes(run)}, "", "  ")
	if err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	for _, r := range string(text) + "\n" {
		// encoding/json lets these controls through, and a terminal would obey them.
		if r > '~' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
			fmt.Fprintf(out, `\u%04x`, r)
		} else {
			_, _ = out.WriteRune(r) // Flush reports any error
		}
	}
	return out.Flush()
}
