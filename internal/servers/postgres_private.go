package servers

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"github.com/lockbench/lockbench/internal/sys/process"
)

const postgresMissing = NotAtHand("no PostgreSQL server is installed; install postgresql, or give --postgres")

// installedPostgres is the folder of the server's programs.
type installedPostgres string

// findPostgres looks for the server, since packages of the client alone may have initdb.
func findPostgres(context.Context) (installedSQL, error) {
	program, installed := findProgram([]string{"postgres"},
		"/usr/lib/postgresql/[1-9][0-9]/bin/postgres", "/usr/pgsql-*/bin/postgres", "/usr/libexec/postgresql*/postgres",
		"/opt/homebrew/opt/postgresql*/bin/postgres", "/usr/local/opt/postgresql*/bin/postgres")
	if !installed {
		return nil, postgresMissing
	}
	program, err := filepath.EvalSymlinks(program)
	return installedPostgres(filepath.Dir(program)), err
}

func postgresAddress(hostPort, password string) string {
	return "postgres://lockbench:" + password + "@" + hostPort + "/postgres?sslmode=disable"
}

func (p installedPostgres) command(n *node, program string, arguments ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(string(p), program), append([]string{"-D", n.path("data")}, arguments...)...)
	cmd.Dir, cmd.Env = n.dir, serverEnvironment(plainLocale)
	dropRoot(cmd)
	return cmd
}

func (p installedPostgres) replication(login sqlLogin) sqlReplication {
	return postgresReplication{p, login}
}

func (p installedPostgres) recipe(password string, replicated bool) recipe {
	return recipe{
		install: func(ctx context.Context, n *node) error {
			return installPostgres(ctx, n, password, p.command(n, "initdb", "--username=lockbench", "--pwfile="+n.path("password"),
				"--auth=scram-sha-256", "--encoding=UTF8", "--locale=C", "--no-sync"))
		},
		command: func(n *node) (*exec.Cmd, error) {
			arguments := postgresArguments(n.port, runtime.GOOS)
			if replicated { // by default a standby takes 5 s to look for a restarted primary
				arguments = append(arguments, "-c", "wal_retrieve_retry_interval=100ms")
			}
			return p.command(n, "postgres", arguments...), nil
		},
		// Each backend leads a process group of its own. SIGQUIT has the server end
		// them and wait; after a kill they see that it is gone, and exit.
		shutDown:  func(server *process.Process) { server.Stop(syscall.SIGQUIT, 10*time.Second) },
		lingering: "pre-existing shared memory block",
	}
}

func postgresArguments(port int, system string) []string {
	// mmap keeps in the data folder what would stay in /dev/shm after a kill.
	arguments := []string{"-h", "127.0.0.1", "-p", strconv.Itoa(port), "-k", "", "-c", "dynamic_shared_memory_type=mmap"}
	if system == "darwin" {
		arguments = append(arguments, "-c", "wal_sync_method="+macOSDurableSync)
	}
	return arguments
}

func installPostgres(ctx context.Context, n *node, password string, installer *exec.Cmd) error {
	n.cleanups = append(n.cleanups, postgresClients.usePrivate())
	if err := os.WriteFile(n.path("password"), []byte(password), 0o600); err != nil {
		return err
	}
	if err := handToOrdinaryUser(n.path("password"), n.dir); err != nil {
		return err
	}
	freeMemory, err := watchSharedMemory(filepath.Join(n.path("data"), "postmaster.pid"))
	if err != nil {
		return err
	}
	n.cleanups = append(n.cleanups, freeMemory)
	err = runInstaller(ctx, installer)
	if errors.Is(err, fs.ErrPermission) && os.Geteuid() == 0 {
		return NotAtHand(fmt.Sprintf("PostgreSQL does not run as root, and the user nobody cannot reach %s or %s; set TMPDIR to a folder that anyone can enter, run lockbench as an ordinary user, or give --postgres",
			filepath.Dir(n.dir), filepath.Dir(installer.Path)))
	}
	return err
}
