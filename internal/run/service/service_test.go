//go:build unix

package service

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/lockbench/lockbench/internal/audit/tally"
	"github.com/lockbench/lockbench/internal/sys/process"
	"github.com/lockbench/lockbench/internal/sys/usercommand"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/workload"
	"github.com/lockbench/lockbench/workload/httpshop"
)

func TestServersAreNamedAndFilledIn(t *testing.T) {
	shop := Shop{
		Command: []string{
			"--db=jdbc:mysql://{mysql_host}:{mysql_port}/{mysql_database}",
			"{mysql_user}:{mysql_password}",
			"{redis} ${etcd} {print}",
		},
		Before: []string{"{zookeeper_port} {redis_port}"},
	}
	if got := fmt.Sprint(shop.Servers()); got != "[mysql redis zookeeper]" {
		t.Errorf("got %v", got)
	}
	v := values{}
	v.add(strategies.MySQL, []string{"mysql://me:p%40ss@db:3306/sale?ssl-mode=DISABLED"})
	v.add(strategies.Redis, []string{"redis://r:1"})
	v.add(strategies.ZooKeeper, []string{"a:2181,b:2182/root"})
	got := fmt.Sprint(v.fill(shop.Command), v.fill(shop.Before))
	if got != "[--db=jdbc:mysql://db:3306/sale me:p@ss redis://r:1 ${etcd} {print}] [2181 1]" {
		t.Errorf("got %s", got)
	}
}

func TestAnInstanceThatNeverListensIsEndedAndQuoted(t *testing.T) {
	pidFile := filepath.Join(t.TempDir(), "pid")
	port, err := process.FreePort()
	if err != nil {
		t.Fatal(err)
	}
	in := &instance{
		number: 1, private: new(Shop).private, mask: usercommand.NewMask(nil),
		command: []string{"sh", "-c", `printf 'no database\n\tat Main.main\n'; echo $$ > "$0"; exec sleep 60`, pidFile},
	}
	in.Address = "127.0.0.1:" + port
	// On a busy machine the shell may not have run within the first of these.
	for within := 200 * time.Millisecond; ; within *= 2 {
		err := in.start(t.Context(), within)
		written, _ := os.ReadFile(pidFile)
		pid, _ := strconv.Atoi(strings.TrimSpace(string(written)))
		if pid == 0 && within < time.Minute {
			continue
		}
		if err == nil || !strings.Contains(err.Error(), "did not listen") ||
			!strings.HasSuffix(err.Error(), "no database") ||
			syscall.Kill(pid, 0) == nil {
			t.Errorf("got %v, of process %d", err, pid)
		}
		return
	}
}

// counting counts a shop whose orders the script prints, after the people were told
// sold. $n is the number of the script's earlier calls.
func counting(t *testing.T, shop *Shop, script string, people ...int64) (tally.Counts, error) {
	calls := filepath.Join(t.TempDir(), "calls")
	command := []string{"sh", "-c", `n=$(cat "$0" 2>/dev/null || echo 0); echo $((n+1)) > "$0"; ` + script, calls}
	if shop.ListOrders != nil {
		shop.ListOrders = command
	} else {
		shop.CountOrders = command
	}
	t.Cleanup(shop.Close)
	site, err := shop.Open(t.Context(), Setting{})
	if err != nil {
		t.Fatal(err)
	}
	defer site.Close()
	counter, err := site.Reset(t.Context(), 0, 1)
	if err != nil {
		t.Fatal(err)
	}
	var replies tally.Replies
	for _, person := range people {
		replies.Add(tally.Reply{Person: person, Outcome: workload.Sold})
	}
	return counter.Final(t.Context(), &replies,
		Patience{Every: time.Millisecond, Still: 50 * time.Millisecond, Disagreeing: time.Minute, Longest: time.Minute})
}

func TestOnlyTheSalesOwnOrdersAreCountedAndLateOnesAreAwaited(t *testing.T) {
	for script, late := range map[string]bool{`echo $((n > 0 ? 13 : 10))`: false, `echo $((n < 3 ? n : 3))`: true} {
		got, err := counting(t, &Shop{}, script, 1, 2, 3)
		if err != nil || got.Orders != 3 || got.Doubt != "" || (got.LastChange != 0) != late ||
			got.Watched < 50*time.Millisecond {
			t.Errorf("%s: %+v, %v", script, got, err)
		}
	}
}

func TestAListOfOrdersIsReadAsToolsPrintIt(t *testing.T) {
	list := func(output string) (tally.Counts, error) {
		shop := &Shop{ListOrders: []string{}, Config: httpshop.Config{Body: "mail=u{buyer}@shop.test"}}
		return counting(t, shop, `echo earlier; [ $n = 0 ] || printf '`+output+`'`, 3, 5, 12)
	}
	got, err := list(`12\r\n\n 3 \n1) "3"\nu5@shop.test`)
	if err != nil || got.Describe() != "1 duplicate order" || got.Strangers != 0 || got.Culprits[0].Person != 3 {
		t.Errorf("got %+v, %v", got, err)
	}
	if _, err := list(`user_id\n1\n`); err == nil || !strings.Contains(err.Error(), "`user_id`, which is no {buyer}") {
		t.Error(err)
	}
}

func TestCountsThatCannotBeReadLeaveOnlyWhatTheRepliesProve(t *testing.T) {
	var replies tally.Replies
	for _, person := range []int64{1, 1, 2} {
		replies.Add(tally.Reply{Person: person, Outcome: workload.Sold})
	}
	for units, want := range map[int64]string{2: "", 1: "1 unit oversold"} {
		counter := Counter{stock: tally.Stock{Units: &units}}
		if got := counter.unread(&replies); got.Describe() != want || got.Irreparable != (want != "") {
			t.Errorf("%d units: %q", units, got.Describe())
		}
	}
}

func FuzzAListNamesNoPersonBelowOne(f *testing.F) {
	f.Add("\ufeff1\r\n2) \"-3\"\n", "u{buyer}")
	f.Fuzz(func(t *testing.T, output, body string) {
		shop := &Shop{Config: httpshop.Config{Body: body}}
		for line := range countLines(output) {
			if line == "" || shop.person(line, shop.idForms()) < 0 {
				t.Errorf("%q", line)
			}
		}
	})
}
