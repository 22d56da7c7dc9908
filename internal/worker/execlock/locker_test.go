package execlock

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lockbench/lockbench/strategies"
)

// patient outlasts any stall of a busy machine.
var patient = patience{ready: time.Minute, reply: time.Minute, exit: 2 * time.Second}

func fakeDefinition(arguments ...string) Definition {
	return Definition{
		Name:    "mine",
		Server:  strategies.Redis,
		Command: append([]string{os.Args[0], fakeFlag}, arguments...),
	}
}

func openFake(t *testing.T, mode string, limits patience) (*Locker, error) {
	t.Helper()
	variables := map[string]string{"LOCKBENCH_MYSQL": "db", "GORACE": "atexit_sleep_ms=0"}
	d := fakeDefinition(mode)
	d.limits = limits
	locker, err := open(t.Context(), d, variables, strategies.Env{
		Servers:   []string{"redis://:hunter2@127.0.0.1:1"},
		Namespace: "lockbench_test",
		TTL:       1500 * time.Microsecond,
	})
	if err != nil {
		return nil, err
	}
	t.Cleanup(func() { _ = locker.Close() })
	return locker, nil
}

func mustOpen(t *testing.T, mode string) *Locker {
	t.Helper()
	locker, err := openFake(t, mode, patient)
	if err != nil {
		t.Fatal(err)
	}
	return locker
}

func mustAcquire(t *testing.T, locker *Locker, owner string) strategies.Hold {
	t.Helper()
	hold, err := locker.Acquire(t.Context(), strategies.Request{Key: "k", Owner: owner, Wait: time.Minute})
	if err != nil {
		t.Fatal(err)
	}
	return hold
}

// awaitOpenRequest returns once a request is on its way to the adapter.
func awaitOpenRequest(locker *Locker) {
	for open := 0; open == 0; time.Sleep(time.Millisecond) {
		locker.mu.Lock()
		open = len(locker.open)
		locker.mu.Unlock()
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("error %q lacks %q", err, part)
		}
	}
	text := err.Error()
	if strings.Contains(text, "hunter2") || strings.Contains(text, "\n") || len(text) > 600 ||
		errors.Is(err, strategies.ErrNotAcquired) {
		t.Fatalf("want one short line without the password, and no refusal: %q", text)
	}
}

const lastWords = "its standard error ends: last words about redis://:***@127.0.0.1:1"

func TestRepliesInAnyOrderReachTheirOwners(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"plain", "windows", "cold"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			locker := mustOpen(t, mode)
			var inside, lastFence atomic.Int64
			var buyers sync.WaitGroup
			for buyer := range 200 {
				buyers.Go(func() {
					hold, err := locker.Acquire(t.Context(),
						strategies.Request{Key: "k", Owner: fmt.Sprint("o\"\n", buyer), Wait: time.Minute})
					if err != nil {
						t.Error(err)
						return
					}
					if inside.Add(1) != 1 || !hold.Fenced || lastFence.Swap(hold.Fence) >= hold.Fence {
						t.Errorf("buyer %d got another's grant: %+v", buyer, hold)
					}
					inside.Add(-1)
					if err := hold.Release(t.Context()); err != nil {
						t.Error(err)
					}
				})
			}
			buyers.Wait()
			if locker.PipeRoundTrip <= 0 {
				t.Error("the pipe was not timed")
			}
		})
	}
}

