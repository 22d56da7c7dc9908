package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"regexp"

	"github.com/spf13/cobra"

	"github.com/lockbench/lockbench/internal/analysis/setting"
	"github.com/lockbench/lockbench/internal/run/campaign"
	"github.com/lockbench/lockbench/internal/run/plan"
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
	cmd.Args = noArguments
	cmd.RunE = defineFlags(cmd, known, command).writeManifests
	for _, name := range []string{"listen", "remote", "out", "history", "procs", "fault", "add-rtt", "embedded"} {
		_ = flags.MarkHidden(name) // those that it has are known only to be refused with a reason
	}
	return cmd
}

func (f *commandFlags) writeManifests(*cobra.Command, []string) error {
	f.refuse(!f.given("workers") || !f.given("image"),
		"kube needs --workers N and --image IMAGE: how many pods buy, and what they run")
	f.refuse(f.given("listen", "remote"), "kube sets --listen and --remote itself: give only --workers")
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
	if err := f.read(); err != nil {
		return err
	}
	f.warnOfIneffective()
	if err := f.checkReachable(); err != nil {
		return err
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
	for _, s := range f.typed() {
		handOn(s, &run.Coordinator)
		if s.Key == "exec" || s.Key == "join-timeout" {
			handOn(s, &run.Worker)
		}
	}
	return couldNotRun(run.Write(os.Stdout))
}

// handOn gives a flag to a pod: among its secrets, if a password may be in it.
func handOn(s plan.Setting, pod *kube.Pod) {
	described := setting.Named(s.Key)
	for _, value := range s.Values {
		switch {
		case described.Use == 0, described.Type.Syntax == setting.Address, s.Key == "tls-ca":
			// It is kube's own flag, or reaches the pod in another way.
		case described.Type.Syntax == setting.Plain:
			pod.Arguments = append(pod.Arguments, "--"+s.Key+"="+value)
		default:
			pod.SecretFlags = append(pod.SecretFlags, [2]string{s.Key, value})
		}
	}
}

var loopback = regexp.MustCompile(`(?i)(^|[/@(=,\s])(localhost|127\.\d+\.\d+\.\d+|\[::1\])($|[:/),\s])|^unix:`)

// checkReachable finds now what would otherwise fail only inside the cluster.
func (f *commandFlags) checkReachable() error {
	need := func(kind strategies.Server) {
		f.refuse(f.hasDesign && f.Servers.Given[kind] == "",
			"kube starts no servers: give --%s, at an address that the pods can reach", kind)
	}
	need(f.Store)
	for _, entry := range f.Strategies {
		if f.StrategiesNamed {
			need(cmp.Or(entry.Needs, f.Store))
		}
	}
	for _, kind := range servers.Kinds {
		if loopback.MatchString(f.Servers.Given[kind]) {
			tell("warning: in a pod, the address of --%s means that pod itself: give one that the pods can reach", kind)
		}
	}
	return f.err
}

// readSecretFlags reads the flags that a pod is given in its Secret.
func readSecretFlags(path string) (flags [][2]string, _ error) {
	text, err := readText(path)
	if err == nil && json.Unmarshal(text, &flags) != nil {
		err = errors.New("it is not a list of names and values, as lockbench kube writes")
	}
	return flags, err
}
