package servers

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/lockbench/lockbench/internal/sys/process"
)

const postgresMissing = NotAtHand("no PostgreSQL server is installed; install postgresql, or give --postgres")

// findPostgres returns the folder of the server's programs. Packages of the
// client alone may have initdb without the server, so it looks for the server.
func findPostgres() (string, bool) {
	program, installed := findProgram([]string{"postgres"},
		"/usr/lib/postgresql/[1-9][0-9]/bin/postgres", "/usr/pgsql-*/bin/postgres", "/usr/libexec/postgresql*/postgres",
		"/opt/homebrew/opt/postgresql*/bin/postgres", "/usr/local/opt/postgresql*/bin/postgres")
	if !installed {
		return "", false
	}
	program, err := filepath.EvalSymlinks(program)
	return filepath.Dir(program), err == nil
}

func installPostgres(ctx context.Context, node *sqlNode) error {
	programs, installed := findPostgres()
	if !installed {
		return postgresMissing
	}
	data, passwordFile := node.path("data"), node.path("password")
	if err := os.WriteFile(passwordFile, []byte(node.password), 0o600); err != nil {
		return err
	}
	dropRoot, err := handToOrdinaryUser(passwordFile, node.dir)
	if err != nil {
		return err
	}
	command := func(program string, arguments ...string) *exec.Cmd {
		cmd := exec.Command(filepath.Join(programs, program), append([]string{"-D", data}, arguments...)...)
		cmd.Dir, cmd.Env = node.dir, append(os.Environ(), "LC_ALL=C")
		dropRoot(cmd)
		return cmd
	}
	freeMemory, err := watchSharedMemory(filepath.Join(data, "postmaster.pid"), dropRoot)
	if err != nil {
		return err
	}
	node.cleanups = append(node.cleanups, freeMemory)

	// The empty options keep the user's PGOPTIONS out.
	node.address = "postgres://lockbench:" + node.password + "@" + loopback(node.port) + "/postgres?options=&sslmode=disable"
	node.command = func() *exec.Cmd {
		// mmap keeps in the data folder what would stay in /dev/shm after a kill.
		return command("postgres", "-h", "127.0.0.1", "-p", strconv.Itoa(node.port), "-k", "", "-c", "dynamic_shared_memory_type=mmap")
	}
	// Each backend leads a process group of its own. SIGQUIT has the server end
	// them and wait; after a kill they see that it is gone, and exit.
	node.shutDown = func(server *process.Process) { server.Stop(syscall.SIGQUIT, 10*time.Second) }
	node.lingering = func(err error) bool { return strings.Contains(err.Error(), "pre-existing shared memory block") }

	err = runInstaller(ctx, command("initdb", "--username=lockbench", "--pwfile="+passwordFile, "--auth=scram-sha-256",
		"--encoding=UTF8", "--locale=C", "--no-sync"))
	if errors.Is(err, fs.ErrPermission) && os.Geteuid() == 0 {
		return NotAtHand(fmt.Sprintf("PostgreSQL does not run as root, and the user nobody cannot reach %s or %s; set TMPDIR to a folder that anyone can enter, run lockbench as an ordinary user, or give --postgres",
			filepath.Dir(node.dir), programs))
	}
	return err
}
