package cli

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lockbench/lockbench/internal/analysis/setting"
	"github.com/lockbench/lockbench/internal/sys/secret"
	"github.com/lockbench/lockbench/internal/worker/catalog"
	"github.com/lockbench/lockbench/internal/worker/kube"
	"github.com/lockbench/lockbench/results"
)

// secrets are masked where text leaves: in oneLine for standard error, and in masked
// for every report and file.
var secrets secret.Set

func syntaxOf(flag string) setting.Syntax { return setting.Named(flag).Type.Syntax }

// learnSecrets reads the arguments unparsed, since a mistyped command line is the one that gets quoted.
func learnSecrets(arguments []string, known catalog.Catalog) {
	secrets.Public(append(known.Names(), faultNames()...)...)
	secrets.Public("lockbench", "localhost", "zookeeper", "PostgreSQL", string(results.Inconclusive))
	secrets.Environment(os.Environ())
	for i, argument := range arguments {
		name, value, joined := strings.Cut(argument, "=")
		if !joined && i+1 < len(arguments) {
			value = arguments[i+1]
		}
		secrets.Passwords(argument)
		flag := strings.TrimLeft(name, "-")
		if flag != name {
			learnFlag(flag, value)
		}
		if syntaxOf(flag) == setting.Header && strings.HasSuffix(value, ":") {
			learnRestOfHeader(value, arguments[i+1:])
		}
	}
}

// learnRestOfHeader is for an unquoted Authorization: Bearer TOKEN, which the shell splits.
func learnRestOfHeader(name string, arguments []string) {
	for _, word := range arguments {
		flag, _, _ := strings.Cut(strings.TrimLeft(word, "-"), "=")
		if strings.HasPrefix(word, "--") && setting.Named(flag).Use != 0 {
			return
		}
		if word != name {
			secrets.Password(word)
		}
	}
}

func learnFlag(name, value string) {
	switch syntaxOf(name) {
	case setting.URL:
		secrets.URL(value)
	case setting.Header:
		secrets.Header(value)
	case setting.Body:
		secrets.Body(value)
	case setting.Address:
		for address := range strings.SplitSeq(value, ",") {
			secrets.Passwords(address)
		}
		fallthrough
	default:
		secrets.Passwords(value)
	}
}

// guardFlags makes each flag of every command a givenValue, unless it is repeated for each of its values.
func guardFlags(cmd *cobra.Command) {
	for _, sub := range cmd.Commands() {
		guardFlags(sub)
	}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if _, repeated := flag.Value.(pflag.SliceValue); !repeated {
			flag.Value = givenValue{flag.Value, flag}
		}
	})
}

// checkValues comes before every command. It adds the flags of a pod's Secret, and learns the secrets among them.
func checkValues(cmd *cobra.Command, _ []string) error {
	f := newFlags(cmd)
	for _, flag := range parse(f, kube.SecretFlags, readSecretFlags) {
		f.check(kube.SecretFlags, f.set.Set(flag[0], flag[1]))
	}
	for _, s := range f.typed() {
		for _, value := range s.Values {
			learnFlag(s.Key, value)
			word, _, _ := strings.Cut(value, "=")
			name, dashed := strings.CutPrefix(word, "--")
			f.refuse(dashed && cmd.Flag(name) != nil,
				"--%s needs a value, but %s follows it; see %s --help", s.Key, word, cmd.CommandPath())
		}
	}
	return f.err
}

// nameFields are the fields of a saved run that programs read, and no outside text enters.
var nameFields = []string{
	"Command", "Strategy", "Strategies", "Fault", "Faults", "Name", "Kind", "Role", "Origin", "Step", "Buyer", "Under",
	"Verdict", "Experiment", "HDR", "Require", "Store", "Arrivals", "Precheck", "Search", "During", "LimitedBy",
	"Operation",
}

// masked changes a run's texts before it is drawn, so no format's escaping can hide a
// secret from the mask, and no secret can break a format.
func masked(run *results.Run) *results.Run {
	return secret.Masked(&secrets, run, func(field string) bool { return slices.Contains(nameFields, field) })
}

// splitSecret is the error for a stray word that may be the rest of a secret's value, and nil
// if no flag with such a value was given. It does not quote the word.
func splitSecret(cmd *cobra.Command) error {
	var suspects []string
	for _, s := range newFlags(cmd).typed() {
		if syntaxOf(s.Key) != setting.Plain {
			suspects = append(suspects, s.Key)
		}
	}
	if suspects == nil {
		return nil
	}
	return fmt.Errorf("one argument belongs to no flag (it is not shown, since it may be a password); "+
		"if the value of --%s has spaces, put it in quotes", strings.Join(suspects, " or --"))
}
