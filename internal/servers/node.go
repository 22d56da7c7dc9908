package servers

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/lockbench/lockbench/internal/sys/process"
)

// startTimeout allows for a JVM or a database on a busy machine.
const startTimeout = 90 * time.Second

var errPortTaken = errors.New("another server took its port")

// A recipe is how one product is run.
type recipe struct {
	// install, if set, makes a node's files before its first start.
	install func(ctx context.Context, n *node) error
	// command runs a node, which keeps the data that it finds in its folder.
	command func(n *node) (*exec.Cmd, error)
	// serves fails unless the node, and no stranger on its port, serves clients.
	// A node leads unless it follows another.
	serves func(ctx context.Context, n *node) (leads bool, err error)
	// connect describes the service that the nodes give.
	connect func(ctx context.Context, nodes []*node) (*Service, error)

	// shutDown, if set, ends a server for good, with what it has outside its process group.
	shutDown func(*process.Process)
	// lingering, if set, is what a server prints when it cannot start only because
	// the children of its killed predecessor are not gone yet.
	lingering string
}

// A node is one private server: a folder, ports, and a process while it is up.
type node struct {
	recipe
	port, peerPort, electionPort int
	dir                          string
	// peers are all the nodes of its deployment, itself among them.
	peers []*node

	process  *process.Process
	cleanups []func()
}

// newNode returns a node that is installed but not started.
func newNode(ctx context.Context, r recipe) (_ *node, err error) {
	n := &node{recipe: r}
	for _, port := range []*int{&n.port, &n.peerPort, &n.electionPort} {
		if *port, err = freePort(); err != nil {
			return nil, err
		}
	}
	dir, removeDir, err := process.TempDir()
	if err != nil {
		return nil, err
	}
	n.cleanups = append(n.cleanups, removeDir)
	if n.dir, err = filepath.Abs(dir); err == nil && r.install != nil {
		err = n.blameRoom(r.install(ctx, n))
	}
	if err != nil {
		n.remove()
		return nil, err
	}
	return n, nil
}

func (n *node) host() string            { return loopback(n.port) }
func (n *node) path(name string) string { return filepath.Join(n.dir, name) }

func hostsOf(nodes []*node) (hosts []string) {
	for _, n := range nodes {
		hosts = append(hosts, n.host())
	}
	return hosts
}

// start returns once the node serves, or as soon as it has exited.
func (n *node) start(ctx context.Context) (err error) {
	_ = await(ctx, func(ctx context.Context) error {
		if err = n.launch(ctx); err != nil && n.lingering != "" && strings.Contains(err.Error(), n.lingering) {
			return err
		}
		return nil
	})
	return n.blameRoom(err)
}

func (n *node) launch(ctx context.Context) error {
	cmd, err := n.command(n)
	if err != nil {
		return err
	}
	var output process.Tail
	cmd.Stdout, cmd.Stderr = &output, &output
	server, err := process.StartServer(cmd)
	if err != nil {
		return err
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
	err = await(alive, func(ctx context.Context) error {
		_, err := n.serves(ctx, n)
		return err
	})
	if err == nil {
		n.process = server
		return nil
	}
	select {
	case <-server.Done():
		err = errors.New("it exited")
	default:
		err = fmt.Errorf("it was running, but lockbench could not use it: %w", err)
	}
	server.Kill()
	if errors.Is(ctx.Err(), context.Canceled) {
		return ctx.Err()
	}
	return fmt.Errorf("%s did not start (%w); its last output: %s", filepath.Base(cmd.Path), err, &output)
}

// pause stops the node where it is, if the platform can.
func (n *node) pause() {
	if n.process != nil {
		_ = n.process.Pause()
	}
}

// kill leaves the node's folder as it was at that moment.
func (n *node) kill() {
	if n.process != nil {
		n.process.Kill()
		n.process = nil
	}
}

func (n *node) remove() {
	if n.process != nil && n.shutDown != nil {
		n.shutDown(n.process)
	}
	n.kill()
	for _, cleanup := range slices.Backward(n.cleanups) {
		cleanup()
	}
	n.cleanups = nil
}

// blameRoom names a full folder as the cause of a failure, which servers tell
// badly. Some remove what they wrote before they exit.
func (n *node) blameRoom(err error) error {
	if err == nil {
		return nil
	}
	if full := process.CheckRoom(n.dir); full != nil {
		return full
	}
	if text := err.Error(); strings.Contains(text, "No space left") || strings.Contains(text, "Disk full") {
		return fmt.Errorf("the temporary folder %s is too small (%w); set TMPDIR to a folder that has room", os.TempDir(), err)
	}
	return err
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

// await polls until check succeeds. Otherwise it returns the last error that was the
// check's own, since the final check is usually cut short by the timeout.
func await(ctx context.Context, check func(ctx context.Context) error) (last error) {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	deadline, _ := ctx.Deadline()
	for pause := 2 * time.Millisecond; ; pause = min(pause*5/4, 100*time.Millisecond) {
		err := check(ctx)
		if err == nil {
			return nil
		}
		// A socket can see the deadline pass before the context does.
		if last == nil || ctx.Err() == nil && time.Now().Before(deadline) {
			last = err
		}
		select {
		case <-ctx.Done():
			return last
		case <-time.After(pause):
		}
	}
}
