package servers

import (
	"context"
	"crypto/rand"
	"os/exec"
	"strconv"
	"time"

	"github.com/lockbench/lockbench/internal/conn/sqlconn"
)

// start gives the server a password because whoever logs in to one can read and
// write files as its user, and because a login then proves that the port is
// still its own.
func (k sqlKind) start(ctx context.Context, options Options, breakages []Breakage) (*Service, error) {
	password := rand.Text()
	r, err := k.recipe(ctx, password)
	if err != nil {
		return nil, err
	}
	if command := r.command; options.SQLConnections > 0 {
		r.command = func(n *node) (*exec.Cmd, error) {
			cmd, err := command(n)
			if err == nil { // both products spell it so
				cmd.Args = append(cmd.Args, "--max-connections="+strconv.Itoa(options.SQLConnections))
			}
			return cmd, err
		}
	}
	r.serves = func(ctx context.Context, n *node) (bool, error) {
		pool, err := k.dialect.Open(ctx, sqlconn.Config{Address: k.address(n, password)})
		if err != nil {
			return false, err
		}
		return true, pool.Close()
	}
	r.connect = func(ctx context.Context, nodes []*node) (*Service, error) {
		return k.connectOwn(ctx, nodes[0], password)
	}
	d, err := deploy(ctx, r, 1)
	if err != nil {
		return nil, err
	}
	return d.service(breakages, d.undergo), nil
}

func (k sqlKind) connectOwn(ctx context.Context, n *node, password string) (*Service, error) {
	service, err := k.connect(ctx, k.address(n, password), nil)
	if err != nil {
		return nil, err
	}
	if isInMemory(n.dir) {
		service.Info.Durable = new(false)
		service.Info.Durability += ", but its files are in memory (set TMPDIR to a folder on a disk)"
	}
	pid := n.process.PID()
	if _, err := familyCPU(pid); err == nil {
		service.CPU = func(context.Context) (time.Duration, error) { return familyCPU(pid) }
	}
	return service, nil
}
