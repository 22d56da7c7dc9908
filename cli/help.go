package cli

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const groupAnnotation = "group"

// group gives the flags that define adds a heading in --help.
func (f *saleFlags) group(heading string, define func()) {
	define()
	f.set.VisitAll(func(flag *pflag.Flag) {
		if flag.Annotations[groupAnnotation] == nil {
			_ = f.set.SetAnnotation(flag.Name, groupAnnotation, []string{heading}) // the flag exists
		}
	})
}

func showFlagsInGroups(root *cobra.Command) {
	cobra.AddTemplateFunc("groupedFlags", groupedFlags)
	root.SetUsageTemplate(strings.Replace(root.UsageTemplate(), "Flags:\n{{.LocalFlags.FlagUsages", "{{groupedFlags .LocalFlags", 1))
}

func groupedFlags(all *pflag.FlagSet) string {
	var headings []string
	groups := map[string]*pflag.FlagSet{}
	all.VisitAll(func(flag *pflag.Flag) {
		heading := cmp.Or(first(flag.Annotations[groupAnnotation]), "Flags")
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
