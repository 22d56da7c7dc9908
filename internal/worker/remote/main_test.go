package remote_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/lockbench/lockbench/internal/testutil/remotetest"
	"github.com/lockbench/lockbench/internal/testutil/servertest"
	"github.com/lockbench/lockbench/internal/worker/remote"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/strategies"
)

// If bellVariable is set, the deaf lock dials that address on each acquire.
const bellVariable = "REMOTETEST_BELL"

// hasty, among a process's variables, has it give a silent end up after 4 s.
const hasty = "REMOTETEST_HASTY=1"

func TestMain(m *testing.M) {
	if slices.Contains(os.Environ(), hasty) {
		*remote.Silence = 4 * time.Second
	}
	// deaf never grants, and ignores cancellation: only killing its process ends it.
	deaf := strategies.LockerFunc(func(context.Context, strategies.Request) (strategies.Hold, error) {
		if bell := os.Getenv(bellVariable); bell != "" {
			if conn, err := net.Dial("tcp", bell); err == nil {
				_, _ = fmt.Fprintln(conn, os.Getpid())
				_, _ = conn.Read(make([]byte, 1)) // keeps it open while this process lives
			}
		}
		select {}
	})
	remotetest.Main(
		m,
		strategies.Strategy{
			Name: "deaf",
			Open: func(context.Context, strategies.Env) (strategies.Locker, error) { return deaf, nil },
		},
	)
}

// coordinate starts a coordinator on loopback, with a Redis of its own.
func coordinate(t testing.TB, workers int, arguments ...string) *remotetest.Process {
	t.Helper()
	return coordinateWith(t, nil, workers, arguments...)
}

// coordinateWith is coordinate with more variables.
func coordinateWith(t testing.TB, variables []string, workers int, arguments ...string) *remotetest.Process {
	t.Helper()
	redis := servertest.Start(t, strategies.Redis).Addresses[0]
	arguments = append(arguments, "--remote", strconv.Itoa(workers), "--redis", redis, "--format", "json")
	arguments = withDefault(arguments, "--listen", "127.0.0.1:0")
	cmd := remotetest.Command(arguments...)
	cmd.Env = append(cmd.Env, variables...)
	return remotetest.Start(t, cmd)
}

// withDefault adds a flag unless it is there, since one that is given twice is refused.
func withDefault(arguments []string, flag, value string) []string {
	if slices.Contains(arguments, flag) {
		return arguments
	}
	return append(arguments, flag, value)
}

// join starts a worker, with more variables.
func join(t testing.TB, address string, variables ...string) *remotetest.Process {
	t.Helper()
	cmd := remotetest.Command("worker", "--join", address)
	cmd.Env = append(cmd.Env, variables...)
	return remotetest.Start(t, cmd)
}

func wantVerdicts(t testing.TB, run *results.Run, verdicts ...results.Verdict) {
	t.Helper()
	if len(run.Results) != len(verdicts) {
		t.Fatalf("%d results, want %d", len(run.Results), len(verdicts))
	}
	for i, result := range run.Results {
		if result.Verdict != verdicts[i] {
			t.Errorf("%s is %s, want %s: %s", result.Strategy, result.Verdict, verdicts[i], result.Trials[0].Evidence)
		}
	}
}
