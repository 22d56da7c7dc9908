package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/mitchellh/go-wordwrap"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lockbench/lockbench/internal/analysis/setting"
	"github.com/lockbench/lockbench/results"
)

// helpWidth is the width of the help, of list and of explain.
const helpWidth = 80

// addHelp gives lockbench --help the common flags, a command's own help all of its flags, and each topic a page.
func addHelp(root *cobra.Command) {
	var names []string
	for _, topic := range setting.Topics {
		names = append(names, topic.Name)
		root.AddCommand(&cobra.Command{Use: topic.Name, Short: topic.Title})
	}
	root.SetHelpFunc(func(cmd *cobra.Command, _ []string) {
		w := cmd.OutOrStdout()
		if i := slices.Index(names, cmd.Name()); i >= 0 {
			writeTopic(w, setting.Topics[i])
			return
		}
		fmt.Fprintln(w, wordwrap.WrapString(cmp.Or(cmd.Long, cmd.Short+"."), helpWidth))
		if cmd != root {
			fmt.Fprintf(w, "\nUsage:\n  %s\n", cmd.UseLine())
		}
		if cmd.Example != "" {
			fmt.Fprintf(w, "\nExamples:\n%s\n", cmd.Example)
		}
		var commands [][2]string
		for _, sub := range cmd.Commands() {
			if sub.IsAvailableCommand() {
				commands = append(commands, [2]string{sub.Name(), sub.Short})
			}
		}
		writeSection(w, "Commands, each with its own --help:", commands)
		if cmd != root {
			writeFlags(w, cmd.Flags())
			return
		}
		writeSection(w, "Common flags:", flagRows(cmd.Flags(), func(s *setting.Setting) bool { return s.Common }))
		fmt.Fprintf(
			w,
			"\nFor the other flags, run lockbench help TOPIC, with one of these topics:\n  %s\n",
			strings.Join(names, ", "),
		)
	})
}

// writeTopic has the flags of every command, and says where a plain run lacks one.
func writeTopic(w io.Writer, topic *setting.Topic) {
	f := &saleFlags{set: &pflag.FlagSet{}}
	f.Command = results.CommandRun
	var swept []string
	for _, s := range setting.All {
		if s.Topic != topic {
			continue
		}
		f.define(s)
		if s.Use&setting.Run == 0 {
			f.set.Lookup(s.Flag).Usage += "; only for " + commandsUsing(s)
		}
		if s.Label != "" {
			swept = append(swept, "--"+s.Flag)
		}
	}
	fmt.Fprintf(w, "%s\n\n%s\n", topic.Title, wordwrap.WrapString(topic.Text, helpWidth))
	writeSection(w, "Flags:", flagRows(f.set, func(*setting.Setting) bool { return true }))
	if swept != nil {
		fmt.Fprintf(
			w,
			"\n%s\n",
			wordwrap.WrapString(
				"These take a list, such as 1,10,100, and give a result for each value: "+strings.Join(swept, ", ")+".",
				helpWidth,
			),
		)
	}
}

// writeFlags lists a command's own flags first, and then the settings by topic.
func writeFlags(w io.Writer, flags *pflag.FlagSet) {
	strategy := flags.Lookup("strategy")
	few := strategy == nil || strategy.Hidden
	writeSection(w, "Flags:", flagRows(flags, func(s *setting.Setting) bool { return few || s.Topic == nil }))
	if few {
		return
	}
	for _, topic := range slices.Insert(slices.Clone(setting.Topics), 1, setting.TopicCheck) {
		writeSection(w, topic.Title+":", flagRows(flags, func(s *setting.Setting) bool { return s.Topic == topic }))
	}
}

func flagRows(flags *pflag.FlagSet, wanted func(*setting.Setting) bool) (rows [][2]string) {
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Hidden || flag.Name == "help" || !wanted(setting.Named(flag.Name)) {
			return
		}
		value, usage := pflag.UnquoteUsage(flag)
		if !slices.Contains([]string{"", "0", "false", "[]"}, flag.DefValue) {
			usage += " (default: " + flag.DefValue + ")"
		}
		rows = append(rows, [2]string{strings.TrimSpace("--" + flag.Name + " " + value), usage})
	})
	return rows
}

// writeSection lists names, each with a text that wraps in a column of its own.
func writeSection(w io.Writer, title string, rows [][2]string) {
	if rows == nil {
		return
	}
	widest := 0
	for _, row := range rows {
		widest = max(widest, len(row[0]))
	}
	indent := 2 + widest + 2
	fmt.Fprintf(w, "\n%s\n", title)
	for _, row := range rows {
		text := wordwrap.WrapString(row[1], uint(max(helpWidth-indent, helpWidth/2)))
		fmt.Fprintf(w, "  %-*s  %s\n", widest, row[0], strings.ReplaceAll(text, "\n", "\n"+strings.Repeat(" ", indent)))
	}
}
