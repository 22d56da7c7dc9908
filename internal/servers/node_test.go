package servers

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestAServerThatExitsWhileStartingIsNotWaitedFor(t *testing.T) {
	t.Parallel()
	n, err := newNode(t.Context(), recipe{
		command: func(*node) (*exec.Cmd, error) {
			return exec.Command(os.Args[0], "-test.list=^TestAServerThatExits"), nil
		},
		serves: func(context.Context, *node) (bool, error) { return false, errors.New("no answer") },
	})
	if err != nil {
		t.Fatal(err)
	}
	defer n.remove()
	expectAdvice(t, n.start(t.Context()), "did not start (it exited); its last output: "+t.Name())
}

func TestAMissingTemporaryFolderIsNamed(t *testing.T) {
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "absent"))
	_, err := newNode(t.Context(), recipe{})
	expectAdvice(t, err, "set TMPDIR")
}
