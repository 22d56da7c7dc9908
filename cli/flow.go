package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/lockbench/lockbench/internal/run/plan"
	"github.com/lockbench/lockbench/workload/httpshop"
)

// An inlineFlow is the value of --flow where a plan has the flow itself.
type inlineFlow struct {
	pflag.Value
	flow *httpshop.Flow
}

func flowReader() plan.FlowReader {
	return plan.FlowReader{Lookup: environmentFor("body")}
}

// flow is nil without --flow.
func (f *saleFlags) flow() *httpshop.Flow {
	if !f.given("flow") {
		return nil
	}
	for _, name := range slices.Concat([]string{"method", "body", "again", "again-status"}, replyFlags) {
		f.refuse(
			f.given(name),
			"--%s describes a single request, and --flow has several: write it as the key %[1]s of a step",
			name,
		)
	}
	var flow *httpshop.Flow
	if inline, ok := f.set.Lookup("flow").Value.(inlineFlow); ok {
		flow = inline.flow
	} else {
		flow = parse(f, "flow", readFlow)
	}
	if flow == nil {
		return nil
	}
	for _, step := range flow.AllSteps() {
		learnFlag("url", step.URL)
		learnFlag("body", step.Body)
		for _, line := range step.Headers {
			learnFlag("header", line)
		}
	}
	for _, operation := range flow.Operations {
		secrets.Passwords(strings.Join(operation.Run, " "))
	}
	return flow
}

func readYAML(path, wanted string) ([]byte, error) {
	text, err := readText(path)
	if unreadable, ok := errors.AsType[*fs.PathError](err); ok {
		err = fmt.Errorf("cannot read %s: %w; name %s", path, unreadable.Err, wanted)
	}
	return text, err
}

func readFlow(path string) (*httpshop.Flow, error) {
	text, err := readYAML(path, "a YAML file that lists the steps")
	if err != nil {
		return nil, err
	}
	flow, err := flowReader().Parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	flow.File = path
	return flow, nil
}
