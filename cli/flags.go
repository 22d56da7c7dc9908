package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lockbench/lockbench/internal/analysis/setting"
	"github.com/lockbench/lockbench/internal/audit/promise"
	"github.com/lockbench/lockbench/internal/run/campaign"
	"github.com/lockbench/lockbench/internal/run/service"
	"github.com/lockbench/lockbench/internal/run/servicecheck"
	"github.com/lockbench/lockbench/internal/worker/catalog"
	"github.com/lockbench/lockbench/internal/worker/remote"
	"github.com/lockbench/lockbench/results"
)

// all stands for every strategy, fault or promise.
const all = "all"

// jobsOf has the jobs that each command can do.
var jobsOf = map[string]setting.Use{
	results.CommandRun:      setting.Run,
	results.CommandFaults:   setting.Faults,
	results.CommandCapacity: setting.Capacity,
	results.CommandCheck:    setting.Check,
}

// saleFlags are the flags of a command that measures, and the Config that they are read into. Values
// are kept as typed and parsed afterwards, so that every message can name the cause and a remedy.
type saleFlags struct {
	campaign.Config
	set   *pflag.FlagSet
	known catalog.Catalog
	// meeting is where so many remote workers join.
	meeting remote.Options
	joining int
	// err is the first mistake found.
	err error
}

// A givenValue is the value of any flag that is not repeated for each of its values. Given again,
// a list grows, and any other value must be the same: the last must not silently replace the first.
type givenValue struct {
	pflag.Value
	flag *pflag.Flag
}

func (v givenValue) Set(text string) error {
	switch {
	case !v.flag.Changed:
	case setting.Named(v.flag.Name).Type.Form == setting.List:
		text = v.String() + "," + text
	case text != v.String():
		return fmt.Errorf("--%s is given twice, but takes one value: leave one out", v.flag.Name)
	}
	return v.Value.Set(text)
}

// defineFlags gives a command a flag for each setting that it uses.
func defineFlags(cmd *cobra.Command, command string, known catalog.Catalog) *saleFlags {
	f := &saleFlags{set: cmd.Flags(), known: known}
	f.Command = command
	f.set.SortFlags = false
	names := map[string][]string{
		"strategy": append(known.Names(), all),
		"fault":    append(faultNames(), all),
		"promise":  slices.Concat(promise.Names(), servicecheck.Promises()),
	}
	for _, s := range setting.All {
		if s.Use&jobsOf[command] == 0 {
			continue
		}
		f.define(s)
		if values := slices.Concat(s.Type.Choices, names[s.Flag]); values != nil {
			_ = cmd.RegisterFlagCompletionFunc(s.Flag, completeList(values)) // fails only for an unknown flag
		}
	}
	if f.set.Lookup("remote") != nil {
		defineSecretFlags(cmd)
	}
	return f
}

func (f *saleFlags) define(s *setting.Setting) {
	v := s.In(jobsOf[f.Command])
	switch s.Type.Form {
	case setting.Single, setting.List:
		f.set.String(s.Flag, v.Default, v.Help)
	case setting.Repeated:
		f.set.StringArray(s.Flag, nil, v.Help+"; may be repeated")
	case setting.Switch:
		f.set.Bool(s.Flag, false, v.Help)
	}
}

// readSettings reads those that name a field of the Config.
func (f *saleFlags) readSettings() {
	f.Sweep = campaign.Sweep{}
	f.Launcher = localWorkers
	if f.given("url") {
		f.Shop = new(service.Shop)
	}
	for _, s := range setting.All {
		texts := f.each(s.Flag)
		if s.Into == "" || !f.given(s.Flag) && f.text(s.Flag) == "" {
			continue
		}
		if s.Flag == "add-rtt" {
			texts = []string{f.takeDistances()}
		}
		values, err := s.Type.Values(texts)
		f.check(s.Flag, err)
		s.Store(&f.Config, values...)
		if s.Label != "" {
			f.Sweep[s.Flag] = values
		}
	}
	f.readServers()
	f.readShops()
}

// refuseUnused refuses each flag that would have no effect on the chosen strategies.
func (f *saleFlags) refuseUnused() {
	for _, s := range setting.All {
		if !f.given(s.Flag) {
			continue
		}
		use := s.Use & jobsOf[f.Command]
		f.refuse(use&setting.Service == 0 && f.onlyService(), "--%s has no effect on a service: leave it out", s.Flag)
		f.refuse(use&setting.Locks == 0 && !f.given("url"), "--%s describes a service: give its --url too", s.Flag)
		f.refuse(s.Needs != "" && !f.given(s.Needs), "--%s needs --%s, and has no effect without that", s.Flag, s.Needs)
	}
}

func (f *saleFlags) given(name string) bool { return f.set.Changed(name) }

func (f *saleFlags) text(name string) string { return cmp.Or(f.each(name)...) }

// each has several values for a flag that may be repeated. A flag that this command lacks has its default.
func (f *saleFlags) each(name string) []string {
	if flag := f.set.Lookup(name); flag != nil {
		return valuesOf(flag)
	}
	return strings.Fields(setting.Named(name).Default)
}

// check notes a flag's error, if it is the first mistake.
func (f *saleFlags) check(name string, err error) {
	f.refuse(err != nil, "--%s: %w", name, err)
}

// refuse notes a mistake if there is one.
func (f *saleFlags) refuse(mistaken bool, format string, args ...any) {
	if mistaken && f.err == nil {
		f.err = fmt.Errorf(format, args...)
	}
}

// parse gives the zero value for a flag that was not given and has no default.
func parse[T any](f *saleFlags, name string, parse setting.Parser[T]) (value T) {
	text := strings.TrimSpace(f.text(name))
	if text != "" || f.given(name) {
		var err error
		value, err = parse(text)
		f.check(name, err)
	}
	return value
}

// completeList completes the last value of a list.
func completeList(values []string) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) (options []string, _ cobra.ShellCompDirective) {
		earlier := typed[:strings.LastIndex(typed, ",")+1]
		for _, value := range values {
			if strings.HasPrefix(earlier+value, typed) {
				options = append(options, earlier+value)
			}
		}
		return options, cobra.ShellCompDirectiveNoFileComp
	}
}
