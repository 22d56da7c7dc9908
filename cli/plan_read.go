package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"github.com/lockbench/lockbench/internal/analysis/setting"
	"github.com/lockbench/lockbench/internal/run/plan"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/workload/httpshop"
)

var planCommands = []string{results.CommandRun, results.CommandFaults, results.CommandCheck, results.CommandCapacity}

// isOutputFlag tells the flags that, as a default or an override, are the whole plan's.
func isOutputFlag(name string) bool { return name == "format" || name == "out" }

// readFile turns a file, and the command line's overrides, into experiments.
func (p *planCommand) readFile(path string) error {
	var file plan.Plan
	text, err := readText(path)
	if err == nil {
		file, err = plan.Parse(text)
	}
	if err != nil {
		return inFile(path, "a plan's YAML file", err)
	}
	overrides := p.typed().without(func(key string) bool { return setting.Named(key).Use == 0 })
	p.saved.Again = "lockbench plan " + shellescape.Quote(path)
	for _, name := range p.each("only") {
		p.saved.Again += " --only " + shellescape.Quote(name)
	}
	p.saved.Again += overrides.without(isOutputFlag).words()

	err = p.readExperiments(file, overrides.without(isOutputFlag))
	if err == nil {
		p.output, err = planOutput(layer(file.Defaults, overrides))
	}
	if errors.As(err, new(plan.Error)) {
		for _, match := range variable.FindAllSubmatch(text, -1) { // the message may quote any value
			learnVariable(string(match[1]))
		}
		return fmt.Errorf("%s: %w", path, err)
	}
	return err
}

func planOutput(settings flagSettings) (output, error) {
	f := newFlags(new(cobra.Command), "format", "out")
	f.apply(settings.without(f.lacks))
	f.readOutput()
	if line := settings.blamedBy(f.err).Line; line > 0 {
		f.err = plan.Errorf(line, "%w", f.err)
	}
	return f.output, f.err
}

// readExperiments checks the whole file, also the experiments that --only leaves out.
func (p *planCommand) readExperiments(file plan.Plan, overrides flagSettings) error {
	chosen := p.chooseExperiments(file.Experiments)
	if p.err != nil {
		return p.err
	}
	defaults := layer(file.Defaults).without(isOutputFlag)
	// These are the overrides and the defaults that have had no effect on any experiment so far.
	unused := overrides
	idle := defaults.without(isCommand)
	total := 0
	for _, written := range file.Experiments {
		e, err := p.readExperiment(written, defaults, overrides)
		if err != nil && !chosen[written.Name] { // the overrides were not meant for it
			e, err = p.readExperiment(written, defaults, nil)
		}
		if err != nil {
			return err
		}
		idle = idle.without(func(key string) bool { return e.given(key) && e.ineffective(key) == "" })
		if !chosen[e.Name] {
			continue
		}
		p.add(e, layer(written.Settings, overrides))
		unused = unused.without(e.set.Changed)
		total += e.countResults()
		if total > maxResults {
			return plan.Errorf(written.Line,
				"with this experiment the plan has over %d results, which is the limit: shorten its lists", maxResults)
		}
	}
	if len(unused) > 0 {
		return fmt.Errorf("--%s is no flag of the commands that these experiments run: leave it out", unused[0].Key)
	}
	for _, s := range idle {
		warning := fmt.Sprintf("line %d: the default %s has no effect on any experiment", s.Line, s.Key)
		p.warnings = append(p.warnings, warning)
	}
	return nil
}

// add has the plan run an experiment, and warns of those of its own settings that have no effect.
func (p *planCommand) add(e experiment, own flagSettings) {
	p.experiments = append(p.experiments, e)
	for _, name := range e.saved.Strategies {
		if !slices.Contains(p.saved.Strategies, name) {
			p.saved.Strategies = append(p.saved.Strategies, name)
		}
	}
	for _, s := range own {
		if warning := e.ineffective(s.Key); warning != "" {
			p.warnings = append(p.warnings, fmt.Sprintf("in the experiment %q, %s", e.Name, warning))
		}
	}
}

func (p *planCommand) chooseExperiments(all []plan.Experiment) map[string]bool {
	chosen := map[string]bool{}
	var names []string
	for _, e := range all {
		names = append(names, e.Name)
		chosen[e.Name] = !p.given("only")
	}
	choose := func(text string) (found bool) {
		name, err := setting.OneOf("", names...)(strings.Join(strings.Fields(text), " "))
		chosen[name] = true
		return err == nil
	}
	for _, text := range p.each("only") {
		if choose(text) { // a name may have commas of its own
			continue
		}
		for name := range strings.SplitSeq(text, ",") {
			p.refuse(!choose(name),
				"--only: no experiment is named %q%s; --dry-run lists them", name, setting.Suggestion(name, names))
		}
	}
	return chosen
}

func (p *planCommand) readExperiment(
	written plan.Experiment, defaults, overrides flagSettings,
) (e experiment, _ error) {
	command, err := commandOf(layer(defaults, written.Settings))
	if err != nil {
		return e, err
	}
	e.commandFlags = defineFlags(new(cobra.Command), p.known, command)
	e.Name = written.Name
	for _, s := range layer(written.Settings).without(isCommand) {
		e.refuseOn(s.Line, s.Key == "format", "format is for the whole plan: put it under defaults")
		e.refuseOn(s.Line, e.lacks(s.Key),
			"%s is no setting of the command %s: leave it out, or change the experiment's command", s.Key, command)
	}
	defaults = e.fitShared(defaults, layer(defaults, written.Settings, overrides))
	settings := layer(defaults, written.Settings, overrides)
	if command == results.CommandCheck {
		settings = fitToSubject(settings, written.Settings)
	}
	settings = settings.without(e.lacks)
	e.apply(settings)
	e.refuseOn(max(settings.find("remote").Line, written.Line), e.given("remote"),
		"remote workers leave when a run ends, so a plan cannot use them: run this experiment as a command of its own")
	if e.err != nil {
		return e, e.err
	}
	if err := e.read(); err != nil {
		return e, locate(err, written, settings)
	}
	e.line = invocation(command) + settings.words()
	under := e.saved.Faults
	if command == results.CommandCheck {
		under = e.promises()
	}
	e.Expect, err = plan.Resolve(written.Expect, command, e.saved.Strategies, under)
	return e, err
}

func isCommand(key string) bool { return key == plan.KeyCommand }

func commandOf(settings flagSettings) (string, error) {
	s := settings.find(plan.KeyCommand)
	name := cmp.Or(strings.Join(s.Values, ","), results.CommandRun)
	command, err := setting.OneOf("command", planCommands...)(name)
	if err != nil {
		err = plan.Errorf(s.Line, "%w", err)
	}
	return command, err
}

// locate gives a flag's error the line that it stems from.
func locate(err error, written plan.Experiment, settings flagSettings) error {
	blamed := settings.blamedBy(err)
	line := cmp.Or(blamed.Line, written.Line)
	if mistake, ok := errors.AsType[httpshop.Mistake](err); ok && mistake.File == "" {
		line = mistake.Line
		err = mistake.Err
	} else if blamed.Line > 0 && !flagSettings(written.Settings).has(blamed.Key) {
		err = fmt.Errorf("%w (%s is a default; `%[2]s: null` in an experiment takes it away)", err, blamed.Key)
	}
	err = fmt.Errorf("in the experiment %q: %w", written.Name, err)
	if blamed.Key != "" && blamed.Line == 0 { // the command line's
		return err
	}
	return plan.Errorf(line, "%w", err)
}
