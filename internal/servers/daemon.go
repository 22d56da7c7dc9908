package servers

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/lockbench/lockbench/internal/sys/process"
)

// startTimeout allows for a JVM or a database on a busy machine.
const startTimeout = 90 * time.Second

// findProgram returns the first of the names on PATH, or else the last match of
// the first pattern that has one: distributions keep servers out of users' PATH.
func findProgram(names []string, patterns ...string) (string, bool) {
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path, true
		}
	}
	for _, pattern := range patterns {
		if matches, _ := filepath.Glob(pattern); len(matches) > 0 {
			return matches[len(matches)-1], true
		}
	}
	return "", false
}

// Ports come from below the kernel's ephemeral range, so that no outgoing
// connection takes one while its server is starting or restarting.
const (
	lowestPort = 10000
	portCount  = 22000
)

var portsHandedOut sync.Map

// freePort returns a loopback port that nothing listens on. Another program can
// still take it first, so a ready check should make sure whom it reached.
func freePort() (int, error) {
	for range 1000 {
		port := lowestPort + rand.N(portCount)
		if at, seen := portsHandedOut.Load(port); seen && time.Since(at.(time.Time)) < 2*startTimeout {
			continue
		}
		if listener, err := net.Listen("tcp", loopback(port)); err == nil {
			portsHandedOut.Store(port, time.Now())
			return port, listener.Close()
		}
	}
	return 0, errors.New("found no free port on 127.0.0.1")
}

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

// launch starts a server and returns once ready succeeds.
func launch(ctx context.Context, cmd *exec.Cmd, ready func(ctx context.Context, pid int) error) (*process.Process, error) {
	var output process.Tail
	cmd.Stdout, cmd.Stderr = &output, &output
	server, err := process.StartServer(cmd)
	if err != nil {
		return nil, err
	}
	alive, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-server.Done():
			cancel()
		case <-alive.Done():
		}
	}()
	if err := await(alive, func(ctx context.Context) error { return ready(ctx, server.PID()) }); err != nil {
		server.Kill()
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return nil, fmt.Errorf("%s did not start (%w); its last output: %s", filepath.Base(cmd.Path), err, &output)
	}
	return server, nil
}

// await polls until check succeeds, and otherwise returns its last error.
func await(ctx context.Context, check func(ctx context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for pause := 2 * time.Millisecond; ; pause = min(pause*5/4, 100*time.Millisecond) {
		err := check(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(pause):
		}
	}
}
