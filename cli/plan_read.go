package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"regexp"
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
	cmd := new(cobra.Command)
	if command == results.CommandCheck {
		return cmd.Flags(), defineCheck(cmd, known)
	}
	return cmd.Flags(), defineFlags(cmd, command, known).saleJob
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

// overrides are settings on line 0.
func (r planReader) overrides() (settings []plan.Setting) {
	r.given.Visit(func(flag *pflag.Flag) {
		if slices.Contains(r.keys, flag.Name) {
			settings = append(settings, plan.Setting{Key: flag.Name, Values: valuesOf(flag)})
		}
	})
	return settings
}

func (r planReader) again(path string, only []string) string {
	words := []string{"lockbench", results.CommandPlan, shellescape.Quote(path)}
	for _, name := range only {
		words = append(words, "--only", shellescape.Quote(name))
	}
	for _, s := range r.overrides() {
		if !isOutputFlag(s.Key) {
			words = append(words, shownFlag(r.given.Lookup(s.Key), s)...)
		}
	}
	return strings.Join(words, " ")
}

func (r planReader) read(path string, only []string) (checkedPlan, error) {
	text, err := readText(path)
	if unreadable, ok := errors.AsType[*fs.PathError](err); ok {
		return checkedPlan{}, fmt.Errorf("cannot read %s: %w; name a plan's YAML file", path, unreadable.Err)
	} else if err != nil {
		return checkedPlan{}, err
	}
	file, err := plan.Parse(text, r.keys)
	if err != nil {
		return checkedPlan{}, fmt.Errorf("%s: %w", path, err)
	}
	p, err := r.check(file, only)
	if _, inFile := errors.AsType[plan.Error](err); inFile {
		learnEveryVariable(text) // the message may quote any value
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
	unused := slices.DeleteFunc(r.overrides(), func(s plan.Setting) bool { return isOutputFlag(s.Key) })
	// idle are the defaults that have had no effect on any experiment so far.
	idle := slices.DeleteFunc(layer(file.Defaults), func(s plan.Setting) bool { return isOutputFlag(s.Key) || s.Key == plan.KeyCommand })
	total := 0
	for _, written := range file.Experiments {
		e, flags, err := r.experiment(written, file.Defaults, r.overrides())
		idle = slices.DeleteFunc(idle, func(s plan.Setting) bool { return err != nil || flags.Changed(s.Key) && e.ineffective[s.Key] == "" })
		if !chosen[written.Name] {
			if err != nil { // the overrides were not meant for it
				_, _, err = r.experiment(written, file.Defaults, nil)
			}
		} else if err == nil {
			p.experiments = append(p.experiments, e)
			unused = slices.DeleteFunc(unused, func(s plan.Setting) bool { return flags.Changed(s.Key) })
			for _, s := range layer(written.Settings, r.overrides()) {
				if warning := e.ineffective[s.Key]; warning != "" {
					p.warnings = append(p.warnings, fmt.Sprintf("in the experiment %q, %s", e.name, warning))
				}
			}
			if total += e.results; total > maxResults {
				err = plan.Errorf(written.Line, "with this experiment the plan has over %d results, which is the limit: shorten its lists", maxResults)
			}
		}
		if err != nil {
			return p, err
		}
	}
	if len(unused) > 0 {
		return p, fmt.Errorf("--%s is no flag of the commands that these experiments run: leave it out", unused[0].Key)
	}
	for _, s := range idle {
		p.warnings = append(p.warnings, fmt.Sprintf("line %d: the default %s has no effect on any experiment", s.Line, s.Key))
	}
	p.format, p.files, err = r.output(file.Defaults)
	return p, err
}

func chooseExperiments(all []plan.Experiment, only []string) (map[string]bool, error) {
	chosen := map[string]bool{}
	var names []string
	for _, e := range all {
		names, chosen[e.Name] = append(names, e.Name), len(only) == 0
	}
	find := func(text string) int {
		return slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, strings.Join(strings.Fields(text), " ")) })
	}
	for _, text := range only {
		wanted := []string{text}
		if find(text) < 0 { // a name may have commas of its own
			wanted = strings.Split(text, ",")
		}
		for _, name := range wanted {
			if find(name) < 0 {
				return nil, fmt.Errorf("--only: no experiment is named %q%s; --dry-run lists them", name, setting.Suggestion(name, names))
			}
			chosen[names[find(name)]] = true
		}
	}
	return chosen, nil
}

