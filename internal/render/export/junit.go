package export

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"strings"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/analysis/gate"
	"github.com/lockbench/lockbench/internal/render/view"
	"github.com/lockbench/lockbench/results"
)

type junitSuite struct {
	XMLName  xml.Name
	Name     string        `xml:"name,attr"`
	Tests    int           `xml:"tests,attr"`
	Failures int           `xml:"failures,attr"`
	Errors   int           `xml:"errors,attr"`
	Skipped  int           `xml:"skipped,attr"`
	Suites   []*junitSuite `xml:"testsuite"`
	Cases    []junitCase   `xml:"testcase"`
	Output   string        `xml:"system-out,omitempty"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Failure *junitMessage `xml:"failure"`
	Error   *junitMessage `xml:"error"`
	Skipped *junitMessage `xml:"skipped"`
}

type junitMessage struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// JUnit writes the cells of a run's gate.
func JUnit(w io.Writer, run *results.Run) error {
	output := map[string][]string{"": view.Notes(run)}
	for _, e := range view.Parts(run) {
		output[e.Name] = append(output[e.Name], e.Run.Warnings...)
	}
	return writeJUnit(w, run.Command, gate.Judge(run), output)
}

// JUnitCells writes the cells of another gate, with notes on all of them.
func JUnitCells(w io.Writer, command string, cells gate.Cells, notes []string) error {
	return writeJUnit(w, command, cells, map[string][]string{"": notes})
}

// writeJUnit writes a test case for each cell, in a suite for each experiment. A cell
// that nothing was asked of is skipped: green would say more than is known. Output has
// the remarks on each experiment, and under "" those on the whole.
func writeJUnit(w io.Writer, command string, cells gate.Cells, output map[string][]string) error {
	root := &junitSuite{XMLName: xml.Name{Local: "testsuites"}, Name: "lockbench"}
	suites := map[string]*junitSuite{}
	suiteOf := func(experiment string) *junitSuite {
		if suites[experiment] == nil {
			suites[experiment] = &junitSuite{Name: display.Line(cmp.Or(experiment, "lockbench "+command))}
			for _, remark := range output[experiment] {
				suites[experiment].Output += display.Line(remark) + "\n"
			}
			root.Suites = append(root.Suites, suites[experiment])
		}
		return suites[experiment]
	}
	for _, c := range cells {
		suite := suiteOf(c.Experiment)
		test := junitCase{Name: c.Name, Class: suite.Name}
		reasons := strings.Join(c.Reasons, "; ")
		missed := &junitMessage{reasons, strings.Join(c.Reasons, "\n")}
		switch {
		case c.Unfinished:
			test.Error = missed
			suite.Errors++
			root.Errors++
		case c.Decision == gate.Missed:
			test.Failure = missed
			suite.Failures++
			root.Failures++
		case c.Decision == gate.NotApplicable:
			test.Skipped = &junitMessage{Message: display.Join(": ", "not applicable", reasons)}
		case c.Decision == gate.Ungated:
			found := display.Join(": ", display.Line(c.Found), c.Evidence)
			test.Skipped = &junitMessage{Message: display.Join("; the result is ", "nothing was required of it", found)}
		}
		if test.Skipped != nil {
			suite.Skipped++
			root.Skipped++
		}
		suite.Cases = append(suite.Cases, test)
		suite.Tests++
		root.Tests++
	}
	if len(root.Suites) == 0 || len(output[""]) > 0 {
		suiteOf("")
	}
	text, err := xml.MarshalIndent(root, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, text)
	}
	return err
}
