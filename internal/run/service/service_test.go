//go:build unix

package service

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/lockbench/lockbench/internal/audit"
	"github.com/lockbench/lockbench/internal/sys/usercommand"
	"github.com/lockbench/lockbench/internal/worker/wire"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/workload/httpshop"
)

func TestServersAreNamedAndFilledIn(t *testing.T) {
	shop := Shop{
		Command: []string{"--db=jdbc:mysql://{mysql_host}:{mysql_port}/{mysql_database}", "{mysql_user}:{mysql_password}", "{redis} ${etcd} {print}"},
		Before:  []string{"{zookeeper_port} {redis_port}"},
	}
	if got, want := shop.Servers(), []strategies.Server{strategies.MySQL, strategies.Redis, strategies.ZooKeeper}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %v", got)
	}
	v := values{}
	v.add(strategies.MySQL, []string{"mysql://me:p%40ss@db:3306/sale?ssl-mode=DISABLED"})
	v.add(strategies.Redis, []string{"redis://r:1"})
	v.add(strategies.ZooKeeper, []string{"a:2181,b:2182/root"})
	if got, want := fmt.Sprint(v.fill(shop.Command), v.fill(shop.Before)), "[--db=jdbc:mysql://db:3306/sale me:p@ss redis://r:1 ${etcd} {print}] [2181 1]"; got != want {
		t.Errorf("got %s", got)
	}
}

func TestAnInstanceThatNeverListensIsEndedAndQuoted(t *testing.T) {
	pidFile := filepath.Join(t.TempDir(), "pid")
	reserved, err := reservePort()
	if err != nil {
		t.Fatal(err)
	}
	_, port, _ := strings.Cut(reserved.Addr().String(), ":")
	_ = reserved.Close()
	in := &instance{
		number: 1, host: "127.0.0.1", port: port, private: new(Shop).private, mask: usercommand.NewMask(nil),
		command: []string{"sh", "-c", `printf 'no database\n\tat Main.main\n'; echo $$ > "$0"; exec sleep 60`, pidFile},
	}
	// On a busy machine the shell may not have run within the first of these.
	for within := 200 * time.Millisecond; ; within *= 2 {
		err := in.start(t.Context(), within)
		written, _ := os.ReadFile(pidFile)
		pid, _ := strconv.Atoi(strings.TrimSpace(string(written)))
		if pid == 0 && within < time.Minute {
			continue
		}
		if err == nil || !strings.Contains(err.Error(), "did not listen") || !strings.HasSuffix(err.Error(), "no database") || syscall.Kill(pid, 0) == nil {
			t.Errorf("got %v, of process %d", err, pid)
		}
		return
	}
}

// counting counts a shop whose orders the script prints. $n is the number of its earlier calls.
func counting(t *testing.T, shop *Shop, script string, told int64, p patience) (audit.Ending, error) {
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
	opened, err := site.OpenCount(t.Context(), wire.Plan{Sale: wire.Sale{Clients: 1, Clicks: 1}})
	if err != nil {
		t.Fatal(err)
	}
	opened.(*count).patience = p
	ending := audit.Ending{Told: results.Outcomes{Sold: told}}
	err = opened.Read(t.Context(), &ending)
	return ending, err
}

func TestOrdersAreCountedUntilTheyStandStill(t *testing.T) {
	quick := patience{time.Millisecond, 50 * time.Millisecond, time.Minute}
	for name, c := range map[string]struct {
		script         string
		patience       patience
		orders         int64
		drains, moving bool
	}{
		"all there at once":    {`echo $((n > 0 ? 12 + n : 10))`, quick, 3, false, false},
		"arriving, and beyond": {`echo $((n < 4 ? n : 4))`, quick, 4, true, false},
		"never arriving":       {`echo 0`, quick, 0, false, false},
		"never still":          {`echo $n`, patience{time.Millisecond, time.Minute, 0}, 2, true, true},
	} {
		got, err := counting(t, &Shop{}, c.script, 3, c.patience)
		if o := got.Outside; err != nil || *o.Orders != c.orders || (got.LastOrder != 0) != c.drains || o.Moving != c.moving {
			t.Errorf("%s: %d orders, %+v, %v", name, *o.Orders, o, err)
		}
	}
}

func TestAListOfOrdersIsReadAsToolsPrintIt(t *testing.T) {
	list := func(output string) (audit.Ending, error) {
		shop := &Shop{ListOrders: []string{}, Config: httpshop.Config{Body: "mail=u{buyer}@shop.test"}}
		return counting(t, shop, `echo earlier; [ $n = 0 ] || printf '`+output+`'`, 4, usualPatience)
	}
	if got, err := list(`12\r\n\n 3 \n1) "3"\nu5@shop.test`); err != nil || !reflect.DeepEqual(got.Outside.Listed, []int64{3, 3, 5, 12}) {
		t.Errorf("got %+v, %v", got.Outside, err)
	}
	if _, err := list(`user_id\n1\n`); err == nil || !strings.Contains(err.Error(), "`user_id`, which is no {buyer}") {
		t.Error(err)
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
