package export

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"strings"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/analysis/gate"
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
	Skipped *junitMessage `xml:"skipped"`
}

type junitMessage struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// JUnit writes the cells of a run's gate.
func JUnit(w io.Writer, run *results.Run) error {
	return JUnitCells(w, run.Command, gate.Judge(run), remarks(run))
}

// JUnitCells writes a test case for each cell, in a suite for each experiment. A
// cell that nothing was asked of is skipped: green would say more than is known.
func JUnitCells(w io.Writer, command string, cells gate.Cells, notes []string) error {
	root := &junitSuite{XMLName: xml.Name{Local: "testsuites"}, Name: "lockbench"}
	suites := map[string]*junitSuite{}
	suiteOf := func(experiment string) *junitSuite {
		if suites[experiment] == nil {
			suites[experiment] = &junitSuite{Name: display.Line(cmp.Or(experiment, "lockbench "+command))}
			root.Suites = append(root.Suites, suites[experiment])
		}
		return suites[experiment]
	}
	for _, c := range cells {
		suite := suiteOf(c.Experiment)
		test, reasons := junitCase{Name: c.Name, Class: suite.Name}, strings.Join(c.Reasons, "; ")
		switch c.Outcome {
		case gate.Missed:
			test.Failure = &junitMessage{reasons, strings.Join(c.Reasons, "\n")}
			suite.Failures++
			root.Failures++
		case gate.NotApplicable:
			test.Skipped = &junitMessage{Message: display.Join(": ", "not applicable", reasons)}
		case gate.Ungated:
			test.Skipped = &junitMessage{Message: display.Join("; found: ", "nothing was required of it", display.Line(c.Found))}
		case gate.Passed:
		}
		if test.Skipped != nil {
			suite.Skipped++
			root.Skipped++
		}
		suite.Cases = append(suite.Cases, test)
		suite.Tests++
		root.Tests++
	}
	if len(root.Suites) == 0 {
		suiteOf("")
	}
	root.Suites[0].Output = strings.Join(notes, "\n")
	text, err := xml.MarshalIndent(root, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, text)
	}
	return err
}
