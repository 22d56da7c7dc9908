package servers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/lockbench/lockbench/internal/conn/proxy"
)

// A postgresServer has the folder of the server's programs. It replicates by streaming to a hot standby.
type postgresServer struct {
	sqlLogin
	folder string
}

// findPostgres looks for the server, since packages of the client alone may have initdb.
func findPostgres(_ context.Context, login sqlLogin, _ bool) (sqlServer, error) {
	program := findProgram("postgres",
		"/usr/lib/postgresql/[1-9][0-9]/bin/postgres", "/usr/pgsql-*/bin/postgres", "/usr/libexec/postgresql*/postgres",
		"/opt/homebrew/opt/postgresql*/bin/postgres", "/usr/local/opt/postgresql*/bin/postgres")
	if program == "" {
		return nil, NotAtHand("no PostgreSQL server is installed; install postgresql, or give --postgres")
	}
	program, err := filepath.EvalSymlinks(program)
	return postgresServer{login, filepath.Dir(program)}, err
}

func (p postgresServer) command(n *node, program string, arguments ...string) *exec.Cmd {
	cmd := n.run("PGPASSWORD="+p.password, filepath.Join(p.folder, program), "-D", n.path("data"))
	cmd.Args = append(cmd.Args, arguments...)
	dropRoot(cmd)
	return cmd
}

func (p postgresServer) recipe() recipe {
	return recipe{
		install: func(ctx context.Context, n *node) error {
			return p.install(ctx, n, "initdb", "--username=lockbench", "--pwfile="+n.path("password"),
				"--auth=scram-sha-256", "--encoding=UTF8", "--locale=C", "--no-sync")
		},
		command: func(n *node) (*exec.Cmd, error) {
			return p.command(n, "postgres", append(postgresArguments(n.port, runtime.GOOS), p.arguments...)...), nil
		},
		// Each backend leads a process group of its own. SIGQUIT has the server end
		// them and wait; after a kill they see that it is gone, and exit.
		shutDown:  syscall.SIGQUIT,
		lingering: "pre-existing shared memory block",
	}
}

func postgresArguments(port, system string) []string {
	arguments := []string{"-h", "127.0.0.1", "-p", port, "-k", "",
		// This keeps in the data folder what would stay in /dev/shm after a kill.
		"--dynamic_shared_memory_type=mmap",
		// By default a standby takes 5 s to look for a restarted primary.
		"--wal_retrieve_retry_interval=100ms"}
	if system == "darwin" {
		arguments = append(arguments, "-c", "wal_sync_method="+macOSDurableSync)
	}
	return arguments
}

// install runs the program that makes a node's data folder.
func (p postgresServer) install(ctx context.Context, n *node, program string, arguments ...string) error {
	n.cleanups.add(usePostgres(&postgresClients.private))
	if err := cmp.Or(n.write("password", p.password), handToOrdinaryUser(n.path("password"), n.dir)); err != nil {
		return err
	}
	freeMemory, err := watchSharedMemory(n.path("data/postmaster.pid"))
	if err != nil {
		return err
	}
	n.cleanups.add(freeMemory)
	err = runInstaller(ctx, p.command(n, program, arguments...))
	if errors.Is(err, fs.ErrPermission) && os.Geteuid() == 0 {
		return NotAtHand(
			fmt.Sprintf("PostgreSQL does not run as root, and the user nobody cannot reach %s or %s; set TMPDIR to a "+
				"folder that anyone can enter, run lockbench as an ordinary user, or give --postgres",
				filepath.Dir(n.dir), p.folder),
		)
	}
	return err
}

func (p postgresServer) follow(ctx context.Context, primary *node, port string) (*node, error) {
	standby := primary.recipe
	standby.install = func(ctx context.Context, n *node) error {
		// The slot keeps the log that the standby needs through a restart of the primary.
		return p.install(ctx, n, "pg_basebackup", "--dbname=sslmode=disable gssencmode=disable", "--host=127.0.0.1",
			"--port="+port, "--username=lockbench", "--no-password", "--write-recovery-conf",
			"--create-slot", "--slot=standby_"+n.port, "--checkpoint=fast", "--no-sync")
	}
	replica, err := startNode(ctx, standby)
	if err != nil {
		return replica, err
	}
	return replica, p.awaitStandby(ctx, primary, "the replica did not begin to stream", "state = ?", "streaming")
}

// awaitStandby waits until the primary has a standby that meets a condition.
func (p postgresServer) awaitStandby(ctx context.Context, primary *node, otherwise, condition, value string) error {
	return p.awaitTrue(ctx, primary, otherwise, "SELECT count(*) > 0 FROM pg_stat_replication WHERE "+condition, value)
}

func (p postgresServer) catchUp(ctx context.Context, primary, _ *node) error {
	row, err := p.ask(ctx, primary, "SELECT pg_current_wal_flush_lsn()::text AS written")
	if err != nil {
		return err
	}
	return p.awaitStandby(ctx, primary, replicaLags, "flush_lsn >= ?::pg_lsn", row["written"])
}

func (p postgresServer) setSynchronous(ctx context.Context, primary *node, on bool) error {
	standbys, state := "''", "async"
	if on {
		standbys, state = "'*'", "sync"
	}
	err := p.run(ctx, primary, "ALTER SYSTEM SET synchronous_standby_names = "+standbys, "SELECT pg_reload_conf()")
	if err != nil {
		return err
	}
	if err := p.awaitStandby(ctx, primary, "the replica did not become "+state, "sync_state = ?", state); err != nil {
		return err
	}
	// Sessions learn of the setting from the checkpointer, which reads it before it takes a request.
	return p.run(ctx, primary, "CHECKPOINT")
}

// promote has the standby replay all that it has received first, as pg_promote always does.
func (p postgresServer) promote(ctx context.Context, replica *node, link *proxy.Proxy) error {
	link.Close()
	if err := p.run(ctx, replica, "SELECT pg_promote(wait => false)"); err != nil {
		return err
	}
	return p.awaitTrue(ctx, replica, "it is still in recovery", "SELECT NOT pg_is_in_recovery()")
}
