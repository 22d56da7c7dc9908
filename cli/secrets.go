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
	"github.com/lockbench/lockbench/results"
)

// secrets are masked where text leaves: in oneLine for standard error, and in masked
// for every report and file.
var secrets secret.Set

func syntaxOf(flag string) setting.Syntax { return setting.Named(flag).Type.Syntax }

// learnSecrets reads the arguments unparsed, since a mistyped command line is the one that gets quoted.
func learnSecrets(arguments []string, known catalog.Catalog) {
	secrets.Public(known.Names()...)
	secrets.Public(faultNames()...)
	secrets.Public("lockbench", "localhost", "zookeeper", "PostgreSQL", string(results.Inconclusive))
	secrets.Environment(os.Environ())
	for i, argument := range arguments {
		name, value, joined := strings.Cut(argument, "=")
		if !joined && i+1 < len(arguments) {
			value = arguments[i+1]
		}
		secrets.Passwords(argument)
		if strings.HasPrefix(name, "-") {
			learnFlag(strings.TrimLeft(name, "-"), value)
		}
		// The shell splits an unquoted Authorization: Bearer TOKEN.
		if syntaxOf(strings.TrimLeft(name, "-")) == setting.Header && strings.HasSuffix(value, ":") {
			for _, rest := range arguments[i+1:] {
				flag, _, _ := strings.Cut(strings.TrimLeft(rest, "-"), "=")
				if strings.HasPrefix(rest, "--") && setting.Named(flag).Use != 0 {
					break
				} else if rest != value {
					secrets.Password(rest)
				}
			}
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

// guardFlags has every command check its flags' values before it reads them.
func guardFlags(cmd *cobra.Command) {
	for _, sub := range cmd.Commands() {
		guardFlags(sub)
	}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if _, repeated := flag.Value.(pflag.SliceValue); !repeated {
			flag.Value = givenValue{flag.Value, flag}
		}
	})
	run := cmd.RunE
	if run == nil {
		return
	}
	cmd.RunE = func(cmd *cobra.Command, arguments []string) (err error) {
		cmd.Flags().Visit(func(flag *pflag.Flag) {
			for _, value := range valuesOf(flag) {
				learnFlag(flag.Name, value) // a pod's come from a file
				name, _, _ := strings.Cut(value, "=")
				if name, dashed := strings.CutPrefix(name, "--"); dashed && cmd.Flags().Lookup(name) != nil {
					err = fmt.Errorf(
						"--%s needs a value, but --%s follows it; see %s --help",
						flag.Name,
						name,
						cmd.CommandPath(),
					)
				}
			}
		})
		if err != nil {
			return err
		}
		return run(cmd, arguments)
	}
}

// valuesOf has several values for a flag that is repeatable.
func valuesOf(flag *pflag.Flag) []string {
	if repeated, ok := flag.Value.(pflag.SliceValue); ok {
		return repeated.GetSlice()
	}
	return []string{flag.Value.String()}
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
func splitSecret(flags *pflag.FlagSet) error {
	var suspects []string
	flags.Visit(func(flag *pflag.Flag) {
		if syntaxOf(flag.Name) != setting.Plain {
			suspects = append(suspects, "--"+flag.Name)
		}
	})
	if suspects == nil {
		return nil
	}
	return fmt.Errorf(
		"one argument belongs to no flag (it is not shown, since it may be a password); if the value of %s has "+
			"spaces, put it in quotes",
		strings.Join(suspects, " or "),
	)
}
