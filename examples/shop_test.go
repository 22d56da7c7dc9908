package examples

import (
	"bufio"
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lockbench/lockbench/internal/conn/redisconn"
	"github.com/lockbench/lockbench/internal/sys/process"
	"github.com/lockbench/lockbench/internal/testutil/servertest"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/strategies"
)

// openShop starts two instances on a fresh Redis, and returns the flags that aim
// lockbench at them.
func openShop(t *testing.T, lock, stock string) []string {
	t.Helper()
	if _, err := exec.LookPath("redis-cli"); err != nil {
		servertest.Missing(t, "redis-cli")
	}
	address := servertest.StartReal(t, strategies.Redis).Addresses[0]
	target, err := redisconn.Parse(address, nil)
	must(t, err)
	options := target.Options
	redisCLI := "redis-cli -u " + address
	flags := []string{
		"--method", "POST", "--sold", "order placed", "--sold-out", "sold out", "--stock", stock, "--procs", "2",
		"--before", redisCLI + ` EVAL "redis.call('DEL', 'shop:orders') redis.call('SET', 'shop:stock', ` + stock +
			`)" 0`,
		"--count-orders", redisCLI + " LLEN shop:orders", "--count-stock", redisCLI + " GET shop:stock",
		"--count-pending", "echo 0",
	}
	for range 2 {
		output, input := io.Pipe()
		cmd := exec.Command(shopProgram(t), "-listen", "127.0.0.1:0", "-redis", options.Addr, "-lock", lock, "-work",
			"10ms")
		cmd.Stdout, cmd.Stderr = input, os.Stderr
		shop, err := process.Start(cmd)
		must(t, err)
		t.Cleanup(shop.Kill)
		go func() { input.CloseWithError(shop.Err()) }()
		url, err := bufio.NewReader(output).ReadString('\n')
		must(t, err)
		flags = append(flags, "--url", strings.TrimSpace(url)+"?buyer={buyer}")
	}
	return flags
}

func TestTheShopOversellsWithAMutex(t *testing.T) {
	t.Parallel()
	run, _ := lockbench(t, append(openShop(t, "mutex", "40"), "--clients", "100")...)
	trial := run.Results[0].Trials[0]
	if trial.Verdict != results.Unsafe || *trial.Oversold == 0 || *trial.LostUpdates == 0 {
		t.Errorf("%s: %s", trial.Verdict, trial.Evidence)
	}
}

func TestTheShopIsSafeWithARedisLock(t *testing.T) {
	t.Parallel()
	for name, load := range map[string][]string{
		"rush":     {"--clients", "60"},
		"steady":   {"--clients", "8", "--duration", "500ms"},
		"capacity": {"capacity", "--search", "clients", "--clients", "21", "--require", "safe,attempts<=21"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run, _ := lockbench(t, append(load, openShop(t, "redis", "20")...)...)
			for _, trial := range run.Results[0].Trials {
				if trial.Verdict != results.Safe || trial.Sold == 0 || trial.Sold != trial.Outcomes.Sold ||
					trial.Sold+*trial.StockLeft != 20 {
					t.Errorf("%s: %s; sold %d, %+v", trial.Verdict, trial.Evidence, trial.Sold, trial.Outcomes)
				}
			}
		})
	}
}

func TestCredentialsReachNoOutput(t *testing.T) {
	t.Parallel()
	const secret = "hunter2"
	args := openShop(t, "redis", "2")
	args[len(args)-1] = strings.Replace(args[len(args)-1], "://", "://me:"+secret+"@", 1) + "&key=" + secret
	args[slices.Index(args, "--count-orders")+1] = "env PASSWORD=" + secret + " " + args[slices.Index(args,
		"--count-orders")+1]
	args = append(args, "--clients", "4", "--header", "Authorization: Bearer "+secret, "--body", "token="+secret)
	dir := t.TempDir()
	files := []string{"run.json", "run.csv", "run.md", "run.html", "run.hlog"}
	for _, name := range files {
		args = append(args, "--out", filepath.Join(dir, name))
	}
	_, printed := lockbench(t, args...)
	for _, name := range files {
		saved, err := os.ReadFile(filepath.Join(dir, name))
		must(t, err)
		if len(saved) == 0 || bytes.Contains(saved, []byte(secret)) || strings.Contains(printed, secret) {
			t.Errorf("%s is empty, or it or the output holds the credential", name)
		}
	}
}
