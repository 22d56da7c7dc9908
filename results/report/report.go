// Package report writes a saved run for people and for other programs.
package report

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/internal/render/export"
	"github.com/lockbench/lockbench/internal/render/view"
	"github.com/lockbench/lockbench/results"
)

// A Format is a way to write a run.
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
	JUnit     Format = "junit"
)

var (
	formats    = []Format{Table, JSON, CSV, Markdown, Benchstat, HLog, HTML, JUnit}
	extensions = map[string]Format{
		".json": JSON, ".csv": CSV, ".md": Markdown, ".markdown": Markdown,
		".html": HTML, ".htm": HTML, ".hlog": HLog, ".xml": JUnit,
	}
)

// Options adjust a format.
type Options struct {
	// Color adds ANSI colours to the Table format.
	Color bool
	// Width is the number of columns that the Table format must fit. Zero is for a
	// pipe or a file, where a line of evidence stays whole and a table takes up to 110.
	Width int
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
	return fmt.Errorf("unknown format %q; use table, json, csv, markdown, benchstat, hlog, html or junit", name)
}

// FormatOfFile finds the format that a file's extension stands for.
func FormatOfFile(path string) (Format, error) {
	if format, ok := extensions[strings.ToLower(filepath.Ext(path))]; ok {
		return format, nil
	}
	return "", fmt.Errorf("cannot tell a format from the name %q; end it in .json, .csv, .md, .html, .hlog or .xml",
		path)
}

// Write writes a run that came from results.Read or went through
// results.Summarize. It does not change the run.
func Write(w io.Writer, format Format, run *results.Run, options Options) error {
	switch format {
	case Table:
		return document.WriteTerminal(w, view.Text(run), document.Terminal(options))
	case Markdown:
		return document.WriteMarkdown(w, view.Markdown(run))
	case JSON:
		return export.JSON(w, run)
	case CSV:
		return export.CSV(w, run)
	case Benchstat:
		return export.Benchstat(w, run)
	case HLog:
		return export.HLog(w, run)
	case HTML:
		return document.WriteHTML(w, view.Page(run))
	case JUnit:
		return export.JUnit(w, run)
	}
	return unknownFormat(string(format))
}
