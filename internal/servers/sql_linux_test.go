package servers_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/lockbench/lockbench/internal/testutil/servertest"
	"github.com/lockbench/lockbench/strategies"
)

func TestNothingOfAnSQLServerOutlivesAKilledRun(t *testing.T) {
	const role = "LOCKBENCH_TEST_OWNS"
	if kind := os.Getenv(role); kind != "" {
		service := servertest.Start(t, strategies.Server(kind))
		if used, err := service.CPU(t.Context()); used <= 0 || used > time.Hour || err != nil {
			t.Fatalf("the server's processor time is %v, %v", used, err)
		}
		fmt.Println("started")
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	t.Parallel()
	name := t.Name()
	for _, host := range sqlHosts {
		t.Run(string(host.kind), func(t *testing.T) {
			t.Parallel()
			// Unlike t.TempDir, anyone can enter this folder.
			home, err := os.MkdirTemp("", "lockbench test ")
			if err != nil || os.Chmod(home, 0o711) != nil {
				t.Fatal("no temporary folder: ", err)
			}
			t.Cleanup(func() { _ = os.RemoveAll(home) })
			run := exec.Command(os.Args[0], "-test.v", "-test.run=^"+name+"$")
			run.Env = append(os.Environ(), role+"="+string(host.kind), "TMPDIR="+home)
			input, _ := run.StdinPipe()
			output, _ := run.StdoutPipe()
			if err := run.Start(); err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { _, _ = input.Close(), run.Wait() })
			if said, err := readUntil(output, "started\n"); strings.Contains(said, "missing:") {
				servertest.Missing(t, said)
			} else if err != nil {
				t.Fatal(said)
			}

			segment := postgresSegment(home)
			if left := remains(home, segment); len(left) < 2 ||
				host.kind == strategies.Postgres && left[0] != "shared memory" {
				t.Fatalf("a running server shows only as %v", left)
			}
			_ = run.Process.Kill()
			for deadline := time.Now().Add(time.Minute); len(remains(home,
				segment)) > 0; time.Sleep(50 * time.Millisecond) {
				if time.Now().After(deadline) {
					t.Fatalf("left behind: %v", remains(home, segment))
				}
			}
		})
	}
}

func readUntil(output io.Reader, last string) (said string, err error) {
	for lines := bufio.NewReader(output); err == nil && !strings.HasSuffix(said, last); {
		var line string
		line, err = lines.ReadString('\n')
		said += line
	}
	return said, err
}

func postgresSegment(home string) (id int) {
	files, _ := filepath.Glob(filepath.Join(home, "*", "data", "postmaster.pid"))
	for _, file := range files {
		text, _ := os.ReadFile(file)
		id, _ = strconv.Atoi(strings.Fields(strings.Split(string(text), "\n")[6])[1])
		return id
	}
	return -1
}

// remains lists a server's segment, its folder, and the processes that work in that folder.
func remains(home string, segment int) (left []string) {
	if _, err := unix.SysvShmCtl(segment, unix.IPC_STAT, new(unix.SysvShmDesc)); err == nil {
		left = append(left, "shared memory")
	}
	folders, _ := filepath.Glob(filepath.Join(home, "*"))
	left = append(left, folders...)
	all, _ := procfs.AllProcs()
	for _, proc := range all {
		if folder, _ := proc.Cwd(); strings.HasPrefix(folder, home) {
			left = append(left, fmt.Sprint("process ", proc.PID))
		}
	}
	return left
}
