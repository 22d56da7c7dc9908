package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/lockbench/lockbench/internal/analysis/setting"
	"github.com/lockbench/lockbench/internal/fault"
	"github.com/lockbench/lockbench/internal/run/campaign"
	"github.com/lockbench/lockbench/internal/worker/remote"
)

// remoteWorkers returns how many will join, and where. It is zero for a local run.
func (f *saleFlags) remoteWorkers(c *campaign.Config) (int, remote.Options) {
	flag := "remote"
	switch {
	case f.given("workers"): // kube's
		flag = "workers"
	case f.given("remote"):
		f.refuse(!f.given("listen"), "--remote needs --listen: say where the workers join, as in --listen :7700")
	default:
		f.refuse(f.given("listen"), "--listen needs --remote: say how many workers will join")
		f.refuse(f.given("join-timeout"), "--join-timeout needs --listen and --remote: only remote workers join")
		return 0, remote.Options{}
	}
	f.refuse(f.given("procs"), "--procs and --%s both say how many workers there are: leave --procs out", flag)
	f.refuse(len(c.Faults) > 0 || c.During.Has((*fault.Kind).Breaks), "faults strike only workers that lockbench starts itself: run them without --%s", flag)
	f.refuse(c.Sweep.Max("add-rtt") > 0 || c.Distances != nil, "--add-rtt delays only workers that lockbench starts itself: leave it or --%s out", flag)
	f.refuse(c.Servers.Embedded, "remote workers cannot reach the embedded Redis: give --redis in place of --embedded")
	c.Sale.Procs = parse(f, flag, setting.WholeNumber(1, setting.MaxProcs))
	c.Sweep["procs"] = []any{c.Sale.Procs}
	return c.Sale.Procs, f.meeting("listen", 0)
}

// meeting is all of the options but the credentials, which are slow to derive.
func (f *saleFlags) meeting(addressFlag string, lowestPort int) remote.Options {
	return remote.Options{
		Address:     parse(f, addressFlag, hostPort(lowestPort)),
		JoinTimeout: parse(f, "join-timeout", setting.Duration(time.Millisecond)),
		Version:     moduleVersion(),
		Log: func(line string) {
			if line = oneLine(line); isTerminal(os.Stderr) {
				line = "\r\x1b[K" + line // over the progress bar
			}
			fmt.Fprintln(os.Stderr, line)
		},
	}
}

func credentials() (remote.Credentials, error) {
	return remote.NewCredentials(os.Getenv(remote.TokenVariable))
}

// hostPort does not quote what it refuses, which may be a server's address with its password.
func hostPort(lowestPort int) setting.Parser[string] {
	return func(text string) (string, error) {
		if _, err := strconv.Atoi(text); err == nil {
			text = ":" + text
		}
		host, port, _ := net.SplitHostPort(strings.TrimPrefix(text, "tcp://"))
		if n, err := strconv.ParseUint(port, 10, 16); err != nil || int(n) < lowestPort || strings.ContainsAny(host, "@/ ") {
			return "", errors.New("give a host and a port, as in 10.0.0.5:7700 or [fd00::5]:7700; with :7700 a coordinator listens on every interface")
		}
		return net.JoinHostPort(host, port), nil
	}
}

// runWithHosts is run, with the remote workers if there are any.
func (r request) runWithHosts(ctx context.Context) (err error) {
	if r.settings.Remote == 0 {
		return r.run(ctx)
	}
	if r.meeting.Credentials, err = credentials(); err != nil {
		return err
	}
	hosts, err := remote.Listen(r.meeting, r.settings.Remote)
	if err != nil {
		return couldNotRun(fmt.Errorf("--listen: %w; choose a free port on an address of this host", err))
	}
	r.config.Launcher = hosts
	err = r.run(ctx)
	if statusOf(ctx, err) == exitMissed {
		hosts.Close(nil) // the workers did their part
	} else {
		hosts.Close(err)
	}
	return err
}
