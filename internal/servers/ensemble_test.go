package servers

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/lockbench/lockbench/internal/sys/process"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/strategies"
)

// installedReplicated skips like servertest.Missing, which this package cannot import.
func installedReplicated(t *testing.T, kind strategies.Server) recipe {
	t.Helper()
	server, err := drivers[kind].(ensembleDriver).find()
	if err != nil && os.Getenv("LOCKBENCH_TEST_NO_SKIP") != "" {
		t.Fatalf("missing: %v", err)
	}
	if err != nil {
		t.Skipf("missing: %v", err)
	}
	return server
}

// startTestEnsemble runs three nodes if there is to be a failover.
func startTestEnsemble(
	t *testing.T,
	kind strategies.Server,
	server recipe,
	breakages ...Breakage,
) (*deployment, *Service) {
	t.Helper()
	driver := drivers[kind].(ensembleDriver)
	driver.find = func() (recipe, error) { return server, nil }
	d, err := driver.deploy(t.Context(), breakages)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(d.Close)
	return d, &d.Service
}

func sessionLockEnv(service *Service) strategies.Env {
	return strategies.Env{
		Servers:    service.Addresses,
		Namespace:  "lockbench_mine_1",
		Items:      1,
		Contenders: 1,
		TTL:        10 * time.Minute,
	}
}

// takeSessionLock opens a process's client and asks for the lock.
func takeSessionLock(t *testing.T, strategy strategies.Strategy, env strategies.Env) (strategies.Hold, error) {
	t.Helper()
	locker, err := strategy.Open(t.Context(), env)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = locker.(io.Closer).Close() })
	return locker.Acquire(t.Context(), strategies.Request{Key: env.Key(0), Owner: "owner"})
}

func outlivesBreakages(t *testing.T, strategy strategies.Strategy, size int, breakages ...Breakage) {
	t.Run(fmt.Sprintf("%s of %d", strategy.Name, size), func(t *testing.T) {
		t.Parallel()
		e, service := startTestEnsemble(t, strategy.Needs, installedReplicated(t, strategy.Needs), breakages...)
		if info := service.Info; info.Nodes != size || info.Origin != results.OriginPrivate || !*info.Durable ||
			!strings.HasPrefix(info.Version, "3.") {
			t.Errorf("it is described as %+v", info)
		}
		expectLoopbackOnly(t, e)
		hold, err := takeSessionLock(t, strategy, sessionLockEnv(service))
		if err != nil {
			t.Fatal(err)
		}
		for _, breakage := range breakages {
			leader, err := e.awaitLeader(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			struck := leader.Running()
			if _, err := service.Undergo(t.Context(), breakage); err != nil {
				t.Fatal(err)
			}
			if want := map[Breakage]int{Failover: 2, Restart: size}[breakage]; len(e.running()) != want ||
				leader.Running() == struck {
				t.Errorf("%d are running, and the leader was spared: %v", len(e.running()),
					leader.Running() == struck)
			}
			if err := service.Ping(t.Context()); err != nil {
				t.Errorf("Ping: %v", err)
			}
			_, err = takeSessionLock(t, strategy, sessionLockEnv(service))
			if !errors.Is(err, strategies.ErrNotAcquired) {
				t.Errorf("a rival got %v", err)
			}
		}
		if err := hold.Release(t.Context()); err != nil {
			t.Errorf("Release: %v", err)
		}

		e.running()[0].Kill()
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		defer cancel()
		if service.Ping(ctx) == nil {
			t.Error("Ping overlooked a lost server")
		}
	})
}

// expectLoopbackOnly reads the members' listening sockets from Linux's tables.
func expectLoopbackOnly(t *testing.T, e *deployment) {
	t.Helper()
	if runtime.GOOS != "linux" {
		return
	}
	const listening, localhost = "0A", "0100007F:"
	for _, m := range e.nodes {
		proc := fmt.Sprintf("/proc/%d/", m.Running().PID())
		descriptors, _ := filepath.Glob(proc + "fd/*")
		open := map[string]bool{}
		for _, descriptor := range descriptors {
			target, _ := os.Readlink(descriptor)
			open[target] = true
		}
		ipv4, _ := os.ReadFile(proc + "net/tcp")
		ipv6, _ := os.ReadFile(proc + "net/tcp6")
		ports := 0
		for line := range strings.Lines(string(ipv4) + string(ipv6)) {
			if fields := strings.Fields(line); len(fields) > 9 && fields[3] == listening &&
				open["socket:["+fields[9]+"]"] {
				ports++
				if !strings.HasPrefix(fields[1], localhost) {
					t.Errorf("a member listens on %s", fields[1])
				}
			}
		}
		if ports == 0 {
			t.Error("found no port of a member")
		}
	}
}

func joinReplicated(t *testing.T, kind strategies.Server, address string, tlsCA []byte) (*Service, error) {
	t.Helper()
	service, err := NewFleet("",
		Options{Given: map[strategies.Server]string{kind: address}, TLSCA: tlsCA}).Get(t.Context(), kind)
	if err == nil {
		t.Cleanup(service.Close)
	}
	return service, err
}

func expectAdvice(t *testing.T, err error, advice string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), advice) || strings.Contains(err.Error(), "s3cret") ||
		strings.Contains(err.Error(), "\n") {
		t.Errorf("got %v, want one line with %q and no password", err, advice)
	}
	t.Log(err)
}

func unusedHost(t *testing.T) string {
	t.Helper()
	port, err := process.FreePort()
	if err != nil {
		t.Fatal(err)
	}
	return loopback(port)
}

func TestAnEnsembleThatIsNotThereIsReportedWithItsRemedy(t *testing.T) {
	t.Parallel()
	for _, kind := range []strategies.Server{strategies.ZooKeeper, strategies.Etcd} {
		_, err := joinReplicated(t, kind, "ann:s3cret@"+unusedHost(t)+","+unusedHost(t), nil)
		expectAdvice(t, err, "start it or correct the address")
	}
}

func TestEveryHostOfAnEnsembleIsRerouted(t *testing.T) {
	t.Parallel()
	via := func(host string) (string, error) { return "via-" + host, nil }
	if got, err := zookeeperDriver.reroute("ann:x@a,b:1/shop", via); got != "ann:x@via-a:2181,via-b:1/shop" {
		t.Errorf("got %q, %v", got, err)
	}
	if got, err := etcdDriver.reroute("ann:x@a,b:1", via); got != "http://ann:x@via-a:2379,http://via-b:1" {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := etcdDriver.reroute("https://a", via); !errors.As(err, new(NotAtHand)) {
		t.Errorf("TLS through a proxy: %v", err)
	}
}
