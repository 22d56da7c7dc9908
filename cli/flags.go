package cli

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lockbench/lockbench/internal/analysis/setting"
	"github.com/lockbench/lockbench/internal/audit/promise"
	"github.com/lockbench/lockbench/internal/run/campaign"
	"github.com/lockbench/lockbench/internal/run/plan"
	"github.com/lockbench/lockbench/internal/run/service"
	"github.com/lockbench/lockbench/internal/run/servicecheck"
	"github.com/lockbench/lockbench/internal/worker/catalog"
	"github.com/lockbench/lockbench/internal/worker/remote"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/workload/httpshop"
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

// commandFlags are a command's flags, and all that they are read into. Values are kept as typed and parsed
// afterwards, so that every message can name the cause and a remedy. Reading starts nothing, so a plan can
// check all of its commands before the first runs.
type commandFlags struct {
	cmd   *cobra.Command
	set   *pflag.FlagSet
	known catalog.Catalog
	// inlineFlow is the value of --flow where a plan has the flow itself.
	inlineFlow *httpshop.Flow
	// err is the first mistake found.
	err error

	campaign.Config
	output
	// saved is what a saved run says of the command line.
	saved results.Settings
	// start gives what does the command's work.
	start func() measurer
	// hasService and hasDesign tell whether a service, and anything else, is among the strategies.
	hasService, hasDesign bool
	// meeting is where so many remote workers join.
	meeting remote.Options
	joining int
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

// newFlags gives a command the flags of some settings.
func newFlags(cmd *cobra.Command, settings ...string) *commandFlags {
	f := &commandFlags{cmd: cmd, set: cmd.Flags(), saved: blankSettings()}
	for _, name := range settings {
		f.define(setting.Named(name))
	}
	return f
}

// defineFlags gives cmd a flag for each setting that one of the commands uses.
func defineFlags(cmd *cobra.Command, known catalog.Catalog, commands ...string) *commandFlags {
	f := newFlags(cmd)
	f.known = known
	f.set.SortFlags = false
	for _, f.Command = range commands {
		for _, s := range setting.All {
			if s.Use&jobsOf[f.Command] != 0 && f.lacks(s.Flag) {
				f.define(s)
			}
		}
	}
	f.complete("strategy", append(known.Names(), all))
	f.complete("fault", append(faultNames(), all))
	f.complete("promise", slices.Concat(promise.Names(), servicecheck.Promises()))
	return f
}

func (f *commandFlags) define(s *setting.Setting) {
	job := jobsOf[f.Command]
	help := cmp.Or(s.HelpIn[job], s.Help)
	switch s.Type.Form {
	case setting.Single, setting.List:
		f.set.String(s.Flag, cmp.Or(s.DefaultIn[job], s.Default), help)
	case setting.Repeated:
		f.set.StringArray(s.Flag, nil, help+"; may be repeated")
	case setting.Switch:
		f.set.Bool(s.Flag, false, help)
	}
	if s.Type.Choices != nil {
		f.complete(s.Flag, s.Type.Choices)
	}
}

// readSettings reads those that name a field of the Config.
func (f *commandFlags) readSettings() {
	f.Sweep = campaign.Sweep{}
	f.Launcher = localWorkers
	f.Seed = rand.Int64N(math.MaxInt32)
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

}

// refuseUnused refuses each flag that would have no effect on the chosen strategies.
func (f *commandFlags) refuseUnused() {
	for _, s := range setting.All {
		if !f.given(s.Flag) {
			continue
		}
		use := s.Use & jobsOf[f.Command]
		f.refuse(use&setting.Service == 0 && !f.hasDesign, "--%s has no effect on a service: leave it out", s.Flag)
		f.refuse(use&setting.Locks == 0 && f.Shop == nil, "--%s describes a service: give its --url too", s.Flag)
		f.refuse(s.Needs != "" && !f.given(s.Needs), "--%s needs --%s, and has no effect without that", s.Flag, s.Needs)
	}
}

// given tells whether any of these flags was.
func (f *commandFlags) given(names ...string) bool { return slices.ContainsFunc(names, f.set.Changed) }

// typed lists the flags that were given, as settings on no line of a plan.
func (f *commandFlags) typed() (all flagSettings) {
	f.set.Visit(func(flag *pflag.Flag) {
		all = append(all, plan.Setting{Key: flag.Name, Values: f.each(flag.Name)})
	})
	return all
}

func (f *commandFlags) text(name string) string { return cmp.Or(f.each(name)...) }

// each has several values for a flag that may be repeated. A flag that this command lacks has its default.
func (f *commandFlags) each(name string) []string {
	flag := f.set.Lookup(name)
	if flag == nil {
		return strings.Fields(setting.Named(name).Default)
	}
	if repeated, ok := flag.Value.(pflag.SliceValue); ok {
		return repeated.GetSlice()
	}
	return []string{flag.Value.String()}
}

// check notes a flag's error, if it is the first mistake.
func (f *commandFlags) check(name string, err error) {
	f.refuse(err != nil, "--%s: %w", name, err)
}

// refuse notes a mistake if there is one.
func (f *commandFlags) refuse(mistaken bool, format string, args ...any) {
	if mistaken {
		f.fail(fmt.Errorf(format, args...))
	}
}

// fail keeps the first error.
func (f *commandFlags) fail(err error) { f.err = cmp.Or(f.err, err) }

// parse gives the zero value for a flag that was not given and has no default.
func parse[T any](f *commandFlags, name string, parse setting.Parser[T]) (zero T) {
	text := strings.TrimSpace(f.text(name))
	if text == "" && !f.given(name) {
		return zero
	}
	value, err := parse(text)
	f.check(name, err)
	return value
}

// complete has the shell offer values for a flag, or for the last of its list, if the command has that flag.
func (f *commandFlags) complete(flag string, values []string) {
	offer := func(_ *cobra.Command, _ []string, typed string) (options []string, _ cobra.ShellCompDirective) {
		earlier := typed[:strings.LastIndex(typed, ",")+1]
		for _, value := range values {
			if strings.HasPrefix(earlier+value, typed) {
				options = append(options, earlier+value)
			}
		}
		return options, cobra.ShellCompDirectiveNoFileComp
	}
	_ = f.cmd.RegisterFlagCompletionFunc(flag, offer)
}
