package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockbench/lockbench/internal/analysis/setting"
	"github.com/lockbench/lockbench/internal/fault"
	"github.com/lockbench/lockbench/internal/worker"
	"github.com/lockbench/lockbench/internal/worker/catalog"
	"github.com/lockbench/lockbench/internal/worker/execlock"
	"github.com/lockbench/lockbench/internal/worker/launch"
	"github.com/lockbench/lockbench/internal/worker/remote"
	"github.com/lockbench/lockbench/internal/worker/wire"
)

func (f *commandFlags) readRemoteWorkers() {
	flag := "remote"
	switch {
	case f.given("workers"): // kube's
		flag = "workers"
	case f.given("remote"):
		f.refuse(!f.given("listen"), "--remote needs --listen: say where the workers join, as in --listen :7700")
	default:
		f.refuse(f.given("listen"), "--listen needs --remote: say how many workers will join")
		f.refuse(f.given("join-timeout"), "--join-timeout needs --listen and --remote: only remote workers join")
		return
	}
	f.refuse(f.given("procs"), "--procs and --%s both say how many workers there are: leave --procs out", flag)
	f.refuse(len(f.Faults) > 0 || f.During.Has((*fault.Kind).Breaks),
		"faults strike only workers that lockbench starts itself: run them without --%s", flag)
	f.refuse(f.Max("add-rtt") > 0 || len(f.Distances) > 0,
		"--add-rtt delays only workers that lockbench starts itself: leave it or --%s out", flag)
	f.refuse(f.Servers.Embedded, "remote workers cannot reach the embedded Redis: give --redis in place of --embedded")
	f.joining = parse(f, flag, setting.WholeNumber(1, setting.MaxProcs))
	f.Procs = f.joining
	f.Sweep["procs"] = []any{f.joining}
	f.readMeeting("listen", 0)
}

// readMeeting leaves out the credentials, which are slow to derive.
func (f *commandFlags) readMeeting(addressFlag string, lowestPort int) {
	f.meeting = remote.Options{
		Address:     parse(f, addressFlag, hostPort(lowestPort)),
		JoinTimeout: parse(f, "join-timeout", setting.Duration(time.Millisecond)),
		Version:     moduleVersion,
		Log: func(line string) {
			if isTerminal(os.Stderr) {
				fmt.Fprint(os.Stderr, clearLine)
			}
			tell("%s", line)
		},
	}
}

func (f *commandFlags) readCredentials() (err error) {
	f.meeting.Credentials, err = remote.NewCredentials(os.Getenv(remote.TokenVariable))
	return err
}

// hostPort does not quote what it refuses, which may be a server's address with its password.
func hostPort(lowestPort int) setting.Parser[string] {
	return func(text string) (string, error) {
		if _, err := strconv.Atoi(text); err == nil {
			text = ":" + text
		}
		host, port, _ := net.SplitHostPort(strings.TrimPrefix(text, "tcp://"))
		n, err := strconv.ParseUint(port, 10, 16)
		if err != nil || int(n) < lowestPort || strings.ContainsAny(host, "@/ ") {
			return "", errors.New("give a host and a port, as in 10.0.0.5:7700 or [fd00::5]:7700; " +
				"with :7700 a coordinator listens on every interface")
		}
		return net.JoinHostPort(host, port), nil
	}
}

// runWithHosts runs a job, with the remote workers if there are any.
func (f *commandFlags) runWithHosts(ctx context.Context) error {
	if f.joining == 0 {
		return f.run(ctx)
	}
	if err := f.readCredentials(); err != nil {
		return err
	}
	hosts, err := remote.Listen(f.meeting, f.joining)
	if err != nil {
		return couldNotRun(fmt.Errorf("--listen: %w; choose a free port on an address of this host", err))
	}
	f.Launcher = hosts
	err = f.run(ctx)
	if statusOf(ctx, err) == exitMissed {
		hosts.Close(nil) // the workers did their part
	} else {
		hosts.Close(err)
	}
	return err
}

var localWorkers = launch.Local{Arguments: []string{"worker", "--stdio"}}

func newWorkerCommand(known catalog.Catalog) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "worker --join ADDR",
		Short: "Run buyers for a coordinator on another host",
		Long: `Run buyers for a lockbench that was started with --listen and --remote, until
its run is over. Both need the same secret in ` + remote.TokenVariable + `.`,
		Example: "  " + remote.TokenVariable + "=... lockbench worker --join coordinator:7700",
		Args:    noArguments,
	}
	f := newFlags(cmd)
	f.set.String("join", "", "the `ADDRESS` of the coordinator, as host:port")
	f.set.String("join-timeout", setting.Named("join-timeout").Default,
		"the longest `TIME` to keep trying to reach the coordinator")
	f.set.StringArray("exec", nil,
		"allow the coordinator to run this adapter here: the same `NAME=COMMAND` that it was given; may be repeated")
	f.set.Bool("stdio", false, "serve the process that started this one")
	f.set.Lookup("stdio").Hidden = true
	cmd.RunE = func(*cobra.Command, []string) error {
		if !f.given("stdio") {
			return f.join(cmd.Context())
		}
		parent := wire.NewConn(os.Stdin, os.Stdout)
		os.Stdout = os.Stderr // what a user's lock prints must not reach the coordinator
		return couldNotRun(worker.Serve(parent, known))
	}
	return cmd
}

func (f *commandFlags) join(ctx context.Context) error {
	f.refuse(!f.given("join"), "worker needs --join ADDR: the host and port of the coordinator's --listen")
	var allowed [][]string
	for _, definition := range f.each("exec") {
		adapter, err := execlock.Parse(definition)
		f.check("exec", err)
		allowed = append(allowed, adapter.Command)
	}
	f.readMeeting("join", 1)
	if err := cmp.Or(f.err, f.readCredentials()); err != nil {
		return err
	}
	return couldNotRun(remote.Host{Options: f.meeting, Workers: localWorkers, Allow: allowOnly(allowed)}.Join(ctx))
}

// allowOnly keeps the token from being a way to run anything on a worker's host.
func allowOnly(commands [][]string) func(wire.Plan) error {
	return func(plan wire.Plan) error {
		isWanted := func(command []string) bool { return slices.Equal(command, plan.Command) }
		if plan.Command != nil && !slices.ContainsFunc(commands, isWanted) {
			return fmt.Errorf(
				"it may not run the command of --exec %s: start every worker with the coordinator's exact --exec",
				plan.Strategy)
		}
		if plan.Shop != nil && plan.Shop.RunsCommands() {
			return errors.New("it may not run the command of a flow's operation")
		}
		for name := range plan.Environment {
			if !strings.HasPrefix(name, "LOCKBENCH_") { // such as LD_PRELOAD
				return fmt.Errorf("it may not set %s for an adapter", name)
			}
		}
		return nil
	}
}
