package cli

import (
	"fmt"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/lockbench/lockbench/internal/analysis/setting"
	"github.com/lockbench/lockbench/internal/run/campaign"
	"github.com/lockbench/lockbench/internal/run/plan"
	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/sys/secret"
	"github.com/lockbench/lockbench/internal/worker/kube"
	"github.com/lockbench/lockbench/results"
)

// again is the command that repeats the run, without its seed, and without anything that may be secret.
func (f *commandFlags) again() string {
	line := invocation(f.Command) + f.typed().without(func(key string) bool {
		return isOutputFlag(key) || key == "seed" || key == kube.SecretFlags || syntaxOf(key) == setting.Address
	}).words()
	for _, kind := range servers.Kinds {
		address := f.Servers.Given[kind]
		if strings.ContainsAny(address, "@=") {
			line += fmt.Sprintf(` --%s "$%s"`, kind, campaign.Variable(kind))
		} else if address != "" {
			line += fmt.Sprintf(" --%s %s", kind, shellescape.Quote(address))
		}
	}
	return line
}

// words writes settings as flags, each after a space. It shows what a plan says, and so no variable's value, but
// for passwords. What was typed may come from a shell's variable, and is shown as in a saved run.
func (all flagSettings) words() (line string) {
	for _, s := range all {
		for _, value := range occurrences(s) {
			var passwords secret.Set
			passwords.Passwords(value)
			value = passwords.Text(value)
			line += " --" + s.Key
			switch {
			case setting.Named(s.Key).Type.Form == setting.Switch:
				line += strings.TrimSuffix("="+plan.ShellWord(truth(value)), "=true")
			case s.Line == 0:
				line += " " + shellescape.Quote(publicValue(s.Key, value))
			default:
				line += " " + plan.ShellWord(value)
			}
		}
	}
	return line
}

func publicValue(flag, value string) string {
	switch syntaxOf(flag) {
	case setting.URL:
		return secret.ShownURL(value)
	case setting.Header:
		return secret.ShownHeader(value)
	case setting.Body:
		return secret.Mask
	case setting.NamedCommand:
		nameAndServer, _, _ := strings.Cut(value, "=")
		return nameAndServer + "=COMMAND"
	case setting.Command:
		return "COMMAND"
	}
	return value
}

// invocation is what one types to run a command, before its flags.
func invocation(command string) string {
	return strings.TrimSuffix("lockbench "+command, " "+results.CommandRun)
}
