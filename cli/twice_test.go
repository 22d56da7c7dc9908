package cli

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lockbench/lockbench/internal/analysis/setting"
)

func TestEveryFlagThatIsGivenTwiceAddsUpOrIsRefused(t *testing.T) {
	known, _ := newCatalog(nil)
	root := newRootCommand(known)
	guardFlags(root)
	var try func(cmd *cobra.Command)
	try = func(cmd *cobra.Command) {
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			if err := cmd.Flags().Set(flag.Name, "1"); err != nil {
				t.Fatal(err)
			}
			err := cmd.Flags().Set(flag.Name, "0")
			got := strings.Join(newFlags(cmd).each(flag.Name), ",")
			if (err == nil) != (got == "1,0") || err != nil && setting.Named(flag.Name).Type.Form == setting.List {
				t.Errorf("%s --%s: %q, %v", cmd.CommandPath(), flag.Name, got, err)
			}
		})
		for _, sub := range cmd.Commands() {
			try(sub)
		}
	}
	try(root)
}

func TestAFlagThatIsGivenTwiceIsNamedWithoutItsValue(t *testing.T) {
	for _, command := range []string{"", "check", "capacity", "plan sale.yaml", "kube"} {
		_, err := lockbench(t, strings.Fields(command+" --list-orders first --list-orders=hunter2")...)
		const want = "--list-orders is given twice, but takes one value: leave one out"
		if statusOf(t.Context(), err) != exitUsage || err.Error() != want {
			t.Errorf("%s: %v", command, err)
		}
	}
}
