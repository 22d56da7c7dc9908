package servers

import (
	"context"
	"crypto/rand"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/lockbench/lockbench/internal/conn/sqlconn"
	"github.com/lockbench/lockbench/internal/sys/process"
	"github.com/lockbench/lockbench/results"
)

// An sqlNode is a private SQL server. It has a password because whoever logs in
// to one can read and write files as its user, and because a login then proves
// that the port is still its own.
type sqlNode struct {
	dialect  sqlconn.Dialect
	dir      string
	port     int
	password string

	// The kind's install sets these.
	address string
	command func() *exec.Cmd
	// shutDown ends the server for good, and whatever it has outside its process group.
	shutDown func(*process.Process)
	// lingering recognises a start that failed only because the killed server's
	// children were not gone yet.
	lingering func(error) bool

	server   atomic.Pointer[process.Process]
	cleanups []func()
}

func (k sqlKind) start(ctx context.Context) (service *Service, _ *sqlNode, err error) {
	node := &sqlNode{
		dialect:   k.dialect,
		password:  rand.Text(),
		shutDown:  (*process.Process).Kill,
		lingering: func(error) bool { return false },
	}
	if node.port, err = freePort(); err != nil {
		return nil, nil, err
	}
	dir, removeDir, err := process.TempDir()
	if err != nil {
		return nil, nil, err
	}
	node.cleanups = append(node.cleanups, removeDir)
	defer func() {
		if err != nil {
			node.stop()
		}
	}()
	if node.dir, err = filepath.Abs(dir); err != nil {
		return nil, nil, err
	}
	if err := k.install(ctx, node); err != nil {
		return nil, nil, err
	}
	if err := node.launch(ctx); err != nil {
		return nil, nil, err
	}
	if service, err = k.connect(ctx, node.address, nil); err != nil {
		return nil, nil, err
	}
	node.own(service)
	return service, node, nil
}

func (n *sqlNode) own(service *Service) {
	disconnect := service.Close
	service.Close = func() {
		disconnect()
		n.stop()
	}
	service.Info.Origin = results.OriginPrivate
	if isInMemory(n.dir) {
		service.Info.Durable = new(false)
		service.Info.Durability += ", but its files are in memory (set TMPDIR to a folder on a disk)"
	}
	if _, err := familyCPU(n.server.Load().PID()); err == nil {
		service.CPU = func(context.Context) (time.Duration, error) { return familyCPU(n.server.Load().PID()) }
	}
}

func (k sqlKind) fragile(ctx context.Context, _ Options, breakage Breakage) (*Service, error) {
	if breakage != Restart {
		return nil, NotAtHand("lockbench starts one " + k.name + " server, with no replica to promote; replicas get no locks, so restart shows what a failover does")
	}
	service, node, err := k.start(ctx)
	if err != nil {
		return nil, err
	}
	service.Break = func(ctx context.Context) (string, error) {
		node.server.Load().Kill()
		var failure error
		_ = await(ctx, func(ctx context.Context) error {
			if failure = node.launch(ctx); failure != nil && node.lingering(failure) {
				return failure
			}
			return nil
		})
		if failure != nil {
			return "", failure
		}
		return "the server was killed, and restarted with its data", await(ctx, service.Ping)
	}
	return service, nil
}

func (n *sqlNode) path(name string) string { return filepath.Join(n.dir, name) }

func (n *sqlNode) launch(ctx context.Context) error {
	server, err := launch(ctx, n.command(), func(ctx context.Context, _ int) error {
		pool, err := n.dialect.Open(ctx, sqlconn.Config{Address: n.address})
		if err != nil {
			return err
		}
		return pool.Close()
	})
	if err == nil {
		n.server.Store(server)
	}
	return err
}

func (n *sqlNode) stop() {
	if server := n.server.Load(); server != nil {
		n.shutDown(server)
	}
	for _, cleanup := range slices.Backward(n.cleanups) {
		cleanup()
	}
}

// runInstaller runs the program that makes a server's data folder.
func runInstaller(ctx context.Context, cmd *exec.Cmd) error {
	var output process.Tail
	cmd.Stdout, cmd.Stderr = &output, &output
	installer, err := process.Start(cmd)
	if err != nil {
		return err
	}
	defer installer.Kill()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(startTimeout):
		return fmt.Errorf("%s did not finish in %s; its last output: %s", filepath.Base(cmd.Path), startTimeout, &output)
	case <-installer.Done():
	}
	if err := installer.Err(); err != nil {
		return fmt.Errorf("%s failed (%w); its last output: %s", filepath.Base(cmd.Path), err, &output)
	}
	return nil
}