func TestRefusalsBecomeTheContractsErrors(t *testing.T) {
	t.Parallel()
	locker := mustOpen(t, "plain")
	hold := mustAcquire(t, locker, "a")
	_, err := locker.Acquire(t.Context(), strategies.Request{Key: "k", Owner: "b"})
	if !errors.Is(err, strategies.ErrNotAcquired) {
		t.Errorf("a taken lock: %v", err)
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	first, second := hold.Release(ended), hold.Release(ended)
	if first != nil || !errors.Is(second, strategies.ErrNotHeld) {
		t.Errorf("two releases: %v, %v", first, second)
	}
}

func TestTheAdapterGetsRoundedUpTimesAndOnlyTheRunsServers(t *testing.T) {
	t.Setenv("LOCKBENCH_ETCD", "the user's own")
	echo := strategies.Request{Key: "do:echo", Owner: "a", Wait: time.Nanosecond}
	_, err := mustOpen(t, "plain").Acquire(t.Context(), echo)
	wantError(t, err, "adapter mine could not acquire: `2 1 db|`")
}

func TestClaimsDecideWhatIsSent(t *testing.T) {
	t.Parallel()
	plain, claiming := mustOpen(t, "plain"), mustOpen(t, "cancels")
	for want, ask := range map[string]struct {
		locker *Locker
		shared bool
	}{"mode=.": {plain, true}, "mode=shared.": {claiming, true}, "mode=exclusive.": {claiming, false}} {
		_, err := ask.locker.Acquire(t.Context(), strategies.Request{Key: "do:mode", Owner: "a", Shared: ask.shared})
		wantError(t, err, want)
	}
	warnings := claiming.Warnings()
	if len(warnings) != 1 || !strings.Contains(warnings[0], "`permit`") || plain.Warnings() != nil {
		t.Errorf("warnings of a misspelt claim: %q", warnings)
	}

	// The lock is never released, so only a cancel ends these waits.
	mustAcquire(t, claiming, "a")
	waiter, cancelled := strategies.Request{Key: "k", Owner: "b", Wait: time.Hour}, make(chan struct{})
	close(cancelled)
	if _, err := claiming.AcquireOrCancel(t.Context(), waiter, cancelled); !errors.Is(err, strategies.ErrNotAcquired) {
		t.Errorf("the answer to a cancelled acquire: %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		awaitOpenRequest(claiming)
		cancel()
	}()
	if _, err := claiming.Acquire(ctx, waiter); !errors.Is(err, context.Canceled) {
		t.Errorf("an acquire whose context ended: %v", err)
	}
	claiming.AwaitIdle()
}

func TestAGrantAfterCancellingIsReleased(t *testing.T) {
	t.Parallel()
	locker := mustOpen(t, "plain")
	hold := mustAcquire(t, locker, "a")
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		awaitOpenRequest(locker)
		cancel()
	}()
	_, err := locker.Acquire(ctx, strategies.Request{Key: "k", Owner: "b", Wait: time.Hour})
	if !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	// The fake exits if an owner has two requests open.
	soon, stop := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer stop()
	_, err = locker.Acquire(soon, strategies.Request{Key: "k", Owner: "b"})
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Fatal(err)
	}
	if err := hold.Release(t.Context()); err != nil {
		t.Fatal(err)
	}
	if next := mustAcquire(t, locker, "c"); next.Fence != hold.Fence+2 {
		t.Errorf("fence %d after %d: the cancelled owner was not granted in between", next.Fence, hold.Fence)
	}
}

func TestCloseEndsOpenAcquiresAndAnAdapterThatStays(t *testing.T) {
	t.Parallel()
	locker := mustOpen(t, "clings")
	mustAcquire(t, locker, "a")
	go func() {
		awaitOpenRequest(locker)
		_ = locker.Close()
	}()
	_, err := locker.Acquire(t.Context(), strategies.Request{Key: "k", Owner: "b", Wait: time.Hour})
	if !errors.Is(err, errClosed) {
		t.Error(err)
	}
	if locker.cmd.ProcessState == nil || len(locker.Broken) != 0 {
		t.Error("want the process ended, and nothing broken")
	}
}

func TestAnAdapterThatCannotBeginFailsOpen(t *testing.T) {
	t.Parallel()
	for mode, c := range map[string]struct {
		limits patience
		want   []string
	}{
		"silent": {patience{ready: time.Second, exit: patient.exit},
			[]string{"did not print " + readyLine + " within 1s"}},
		"deaf": {patience{ready: time.Minute, reply: tick, exit: patient.exit},
			[]string{"did not answer request 1 (acquire)", lastWords}},
		"banner":    {patient, []string{"logs belong on standard error", "`Starting up`", lastWords}},
		"dies":      {patient, []string{"exit status 7", lastWords}},
		"no-server": {patient, []string{"could not acquire: `connection refused`", lastWords}},
	} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			_, err := openFake(t, mode, c.limits)
			wantError(t, err, c.want...)
		})
	}
	missing := Definition{Name: "mine", Command: []string{"no-such-program", "hunter2"}}
	_, err := Strategy(missing, nil).Open(t.Context(), strategies.Env{Servers: []string{""}})
	wantError(t, err, "adapter mine cannot start", "no-such-program")
}

