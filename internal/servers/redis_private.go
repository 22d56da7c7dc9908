package servers

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"

	"github.com/lockbench/lockbench/internal/conn/redisconn"
	"github.com/lockbench/lockbench/internal/sys/process"
	"github.com/lockbench/lockbench/results"
)

func findRedis() (string, bool) { return findProgram([]string{"redis-server", "valkey-server"}) }

// A redisNode is a private redis-server that keeps nothing on disk.
type redisNode struct {
	program   string
	arguments []string
	port      int
	dir       string
	removeDir func()
	process   *process.Process
}

func startRedisNode(ctx context.Context, program string, arguments ...string) (*redisNode, error) {
	port, err := freePort()
	if err != nil {
		return nil, err
	}
	dir, removeDir, err := process.TempDir()
	if err != nil {
		return nil, err
	}
	node := &redisNode{program: program, arguments: arguments, port: port, dir: dir, removeDir: removeDir}
	if err := node.start(ctx); err != nil {
		removeDir()
		return nil, err
	}
	return node, nil
}

func (n *redisNode) url() string { return "redis://" + loopback(n.port) }

func (n *redisNode) start(ctx context.Context) error {
	// Sentinel insists on a file that it can rewrite.
	config := filepath.Join(n.dir, "redis.conf")
	if err := os.WriteFile(config, nil, 0o600); err != nil {
		return err
	}
	cmd := exec.Command(n.program, config, "--bind", "127.0.0.1", "--port", strconv.Itoa(n.port), "--dir", n.dir,
		"--save", "", "--appendonly", "no", "--maxclients", "100000", "--tcp-backlog", "4096")
	cmd.Args = append(cmd.Args, n.arguments...)
	server, err := launch(ctx, cmd, n.ready)
	if err == nil {
		n.process = server
	}
	return err
}

func (n *redisNode) ready(ctx context.Context, _ int) error {
	client, err := redisconn.Open(ctx, redisconn.Config{Address: n.url()})
	if err != nil {
		return err
	}
	defer func() { _ = client.Close() }()
	info, err := redisInfo(ctx, client, "server")
	if err == nil && filepath.Base(filepath.Dir(info["config_file"])) != filepath.Base(n.dir) {
		return errors.New("another server took its port")
	}
	return err
}

func (n *redisNode) stop() {
	n.process.Kill()
	n.removeDir()
}

// service hands the node over: closing the service, or an error, stops it.
func (n *redisNode) service(ctx context.Context) (*Service, error) {
	return ownRedis(ctx, n.url(), results.OriginPrivate, n.stop)
}

func ownRedis(ctx context.Context, address, origin string, stop func()) (*Service, error) {
	service, err := connectRedis(ctx, address, nil)
	if err != nil {
		stop()
		return nil, err
	}
	disconnect := service.Close
	service.Info.Origin = origin
	service.Close = func() {
		disconnect()
		stop()
	}
	return service, nil
}
