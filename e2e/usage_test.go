package e2e

import (
	"fmt"
	"net"
	"os/exec"
	"strings"
	"testing"
)

func expectRefusal(t *testing.T, c *command, status int, parts ...string) {
	t.Helper()
	message := c.exits(status).stderr.String()
	expectText(t, message, parts...)
	if strings.Count(message, "\n") != 1 || c.stdout.Len() > 0 || strings.Contains(message, "s3cret") {
		t.Errorf("want one line with no secret, and no result:\n%s%s", message, &c.stdout)
	}
}

func TestBadUsageIsRefusedInOneLine(t *testing.T) {
	t.Parallel()
	var sweep []string
	for n := 1; n <= 1200; n++ {
		sweep = append(sweep, fmt.Sprint(n))
	}
	for words, want := range map[string]string{
		"--strategy luaa":                         "did you mean lua?",
		"--fault paws":                            "did you mean pause?",
		"--client 5":                              "did you mean --clients?",
		"fault":                                   "did you mean faults?",
		"explain redlok":                          "did you mean redlock?",
		"--clients 0":                             "--clients",
		"--clients 50,000":                        "write numbers without one",
		"--procs 257":                             "from 1 to 256",
		"--stock -1":                              "--stock",
		"--items 1000001":                         "from 1 to 1000000",
		"--repeat 1001":                           "from 1 to 1000",
		"--clients " + strings.Join(sweep, ","):   "the limit, which is 10000",
		"--hold 5":                                "no unit; write 5ms",
		"--retry 1s..1ms":                         "longer pause first",
		"--rate NaN --duration 1s":                "--rate",
		"--rate 10":                               "needs --duration",
		"--ramp 1s --duration 1s":                 "leave one out",
		"faults --procs 1":                        "another process",
		"capacity":                                "needs --require",
		"--require safe,p99<":                     "p99<",
		"--duration 1s --require oversold=0":      "give --stock",
		"--out no/such/folder.json":               "cannot write",
		"--out run.txt":                           ".json",
		"--embedded --redis 127.0.0.1:1":          "leave one out",
		"--redis http://u:s3cret@127.0.0.1:1":     "--redis",
		"redis://u:s3cret@127.0.0.1:1":            "needs its flag",
		"--redlock 127.0.0.1:1,127.0.0.1:1":       "twice",
		"--sold yes":                              "--url",
		"--during pause@1s":                       "--duration",
		"--duration 2s --during reset@1s,paws@1s": `strike 2, "paws@1s"`,
		"--duration 2s --during reset@3s":         "outside the sale",
		"--duration 2s --during surge@1s+1s":      "give --rate",
		"--rate 9 --duration 2s --surge 3":        "--during surge@",
		"--arrivals spike":                        "needs --ramp",
		"--fault pause --retries 1":               "use --during",
		"--segments 101":                          "--segments",
		"--clients 200000":                        "--threads",
		"--add-rtt reddis=1ms":                    "did you mean redis?",
		"--exec lua=true":                         "taken",
	} {
		t.Run(words[:min(len(words), 40)], func(t *testing.T) { expectRefusal(t, prepare(t, words), 2, want) })
	}
}

func TestWhatCannotRunIsRefusedBeforeTheSale(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	_ = listener.Close()
	expectRefusal(t, prepare(t, "--redis redis://:s3cret@"+listener.Addr().String()), 3, "refused",
		"correct the address")
	expectRefusal(t, prepare(t, "--embedded --require p99<1s"), 3, "embedded Redis")

	if shell, err := exec.LookPath("sh"); err == nil {
		c := prepare(t, "--strategy lua --embedded --clients 500")
		c.Path, c.Args = shell, append([]string{"sh", "-c", `ulimit -n 128 && exec "$0" "$@"`}, c.Args...)
		expectRefusal(t, c, 3, "open files", "ulimit -n")
	}
}

func TestEveryListedNameIsExplainedAndCompleted(t *testing.T) {
	t.Parallel()
	listed := prepare(t, "list").exits(0).stdout.String()
	completed := prepare(t, "__complete explain", "").exits(0).stdout.String()
	names := 0
	for line := range strings.Lines(completed) {
		if name := strings.TrimSpace(line); !strings.HasPrefix(name, ":") {
			names++
			expectText(t, listed, " "+name+" ")
			expectText(t, prepare(t, "explain "+strings.ToUpper(name)).exits(0).stdout.String(), "How it works",
				"What to use instead", "  lockbench ")
		}
	}
	if names != 29+11 {
		t.Errorf("%d names", names)
	}
	expectText(t, prepare(t, "__complete --strategy none,wa").exits(0).stdout.String(), "none,watchdog")
}