func TestAnAdapterThatGoesWrongIsEndedAndQuoted(t *testing.T) {
	t.Parallel()
	// They mostly wait for an adapter to exit, so they need not take turns at the cores.
	var running sync.WaitGroup
	defer running.Wait()
	for deed, want := range map[string]string{
		"log":           "standard error): `INFO using redis://:***@127.0.0.1:1`",
		"half":          "flush its output?) and left a line without its newline: `{\"id\": 1, \"o`",
		"half-and-exit": "(exit status 0) and left a line without its newline",
		"twice":         "twice",
		"stranger":      "request 1000000, which was never sent",
		"endless":       "a line of more than 64 KiB: `xxx",
		"exit":          "exited before its input closed (exit status 3)",
		"close":         "closed its standard output",
		"never":         "did not answer request",
		"stop-reading":  "did not answer request",
	} {
		test := func(t *testing.T) {
			locker := mustOpen(t, "plain")
			// More than a pipe holds, for the adapter that has stopped reading.
			owner := "a"
			if deed == "stop-reading" {
				go func() { _, _ = locker.Acquire(t.Context(), strategies.Request{Key: "do:" + deed, Owner: "b"}) }()
				awaitOpenRequest(locker)
				owner = strings.Repeat("a", 1<<20)
			}
			if slices.Contains([]string{"half", "never", "stop-reading"}, deed) {
				go expire(locker)
			}
			_, err := locker.Acquire(t.Context(), strategies.Request{Key: "do:" + deed, Owner: owner})
			if deed != "twice" {
				wantError(t, err, want, lastWords)
			}
			wantError(t, <-locker.Broken, "adapter mine ", want, lastWords)
			_, err = locker.Acquire(t.Context(), strategies.Request{Key: "k", Owner: "later"})
			wantError(t, err, want)
			if locker.cmd.ProcessState == nil {
				t.Error("the process was left running")
			}
		}
		running.Go(func() { t.Run(deed, test) })
	}
}

// expire moves the adapter's clock past every deadline, once the fake has done its deed.
func expire(locker *Locker) {
	for !strings.HasSuffix(locker.stderr.String(), "done") {
		time.Sleep(time.Millisecond)
	}
	locker.mu.Lock()
	defer locker.mu.Unlock()
	locker.clock += time.Hour
}

func TestParseSplitsNameAndCommand(t *testing.T) {
	d, err := Parse(` my-lock = java -Dx=y -jar "a b.jar"`)
	name, command := d.Name, d.Command
	if err != nil || name != "my-lock" || !slices.Equal(command, []string{"java", "-Dx=y", "-jar", "a b.jar"}) {
		t.Errorf("got %q, %q, %v", name, command, err)
	}
	for _, value := range []string{"", "run hunter2", "=run hunter2", "a,b=run", "run --password=hunter2", "mine=",
		"mine=run 'hunter2", "mine:=run", "mine:hunter2=run", ":redis=run"} {
		_, err := Parse(value)
		wantError(t, err, "--exec")
	}
}

func TestEachKindOfServerHasItsVariable(t *testing.T) {
	for text, want := range map[string]string{
		"mine": "REDIS", "mine:redlock": "REDLOCK", "mine: MySQL ": "MYSQL", "mine:postgres": "POSTGRES",
		"mine:ZooKeeper": "ZOOKEEPER", "mine:etcd": "ETCD",
	} {
		d, err := Parse(text + "=sh -c 'env | grep ^LOCKBENCH_ >&2; exit 1'")
		if err == nil {
			_, err = Start(t.Context(), d, strategies.Env{Servers: []string{"a:1", "b:2"}})
		}
		wantError(t, err, "ends: LOCKBENCH_"+want+"=a:1,b:2")
	}
}

func TestAnAdapterWorksBehindALauncherThatExits(t *testing.T) {
	t.Parallel()
	d := fakeDefinition("plain")
	d.Command = append([]string{"sh", "-c", `exec 3<&0; "$@" <&3 &`, "sh"}, d.Command...)
	locker, err := Start(t.Context(), d, strategies.Env{TTL: time.Second})
	if err != nil {
		t.Fatal(err)
	}
	defer locker.Close()
	<-locker.Process.Done()
	mustAcquire(t, locker, "a")
}

func TestAClaimedLeaseOutranksAMeasuredOneAndThatTheOneAskedFor(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		mode     string
		measured *time.Duration
		want     time.Duration
	}{{"plain", nil, time.Second}, {"plain", new(time.Duration(0)), 0}, {"claims", new(time.Hour), 30 * time.Second}} {
		d := fakeDefinition(c.mode)
		d.Lease = c.measured
		locker, err := Start(t.Context(), d, strategies.Env{TTL: time.Second})
		if err != nil {
			t.Fatal(err)
		}
		if got := locker.Lease(); got != c.want {
			t.Errorf("%s: got %v, want %v", c.mode, got, c.want)
		}
		_ = locker.Close()
	}
}
