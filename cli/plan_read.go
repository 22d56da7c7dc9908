package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lockbench/lockbench/internal/analysis/setting"
	"github.com/lockbench/lockbench/internal/run/plan"
	"github.com/lockbench/lockbench/internal/worker/catalog"
	"github.com/lockbench/lockbench/internal/worker/kube"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/results/report"
	"github.com/lockbench/lockbench/workload/httpshop"
)

var planCommands = []string{results.CommandRun, results.CommandFaults, results.CommandCheck, results.CommandCapacity}

// defineJob gives a command's own flags and validation, so a plan has no second definition of either.
func defineJob(command string, known catalog.Catalog) (*pflag.FlagSet, func() (job, error)) {
	f := defineFlags(new(cobra.Command), command, known)
	if command == results.CommandCheck {
		return f.set, f.checkJob
	}
	return f.set, f.saleJob
}

// A planReader turns a file and the command line's overrides into jobs.
type planReader struct {
	known catalog.Catalog
	keys  []string
	given *pflag.FlagSet
}

// newPlanReader lets cmd take the flags of every command that a plan can run.
func newPlanReader(cmd *cobra.Command, known catalog.Catalog) planReader {
	r := planReader{known: known, given: cmd.Flags()}
	for _, command := range planCommands {
		flags, _ := defineJob(command, known)
		flags.VisitAll(func(flag *pflag.Flag) {
			if flag.Name != kube.SecretFlags && r.given.Lookup(flag.Name) == nil {
				flag.Hidden = !isOutputFlag(flag.Name)
				r.given.AddFlag(flag)
				r.keys = append(r.keys, flag.Name)
			}
		})
	}
	return r
}

// isOutputFlag tells the flags that, as a default or an override, are the whole plan's.
func isOutputFlag(name string) bool { return name == "format" || name == "out" }

// overrides are the command line's, on line 0.
func (r planReader) overrides() (all flagSettings) {
	r.given.Visit(func(flag *pflag.Flag) {
		if slices.Contains(r.keys, flag.Name) {
			all = append(all, plan.Setting{Key: flag.Name, Values: valuesOf(flag)})
		}
	})
	return all
}

func (r planReader) again(path string, only []string) string {
	words := []string{"lockbench", results.CommandPlan, shellescape.Quote(path)}
	for _, name := range only {
		words = append(words, "--only", shellescape.Quote(name))
	}
	return commandLine(words, r.given, r.overrides().without(isOutputFlag))
}

func (r planReader) read(path string, only []string) (p checkedPlan, _ error) {
	text, err := readYAML(path, "a plan's YAML file")
	if err != nil {
		return p, err
	}
	file, err := plan.Parse(text, r.keys)
	if err != nil {
		return p, fmt.Errorf("%s: %w", path, err)
	}
	p, err = r.check(file, only)
	if _, inFile := errors.AsType[plan.Error](err); inFile {
		for _, match := range variable.FindAllSubmatch(text, -1) { // the message may quote any value
			learnVariable(string(match[1]))
		}
		err = fmt.Errorf("%s: %w", path, err)
	}
	return p, err
}

// check goes through the whole file, also the experiments that --only leaves out.
func (r planReader) check(file plan.Plan, only []string) (p checkedPlan, _ error) {
	chosen, err := chooseExperiments(file.Experiments, only)
	if err != nil {
		return p, err
	}
	defaults := layer(file.Defaults).without(isOutputFlag)
	overrides := r.overrides().without(isOutputFlag)
	// These are the overrides and the defaults that have had no effect on any experiment so far.
	unused := overrides
	idle := defaults.without(plan.IsCommand)
	total := 0
	for _, written := range file.Experiments {
		e, flags, err := r.experiment(written, defaults, overrides)
		if err != nil && !chosen[written.Name] { // the overrides were not meant for it
			e, flags, err = r.experiment(written, defaults, nil)
		}
		if err != nil {
			return p, err
		}
		idle = idle.without(func(key string) bool { return flags.Changed(key) && e.ineffective[key] == "" })
		if !chosen[written.Name] {
			continue
		}
		p.experiments = append(p.experiments, e)
		unused = unused.without(flags.Changed)
		for _, s := range layer(written.Settings, overrides) {
			if warning := e.ineffective[s.Key]; warning != "" {
				p.warnings = append(p.warnings, fmt.Sprintf("in the experiment %q, %s", e.name, warning))
			}
		}
		total += e.results
		if total > maxResults {
			return p, plan.Errorf(written.Line,
				"with this experiment the plan has over %d results, which is the limit: shorten its lists", maxResults)
		}
	}
	if len(unused) > 0 {
		return p, fmt.Errorf("--%s is no flag of the commands that these experiments run: leave it out", unused[0].Key)
	}
	for _, s := range idle {
		warning := fmt.Sprintf("line %d: the default %s has no effect on any experiment", s.Line, s.Key)
		p.warnings = append(p.warnings, warning)
	}
	p.format, p.files, err = planOutput(layer(file.Defaults, r.overrides()))
	return p, err
}

