package cli

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lockbench/lockbench/internal/analysis/setting"
)

func showFlagsInGroups(root *cobra.Command) {
	cobra.AddTemplateFunc("groupedFlags", groupedFlags)
	root.SetUsageTemplate(strings.Replace(root.UsageTemplate(), "Flags:\n{{.LocalFlags.FlagUsages", "{{groupedFlags .LocalFlags", 1))
}

func groupedFlags(all *pflag.FlagSet) string {
	var headings []string
	groups := map[string]*pflag.FlagSet{}
	all.VisitAll(func(flag *pflag.Flag) {
		heading := cmp.Or(setting.Named(flag.Name).Topic, &setting.Topic{Title: "Flags"}).Title
		if groups[heading] == nil && !flag.Hidden {
			headings, groups[heading] = append(headings, heading), &pflag.FlagSet{}
		}
		if !flag.Hidden {
			groups[heading].AddFlag(flag)
		}
	})
	var sections []string
	for _, heading := range headings {
		sections = append(sections, heading+":\n"+groups[heading].FlagUsagesWrapped(120))
	}
	return strings.Join(sections, "\n")
}
