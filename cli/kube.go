package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lockbench/lockbench/internal/analysis/setting"
	"github.com/lockbench/lockbench/internal/run/campaign"
	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/worker/catalog"
	"github.com/lockbench/lockbench/internal/worker/kube"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/strategies"
)

func newKubeCommand(known catalog.Catalog) *cobra.Command {
	cmd := newManifestCommand(results.CommandRun, known, &cobra.Command{
		Use:   "kube --workers N --image IMAGE",
		Short: "Print Kubernetes manifests for a run with remote workers",
		Long: `Print a Secret, a Service and two Jobs that make a run in Kubernetes. The output
holds your servers' passwords: pipe it to kubectl, and do not commit it.`,
		Example: `  lockbench kube --workers 8 --image IMAGE --redis redis:6379 --clients 4000 | kubectl apply -f -
  until kubectl get pods -l job-name=lockbench-coordinator \
    --field-selector status.phase!=Pending -o name | grep -q .; do sleep 1; done
  kubectl logs --follow job/lockbench-coordinator`,
	})
	cmd.AddCommand(newManifestCommand(results.CommandCapacity, known, &cobra.Command{
		Use:   "capacity --require EXPR --workers N --image IMAGE",
		Short: "Print the manifests for a capacity search",
	}))
	return cmd
}

func newManifestCommand(command string, known catalog.Catalog, cmd *cobra.Command) *cobra.Command {
	flags := cmd.Flags()
	flags.String("workers", "", "share the buyers among `N` worker pods")
	flags.String("image", "", "a container `IMAGE` that has lockbench on its PATH")
	flags.String("name", "lockbench", "the `NAME` with which the names of the run's objects begin")
	flags.String("cpu", "1", "the `CORES` that each pod requests, such as 2 or 500m")
	f := defineFlags(cmd, command, known)
	for _, name := range []string{"listen", "remote", "out", "history", "procs", "fault", "add-rtt", "embedded"} {
		if flag := flags.Lookup(name); flag != nil {
			flag.Hidden = true // known only to be refused with a reason
		}
	}
	cmd.Args = noArguments
	cmd.RunE = func(*cobra.Command, []string) error {
		run, err := f.kubeRun()
		if err != nil {
			return err
		}
		return couldNotRun(run.Write(os.Stdout))
	}
	return cmd
}

func (f *saleFlags) kubeRun() (kube.Run, error) {
	f.refuse(!f.given("workers") || !f.given("image"),
		"kube needs --workers N and --image IMAGE: how many pods buy, and what they run")
	f.refuse(f.given("listen") || f.given("remote"), "kube sets --listen and --remote itself: give only --workers")
	f.refuse(f.given("history"), "--history would save inside a pod that then ends: leave it out")
	f.refuse(f.given("out"),
		"--out would save inside a pod that then ends: give --format json, and save the coordinator's log")
	f.refuse(f.given("flow"),
		"kube cannot carry the file of --flow into a pod: run the coordinator yourself, with --listen and --remote")
	run := kube.Run{
		Name:  parse(f, "name", kube.Name),
		Image: parse(f, "image", kube.Image),
		CPU:   parse(f, "cpu", kube.CPU),
	}
	j, err := f.saleJob()
	if err != nil {
		return run, err
	}
	warn(slices.Sorted(maps.Values(j.ineffective))...)
	if err := f.checkReachable(); err != nil {
		return run, err
	}
	run.Workers = f.joining
	run.TLSCA = f.Servers.TLSCA
	run.Coordinator.Variables = map[string]string{}
	for kind, address := range f.Servers.Given {
		run.Coordinator.Variables[campaign.Variable(kind)] = address
	}
	if f.Command != results.CommandRun {
		run.Coordinator.Arguments = []string{f.Command}
	}
	f.set.Visit(func(flag *pflag.Flag) {
		handOn(flag, &run.Coordinator)
		if flag.Name == "exec" || flag.Name == "join-timeout" {
			handOn(flag, &run.Worker)
		}
	})
	return run, nil
}

// handOn gives a flag to a pod: among its secrets, if a password may be in it.
func handOn(flag *pflag.Flag, pod *kube.Pod) {
	syntax := syntaxOf(flag.Name)
	switch {
	case syntax == setting.Address ||
		slices.Contains([]string{"workers", "image", "name", "cpu", "tls-ca", kube.SecretFlags}, flag.Name):
	case syntax == setting.Plain:
		pod.Arguments = append(pod.Arguments, "--"+flag.Name+"="+flag.Value.String())
	default:
		for _, value := range valuesOf(flag) {
			pod.SecretFlags = append(pod.SecretFlags, [2]string{flag.Name, value})
		}
	}
}

var loopback = regexp.MustCompile(`(?i)(^|[/@(=,\s])(localhost|127\.\d+\.\d+\.\d+|\[::1\])($|[:/),\s])|^unix:`)

// checkReachable finds now what would otherwise fail only inside the cluster.
func (f *saleFlags) checkReachable() error {
	for _, entry := range f.Strategies {
		needs := []strategies.Server{f.Store}
		if f.StrategiesNamed {
			needs = append(needs, cmp.Or(entry.Needs, f.Store))
		}
		for _, kind := range needs {
			if !entry.Service && f.Servers.Given[kind] == "" {
				return fmt.Errorf("kube starts no servers: give --%s, at an address that the pods can reach", kind)
			}
		}
	}
	for _, kind := range servers.Kinds {
		if loopback.MatchString(f.Servers.Given[kind]) {
			warn(
				fmt.Sprintf(
					"in a pod, the address of --%s means that pod itself: give one that the pods can reach",
					kind,
				),
			)
		}
	}
	return nil
}

// defineSecretFlags lets a pod read flags from its Secret, which keeps them off its
// command line.
func defineSecretFlags(cmd *cobra.Command) {
	path := cmd.Flags().String(kube.SecretFlags, "", "JSON `FILE` of more flags")
	cmd.Flags().Lookup(kube.SecretFlags).Hidden = true
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if *path == "" {
			return nil
		}
		text, err := readText(*path)
		var flags [][2]string
		if err == nil && json.Unmarshal(text, &flags) != nil {
			err = errors.New("it is not a list of names and values, as lockbench kube writes")
		}
		for _, flag := range flags {
			err = cmp.Or(err, cmd.Flags().Set(flag[0], flag[1]))
		}
		if err != nil {
			return fmt.Errorf("--%s: %w", kube.SecretFlags, err)
		}
		return nil
	}
}