func chooseExperiments(all []plan.Experiment, only []string) (map[string]bool, error) {
	chosen := map[string]bool{}
	var names []string
	for _, e := range all {
		names = append(names, e.Name)
		chosen[e.Name] = len(only) == 0
	}
	choose := func(text string) (found bool) {
		name, err := setting.OneOf("", names...)(strings.Join(strings.Fields(text), " "))
		chosen[name] = true
		return err == nil
	}
	for _, text := range only {
		if choose(text) { // a name may have commas of its own
			continue
		}
		for name := range strings.SplitSeq(text, ",") {
			if !choose(name) {
				return nil, fmt.Errorf("--only: no experiment is named %q%s; --dry-run lists them",
					name, setting.Suggestion(name, names))
			}
		}
	}
	return chosen, nil
}

func planOutput(settings flagSettings) (format report.Format, files []outFile, _ error) {
	f := &saleFlags{set: pflag.NewFlagSet("", pflag.ContinueOnError)}
	f.define(setting.Named("format"))
	f.define(setting.Named("out"))
	if err := apply(f.set, settings); err != nil {
		return format, nil, err
	}
	format = parse(f, "format", report.ParseFormat)
	if f.err == nil {
		files, f.err = outFiles(f.each("out"))
	}
	if line := settings.blamedBy(f.err).Line; line > 0 {
		f.err = plan.Error{Line: line, Err: f.err}
	}
	return format, files, f.err
}

func (r planReader) experiment(
	written plan.Experiment, defaults, overrides flagSettings,
) (e experiment, flags *pflag.FlagSet, _ error) {
	command, err := commandOf(layer(defaults, written.Settings))
	if err != nil {
		return e, nil, err
	}
	flags, read := defineJob(command, r.known)
	for _, s := range layer(written.Settings).without(plan.IsCommand) {
		switch {
		case s.Key == "format":
			return e, nil, plan.Errorf(s.Line, "format is for the whole plan: put it under defaults")
		case flags.Lookup(s.Key) == nil:
			return e, nil, plan.Errorf(s.Line,
				"%s is no setting of the command %s: leave it out, or change the experiment's command", s.Key, command)
		}
	}
	defaults = r.fitDefaults(defaults, command, layer(defaults, written.Settings, overrides))
	settings := layer(defaults, written.Settings, overrides)
	if command == results.CommandCheck {
		settings = fitToSubject(settings, written.Settings)
	}
	if err := apply(flags, settings); err != nil {
		return e, nil, err
	}
	if flags.Changed("remote") {
		return e, nil, plan.Errorf(
			max(settings.find("remote").Line, written.Line),
			"remote workers leave when a run ends, "+
				"so a plan cannot use them: run this experiment as a command of its own",
		)
	}
	if e.job, err = read(); err != nil {
		return e, nil, locate(err, written, settings)
	}
	e.name = written.Name
	e.line = commandLine([]string{invocation(command)}, flags, settings)
	e.results = countResults(e.Settings, flags)
	scope := plan.Scope{Command: command, Strategies: e.Strategies, Under: e.Faults}
	if command == results.CommandCheck {
		scope.Under = (&saleFlags{set: flags}).promises()
	}
	e.expect, err = plan.Resolve(written.Expect, scope)
	return e, flags, err
}

func commandOf(settings flagSettings) (string, error) {
	s := settings.find(plan.KeyCommand)
	command, err := setting.OneOf("command", planCommands...)(cmp.Or(strings.Join(s.Values, ","), results.CommandRun))
	if err != nil {
		return "", plan.Error{Line: s.Line, Err: err}
	}
	return command, nil
}

// countResults multiplies the lists that sweep.
func countResults(s results.Settings, flags *pflag.FlagSet) int {
	count := len(s.Strategies) * max(1, len(s.Faults))
	for _, swept := range setting.Swept {
		if flag := flags.Lookup(swept.Flag); flag != nil && !strings.Contains(flag.Value.String(), "=") {
			count *= 1 + strings.Count(flag.Value.String(), ",")
		}
	}
	return count
}

// locate gives a flag's error the line that it stems from.
func locate(err error, written plan.Experiment, settings flagSettings) error {
	blamed := settings.blamedBy(err)
	line := cmp.Or(blamed.Line, written.Line)
	if mistake, ok := errors.AsType[httpshop.Mistake](err); ok && mistake.File == "" {
		line = mistake.Line
		err = mistake.Err
	} else if blamed.Line > 0 && flagSettings(written.Settings).find(blamed.Key).Line == 0 {
		err = fmt.Errorf("%w (%s is a default; `%[2]s: null` in an experiment takes it away)", err, blamed.Key)
	}
	err = fmt.Errorf("in the experiment %q: %w", written.Name, err)
	if blamed.Key != "" && blamed.Line == 0 { // the command line's
		return err
	}
	return plan.Error{Line: line, Err: err}
}
