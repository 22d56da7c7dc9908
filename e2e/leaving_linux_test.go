package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// closedPipe is what remains of a terminal that was closed, or of a pager that quit.
func closedPipe(t *testing.T) *os.File {
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	_ = reader.Close()
	t.Cleanup(func() { _ = writer.Close() })
	return writer
}

func TestAClosedTerminalCleansUpLikeCtrlC(t *testing.T) {
	t.Parallel()
	admin, hostPort := usersRedis(t)
	c := prepare(t, "--strategy atomic,lua --hold 100ms --clients 500 --wait 1h --out run.json --redis "+hostPort)
	c.Stdout, c.Stderr = closedPipe(t), closedPipe(t)
	// Under nohup a child inherits that SIGHUP is ignored, unless its parent catches it.
	caught := make(chan os.Signal, 1)
	signal.Notify(caught, syscall.SIGHUP)
	c.start()
	signal.Stop(caught)
	awaitASale(t, admin, "lockbench_*_2:*orders")
	started := descendants(c.Process.Pid)
	for range 2 { // from the shell, and from the kernel
		_ = c.Process.Signal(syscall.SIGHUP)
	}
	if run := c.exits(130).saved("run.json"); len(run.Results) != 1 || admin.DBSize(t.Context()).Val() != 0 {
		t.Errorf("%d results, keys %v", len(run.Results), admin.Keys(t.Context(), "*").Val())
	}
	c.leavesNothing(started)
}

func TestAClosedPipeLosesNeitherTheFileNorTheGate(t *testing.T) {
	t.Parallel()
	c := prepare(t, "--strategy atomic --clients 4 --embedded --require sold=5 --out run.json")
	c.Stdout, c.Stderr = closedPipe(t), closedPipe(t)
	if !c.exits(1).saved("run.json").Complete {
		t.Error("the run is incomplete")
	}
}

func TestARunThatFailsBeforeAnyTrialLeavesAGoodFileAlone(t *testing.T) {
	t.Parallel()
	c := prepare(t, "--embedded --out run.json --exec mine=false")
	path := filepath.Join(c.Dir, "run.json")
	if err := os.WriteFile(path, []byte("good"), 0o600); err != nil {
		t.Fatal(err)
	}
	c.exits(3)
	if content, _ := os.ReadFile(path); string(content) != "good" {
		t.Errorf("it now holds %s", content)
	}
}

// echoingService answers each request with the request itself on one line, which is no HTTP.
func echoingService(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer func() { _ = conn.Close() }()
				if request, err := http.ReadRequest(bufio.NewReader(conn)); err == nil {
					text, _ := httputil.DumpRequest(request, true)
					_, _ = io.WriteString(conn, strings.Join(strings.Fields(string(text)), "_")+"\r\n\r\n")
				}
			}()
		}
	}()
	return listener.Addr().String()
}

// everyOutput is all that a finished command printed, and the files in its folder.
func (c *command) everyOutput(except ...string) string {
	all := c.stdout.String() + c.stderr.String()
	files, _ := os.ReadDir(c.Dir)
	for _, file := range files {
		content, _ := os.ReadFile(filepath.Join(c.Dir, file.Name()))
		if !strings.Contains(strings.Join(except, " "), file.Name()) {
			all += string(content)
		}
	}
	return all
}

func TestNoOutputRepeatsASecret(t *testing.T) {
	t.Parallel()
	echoed := prepare(t, "--clients 2 --procs 1 --stock 1 --sold sold --out r.json --out r.html --out r.csv --out r.md",
		"--url", fmt.Sprintf("http://%s/buy?user={buyer}&sig=hunter2%%2Bq", echoingService(t)),
		"--header", "Authorization: Bearer hunter2-h", "--body", `{"card": "hunter2\"b"}`)
	_ = echoed.Run()
	expectText(t, echoed.everyOutput(), "inconclusive")
	for _, c := range []*command{
		echoed,
		prepare(t, "--strategy --redis=redis://:hunter2@127.0.0.1:1").exits(2),
		prepare(t, "--clients redis://:Hunter2,hunter2@127.0.0.1:1").exits(2),
		prepare(t, "--require user:hunter2@tcp(127.0.0.1:1)/").exits(2),
		prepare(t, "--strategy --body hunter2").exits(2),
		prepare(t, "report redis://:hunter2@127.0.0.1:1").exits(2),
		prepare(t, "--embedded --exec", `mine=sh -c 'echo $SHOP_TOKEN >&2'`).with("SHOP_TOKEN=hunter2").exits(3),
	} {
		if output := c.everyOutput(); strings.Contains(strings.ToLower(output), "hunter2") {
			t.Errorf("%s:\n%.3000s", c.Args[1:], output)
		}
	}
}