func (r planReader) output(defaults []plan.Setting) (format report.Format, files []outFile, _ error) {
	f := &saleFlags{set: pflag.NewFlagSet("", pflag.ContinueOnError)}
	f.define(setting.Named("format"))
	f.define(setting.Named("out"))
	settings := slices.DeleteFunc(layer(defaults, r.overrides()), func(s plan.Setting) bool { return !isOutputFlag(s.Key) })
	if err := apply(f.set, settings); err != nil {
		return format, nil, err
	}
	if format = parse(f, "format", report.ParseFormat); f.err == nil {
		files, f.err = outFiles(f.each("out"))
	}
	if s, found := blame(f.err, settings); found && s.Line > 0 {
		return format, nil, plan.Error{Line: s.Line, Err: f.err}
	}
	return format, files, f.err
}

func (r planReader) experiment(written plan.Experiment, defaults, overrides []plan.Setting) (e experiment, _ *pflag.FlagSet, _ error) {
	command, err := commandOf(layer(defaults, written.Settings))
	if err != nil {
		return e, nil, err
	}
	flags, read := defineJob(command, r.known)
	for _, s := range written.Settings {
		switch {
		case s.Key == "format":
			return e, nil, plan.Errorf(s.Line, "format is for the whole plan: put it under defaults")
		case s.Key != plan.KeyCommand && flags.Lookup(s.Key) == nil && len(s.Values) > 0:
			return e, nil, plan.Errorf(s.Line, "%s is no setting of the command %s: leave it out, or change the experiment's command", s.Key, command)
		}
	}
	shared := func(settings []plan.Setting) []plan.Setting {
		return slices.DeleteFunc(slices.Clone(settings), func(s plan.Setting) bool { return isOutputFlag(s.Key) })
	}
	settings := layer(r.fitDefaults(shared(defaults), command, layer(defaults, written.Settings, overrides)), written.Settings, shared(overrides))
	settings = slices.DeleteFunc(settings, func(s plan.Setting) bool { return flags.Lookup(s.Key) == nil })
	if command == results.CommandCheck {
		settings = fitToSubject(settings, written.Settings)
	}
	if err := apply(flags, settings); err != nil {
		return e, nil, err
	}
	if i := slices.IndexFunc(settings, func(s plan.Setting) bool { return s.Key == "remote" }); i >= 0 {
		return e, nil, plan.Errorf(max(settings[i].Line, written.Line), "remote workers leave when a run ends, so a plan cannot use them: run this experiment as a command of its own")
	}
	if e.job, err = read(); err != nil {
		return e, nil, locate(err, written, settings)
	}
	e.name, e.line, e.results = written.Name, commandLine(command, flags, settings), countResults(e.settings, flags)
	for _, expected := range written.Expect {
		resolved, err := plan.Resolve(expected, scopeOf(e.job, flags))
		if err != nil {
			return e, nil, err
		}
		e.expect = append(e.expect, resolved)
	}
	return e, flags, nil
}

func commandOf(settings []plan.Setting) (string, error) {
	s, found := settingOf(settings, plan.KeyCommand)
	if !found {
		return results.CommandRun, nil
	}
	command, err := setting.OneOf("command", planCommands...)(strings.Join(s.Values, ","))
	if err != nil {
		return "", plan.Error{Line: s.Line, Err: err}
	}
	return command, nil
}

func scopeOf(j job, flags *pflag.FlagSet) plan.Scope {
	scope := plan.Scope{Command: j.command, Strategies: j.settings.Strategies, Under: j.settings.Faults}
	if j.command == results.CommandCheck {
		scope.Under = (&saleFlags{set: flags}).promises()
	}
	return scope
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

var flagName = regexp.MustCompile(`--([a-z][a-z-]*)`)

// blame finds the first setting that a message of the flags names.
func blame(err error, settings []plan.Setting) (plan.Setting, bool) {
	if err != nil {
		for _, match := range flagName.FindAllStringSubmatch(err.Error(), -1) {
			if s, found := settingOf(settings, match[1]); found {
				return s, true
			}
		}
	}
	return plan.Setting{}, false
}

// locate gives a flag's error the line that it stems from.
func locate(err error, written plan.Experiment, settings []plan.Setting) error {
	if mistake, ok := errors.AsType[httpshop.Mistake](err); ok && mistake.File == "" {
		return plan.Errorf(mistake.Line, "in the experiment %q: %w", written.Name, mistake.Err)
	}
	s, found := blame(err, settings)
	switch _, own := settingOf(written.Settings, s.Key); {
	case !found:
		s.Line = written.Line
	case s.Line == 0:
		return fmt.Errorf("in the experiment %q: %w", written.Name, err)
	case !own:
		err = fmt.Errorf("%w (%s is a default; `%[2]s: null` in an experiment takes it away)", err, s.Key)
	}
	return plan.Errorf(s.Line, "in the experiment %q: %w", written.Name, err)
}
