package servers

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/lockbench/lockbench/internal/conn/hostlist"
	"github.com/lockbench/lockbench/internal/conn/zkconn"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/strategies/zklock"
)

func TestZooKeeperAsAGuest(t *testing.T) {
	t.Parallel()
	e, private := startTestEnsemble(t, strategies.ZooKeeper, installedReplicated(t, strategies.ZooKeeper))
	host := e.nodes[0].Address
	owner, err := zkconn.Open(t.Context(), hostlist.List{Hosts: []string{host}, User: "ann", Password: "s3cret"},
		time.Hour)
	if err != nil {
		t.Fatal(err)
	}
	defer owner.Close()
	for _, node := range []string{"/lockbench_mine_outside", "/shop", "/shop/lockbench_other", "/shop/locks",
		"/shop/locks/x-lockbench_mine_2"} {
		if _, err := owner.Create(node, nil, zk.FlagPersistent, owner.ACL); err != nil {
			t.Fatal(err)
		}
	}

	t.Run("a run under a chroot, with one host down, removes its own nodes and no others", func(t *testing.T) {
		guest, err := joinReplicated(t, strategies.ZooKeeper, "ann:s3cret@"+unusedHost(t)+","+host+"/shop", nil)
		if err != nil {
			t.Fatal(err)
		}
		if info := guest.Info; info.Origin != results.OriginGuest || info.Version != private.Info.Version ||
			info.Durable != nil ||
			info.Address[:8] != "ann:***@" {
			t.Errorf("it is described as %+v", info)
		}
		if _, err := takeSessionLock(t, zklock.Strategy(), sessionLockEnv(guest)); err != nil {
			t.Fatal(err)
		}
		if err := guest.Sweep(t.Context(), "lockbench_mine"); err != nil {
			t.Fatal(err)
		}
		for parent, want := range map[string][]string{"/": {"lockbench_mine_outside", "shop", "zookeeper"},
			"/shop": {"lockbench_other", "locks"}, "/shop/locks": nil} {
			left, _, err := owner.Children(parent)
			slices.Sort(left)
			if err != nil || !slices.Equal(left, want) {
				t.Errorf("%s has %q, %v; want %q", parent, left, err, want)
			}
		}
	})
	t.Run("a wrong password or chroot is named as the cause", func(t *testing.T) {
		_, err := joinReplicated(t, strategies.ZooKeeper, "ann:not-s3cret@"+host+"/shop", nil)
		expectAdvice(t, err, "check the digest user and password")
		_, err = joinReplicated(t, strategies.ZooKeeper, "ann:s3cret@"+host+"/absent", nil)
		expectAdvice(t, err, "the chroot /absent does not exist")
	})
	t.Run("the limit on connections is told, and named when it is met", func(t *testing.T) {
		if private.Spare < 190 || private.Spare > 199 || private.SpareSetting != "maxClientCnxns" {
			t.Errorf("%d are spare under %q", private.Spare, private.SpareSetting)
		}
		var refusal error
		for i := 0; i < 210 && refusal == nil; i++ {
			var conn *zkconn.Conn
			if conn, refusal = zkconn.Open(t.Context(), hostlist.List{Hosts: []string{host}},
				time.Hour); refusal == nil {
				defer conn.Close()
			}
		}
		expectAdvice(t, refusal, "maxClientCnxns")
	})
}

func TestZooKeeperHomeComesBeforeTheSystemsJar(t *testing.T) {
	lib := filepath.Join(t.TempDir(), "lib")
	if err := os.Mkdir(lib, 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(lib, "zookeeper-3.9.3.jar"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("ZOOKEEPER_HOME", filepath.Dir(lib))
	if classPath := findZooKeeperJars(); classPath != filepath.Join(lib, "*") {
		t.Errorf("the class path is %q", classPath)
	}
	t.Setenv("PATH", lib)
	t.Setenv("JAVA_HOME", "")
	_, err := findZooKeeper()
	expectAdvice(t, err, "needs Java")
}

func TestHomebrewsZooKeeperIsFoundFromItsScript(t *testing.T) {
	keg, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"bin/zkServer", "libexec/lib/zookeeper-3.9.3.jar"} {
		path := filepath.Join(keg, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, nil, 0o700)); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("ZOOKEEPER_HOME", "")
	t.Setenv("PATH", filepath.Join(keg, "bin"))
	if classPath := findZooKeeperJars(); classPath != filepath.Join(keg, "libexec", "lib", "*") {
		t.Errorf("the class path is %q", classPath)
	}
}
