//go:build long

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"al.essio.dev/pkg/shellescape"

	"github.com/lockbench/lockbench/results"
)

func TestATargetOfADesign(t *testing.T) {
	needRedis(t)
	got := expectTarget(t, sell(t, "capacity --strategy atomic --threads 10 --hold 50ms --target 900").Results[0], true,
		results.LimitThreads)
	if got.Procs < 5 || got.Procs > 6 {
		t.Errorf("atomic: %+v", got)
	}
	got = expectTarget(t, sell(t, "capacity --strategy handoff --hold 10ms --target 500").Results[0], false,
		results.LimitLock)
	if got.Segments < 6 || got.Segments > 9 {
		t.Errorf("handoff: %+v", got)
	}
	got = expectTarget(t, sell(t, "capacity --strategy atomic --threads 1 --hold 50ms --target 2000 "+
		"--arrivals even").Results[0], true, results.LimitThreads)
	if got.Measured || got.Procs < 125 || got.Procs > 160 || len(got.Assumptions) == 0 {
		t.Errorf("atomic, beyond the processes that are started: %+v", got)
	}
}

// With this as its first argument, the test binary is an instance with two threads, each
// of which takes 50 ms. It adds a byte to the file of its third argument for each sale. A
// fourth is a folder that all instances take as their lock.
const asInstance = "e2e-instance"

func init() {
	if len(os.Args) < 4 || os.Args[1] != asInstance {
		return
	}
	sales, err := os.OpenFile(os.Args[3], os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		panic(err)
	}
	threads := make(chan struct{}, 2)
	panic(http.ListenAndServe("127.0.0.1:"+os.Args[2], http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		threads <- struct{}{}
		defer func() { <-threads }()
		if len(os.Args) > 4 {
			for os.Mkdir(os.Args[4], 0o700) != nil {
				time.Sleep(time.Millisecond)
			}
			defer func() { _ = os.Remove(os.Args[4]) }()
		}
		time.Sleep(50 * time.Millisecond)
		fmt.Fprint(sales, ".")
		fmt.Fprint(w, "bought")
	})))
}

func TestATargetOfAService(t *testing.T) {
	self, _ := os.Executable()
	size := func(target string, lock ...string) results.Result {
		sales := filepath.Join(t.TempDir(), "sales")
		if err := os.WriteFile(sales, nil, 0o600); err != nil {
			t.Fatal(err)
		}
		return sell(t, "capacity --url http://127.0.0.1:{port}/buy --sold bought --arrivals even --target "+target,
			"--service", shellescape.QuoteCommand(append([]string{self, asInstance, "{port}", sales}, lock...)),
			"--count-pending", "echo 0",
			"--count-stock",
			shellescape.QuoteCommand([]string{"sh", "-c", `echo $((1000000 - $(wc -c < "$0")))`, sales})).Results[0]
	}
	if got := expectTarget(t, size("100"), true, results.LimitThreads); got.Procs != 3 || !got.Measured {
		t.Errorf("with threads alone: %+v", got)
	}
	got := expectTarget(t, size("45", filepath.Join(t.TempDir(), "lock")), false, results.LimitLock)
	if got.Segments != 1 {
		t.Errorf("with a lock: %+v", got)
	}
}
