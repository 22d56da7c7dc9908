package servers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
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

	// shutDown, if set, is the signal that ends a server together with what it has outside its process group.
	shutDown os.Signal
	// lingering, if set, is what a server prints when it cannot start only because
	// the children of its killed predecessor are not gone yet.
	lingering string
}

// A node is one private server: a folder, ports, and a process while it is up.
// Killing it leaves the folder as it was at that moment.
type node struct {
	recipe
	process.Supervisor
	port, peerPort, electionPort string
	dir                          string
	// peers are all the nodes of its deployment, itself among them.
	peers    *[]*node
	cleanups cleanups
}

type cleanups []func()

func (c *cleanups) add(more ...func()) { *c = append(*c, more...) }

// run takes the latest first, and each only once.
func (c *cleanups) run() {
	for _, cleanup := range slices.Backward(*c) {
		cleanup()
	}
	*c = nil
}

// newNode returns a node that is installed but not started.
func newNode(ctx context.Context, r recipe) (_ *node, err error) {
	n := &node{recipe: r}
	for _, port := range []*string{&n.port, &n.peerPort, &n.electionPort} {
		*port, err = process.FreePort()
		if err != nil {
			return nil, err
		}
	}
	n.Address = loopback(n.port)
	n.Serves = func(ctx context.Context) error {
		_, err := n.serves(ctx, n)
		return err
	}
	dir, removeDir, err := process.TempDir()
	if err != nil {
		return nil, err
	}
	n.cleanups.add(removeDir)
	n.dir, err = filepath.Abs(dir)
	if err == nil && r.install != nil {
		err = n.blameRoom(r.install(ctx, n))
	}
	if err != nil {
		n.remove()
		return nil, err
	}
	return n, nil
}

// startNode starts a node outside a deployment. One that it returns beside an error is still to be removed.
func startNode(ctx context.Context, r recipe) (*node, error) {
	n, err := newNode(ctx, r)
	if err != nil {
		return nil, err
	}
	return n, n.start(ctx)
}

func loopback(port string) string { return "127.0.0.1:" + port }

func (n *node) name() string            { return filepath.Base(n.dir) }
func (n *node) path(name string) string { return filepath.Join(n.dir, name) }
func (n *node) isDown() bool            { return n.Running() == nil }

func (n *node) write(name, text string) error { return os.WriteFile(n.path(name), []byte(text), 0o600) }

// start returns once the node serves, or as soon as it has exited.
func (n *node) start(ctx context.Context) (err error) {
	_ = awaitThat(ctx, "", func(context.Context) (bool, error) {
		err = n.launch(ctx)
		return err == nil || n.lingering == "" || !strings.Contains(err.Error(), n.lingering), nil
	})
	return n.blameRoom(err)
}

func (n *node) launch(ctx context.Context) error {
	cmd, err := n.command(n)
	if err != nil {
		return err
	}
	err = n.Start(ctx, cmd, startTimeout)
	if err == nil || errors.Is(ctx.Err(), context.Canceled) {
		return err
	}
	return fmt.Errorf("%s %w", filepath.Base(cmd.Path), err)
}

// remove may be called on nil.
func (n *node) remove() {
	if n == nil {
		return
	}
	if n.shutDown != nil {
		n.Stop(n.shutDown, 10*time.Second)
	}
	n.Kill()
	n.cleanups.run()
}

// blameRoom names a full folder as the cause of a failure, which servers tell
// badly. Some remove what they wrote before they exit.
func (n *node) blameRoom(err error) error {
	if err == nil {
		return nil
	}
	if noRoom.MatchString(err.Error()) {
		err = fmt.Errorf("the temporary folder %s is too small (%w); set TMPDIR to a folder that has room",
			os.TempDir(), err)
	}
	return cmp.Or(process.CheckRoom(n.dir), err)
}

var noRoom = regexp.MustCompile("No space left|Disk full")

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
		err = fmt.Errorf("it did not finish in %s", startTimeout)
	case <-installer.Done():
		err = installer.Err()
	}
	if err != nil {
		return output.Quote(fmt.Errorf("%s failed (%w)", filepath.Base(cmd.Path), err))
	}
	return nil
}

// awaitThat polls until something holds, and fails with otherwise while it does not.
func awaitThat(ctx context.Context, otherwise string, holds func(context.Context) (bool, error)) error {
	return process.Await(ctx, startTimeout, func(ctx context.Context) error {
		held, err := holds(ctx)
		if err == nil && !held {
			return errors.New(otherwise)
		}
		return err
	})
}

// findProgram returns the first that exists, or "". Each is a name on PATH, a path, or a pattern of paths whose
// last match counts, since distributions keep servers out of users' PATH.
func findProgram(candidates ...string) string {
	for _, candidate := range candidates {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
		matches, _ := filepath.Glob(candidate)
		if matches != nil && filepath.IsAbs(candidate) {
			return matches[len(matches)-1]
		}
	}
	return ""
}
