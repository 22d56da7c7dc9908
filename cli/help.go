package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mitchellh/go-wordwrap"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lockbench/lockbench/internal/analysis/setting"
)

// helpWidth is the width of the help, of list and of explain.
const helpWidth = 80

// addHelp gives lockbench --help the common flags, a command's own help all of its flags, and each topic a page.
func addHelp(root *cobra.Command) {
	var names []string
	for _, topic := range setting.Topics {
		if topic.Name != "" {
			names = append(names, topic.Name)
			page := &cobra.Command{Use: topic.Name, Short: topic.Title}
			page.SetHelpFunc(func(*cobra.Command, []string) { writeTopic(topic) })
			root.AddCommand(page)
		}
	}
	root.SetHelpFunc(func(cmd *cobra.Command, _ []string) {
		fmt.Println(wrap(cmp.Or(cmd.Long, cmd.Short+"."), 0))
		if cmd != root {
			fmt.Printf("\nUsage:\n  %s\n", cmd.UseLine())
		}
		if cmd.Example != "" {
			fmt.Printf("\nExamples:\n%s\n", cmd.Example)
		}
		var commands []row
		for _, sub := range cmd.Commands() {
			if sub.IsAvailableCommand() {
				commands = append(commands, row{sub.Name(), sub.Short})
			}
		}
		writeSection("Commands, each with its own --help:", commands)
		if cmd != root {
			writeAllFlags(cmd)
			return
		}
		writeFlags("Common flags", cmd, func(s *setting.Setting) bool { return s.Common })
		fmt.Printf("\nFor the other flags, run lockbench help TOPIC, with one of these topics:\n  %s\n",
			strings.Join(names, ", "))
	})
}

// writeTopic has the flags of every command, and says where a plain run lacks one.
func writeTopic(topic *setting.Topic) {
	f := newFlags(new(cobra.Command))
	f.set.SortFlags = false
	var swept []string
	for _, s := range topic.Settings {
		f.define(s)
		if s.Use&setting.Run == 0 {
			f.set.Lookup(s.Flag).Usage += "; only for " + commandsUsing(s)
		}
		if s.Label != "" {
			swept = append(swept, "--"+s.Flag)
		}
	}
	fmt.Printf("%s\n\n%s\n", topic.Title, wrap(topic.Text, 0))
	writeAllFlags(f.cmd)
	if swept != nil {
		text := "These take a list, such as 1,10,100, and give a result for each value: " + strings.Join(swept, ", ")
		fmt.Printf("\n%s\n", wrap(text+".", 0))
	}
}

// writeAllFlags lists the flags of a command that measures by topic, after its own, and any other's together.
func writeAllFlags(cmd *cobra.Command) {
	strategy := cmd.Flag("strategy")
	byTopic := cmd.HasParent() && strategy != nil && !strategy.Hidden
	writeFlags("Flags", cmd, func(s *setting.Setting) bool { return !byTopic || s.Use == 0 })
	for _, topic := range setting.Topics {
		writeFlags(topic.Title, cmd, func(s *setting.Setting) bool {
			return byTopic && slices.Contains(topic.Settings, s)
		})
	}
}

func writeFlags(title string, cmd *cobra.Command, wanted func(*setting.Setting) bool) {
	var rows []row
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if flag.Hidden || flag.Name == "help" || !wanted(setting.Named(flag.Name)) {
			return
		}
		value, usage := pflag.UnquoteUsage(flag)
		if !slices.Contains([]string{"", "0", "false", "[]"}, flag.DefValue) {
			usage += " (default: " + flag.DefValue + ")"
		}
		rows = append(rows, row{strings.TrimSpace("--" + flag.Name + " " + value), usage})
	})
	writeSection(title+":", rows)
}

type row struct{ name, text string }

// writeSection lists names, each with a text that wraps in a column of its own.
func writeSection(title string, rows []row) {
	if rows == nil {
		return
	}
	widest := 0
	for _, r := range rows {
		widest = max(widest, len(r.name))
	}
	fmt.Printf("\n%s\n", title)
	for _, r := range rows {
		fmt.Printf("  %-*s  %s\n", widest, r.name, wrap(r.text, 2+widest+2))
	}
}

// wrap fits a text that starts in a column to the help's width, and starts its other lines there too.
func wrap(text string, column int) string {
	text = wordwrap.WrapString(text, uint(max(helpWidth-column, helpWidth/2)))
	return strings.ReplaceAll(text, "\n", "\n"+strings.Repeat(" ", column))
}
