package servers

import (
	"context"
	"crypto/rand"
	"os/exec"
	"slices"
	"strconv"
	"time"

	"github.com/lockbench/lockbench/internal/conn/sqlconn"
)

// An installedSQL is the programs of one SQL server.
type installedSQL interface {
	// recipe leaves serves and connect unset. With replicated, its nodes can have and be replicas.
	recipe(password string, replicated bool) recipe
	replication(sqlLogin) sqlReplication
}

// start gives the server a password because whoever logs in to one can read and
// write files as its user, and because a login then proves that the port is
// still its own.
func (k sqlKind) start(ctx context.Context, options Options, breakages []Breakage) (*Service, error) {
	installed, err := k.find(ctx)
	if err != nil {
		return nil, err
	}
	login, failsOver := sqlLogin{k, rand.Text()}, slices.Contains(breakages, Failover)
	r := installed.recipe(login.password, failsOver)
	if command := r.command; options.SQLConnections > 0 {
		r.command = func(n *node) (*exec.Cmd, error) {
			cmd, err := command(n)
			if err == nil { // both products spell it so
				cmd.Args = append(cmd.Args, "--max-connections="+strconv.Itoa(options.SQLConnections))
			}
			return cmd, err
		}
	}
	// This login also fills MySQL's cache of passwords. Without that and without TLS, many drivers cannot log in.
	r.serves = func(ctx context.Context, n *node) (bool, error) {
		return true, login.with(ctx, n, func(*sqlconn.Session) error { return nil })
	}
	r.connect = func(ctx context.Context, nodes []*node) (*Service, error) {
		return k.connectOwn(ctx, nodes[0], login)
	}
	d, err := deploy(ctx, r, 1)
	if err != nil {
		return nil, err
	}
	if failsOver {
		return replicateSQL(ctx, d, installed.replication(login), login, breakages)
	}
	return d.service(breakages, d.undergo), nil
}

func (k sqlKind) connectOwn(ctx context.Context, n *node, login sqlLogin) (*Service, error) {
	service, err := k.connect(ctx, login.address(n.host()), nil)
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
