//go:build unix

package cli

import (
	"errors"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/lockbench/lockbench/internal/testutil/runtest"
	"github.com/lockbench/lockbench/results"
)

func saveTo(path string) error {
	file, err := newOutFile(path)
	if err != nil {
		return err
	}
	return save([]outFile{file}, runtest.Run(runtest.Result("lua", runtest.Trials(400)...)))
}

func TestOutWritesThroughLinksAndKeepsModes(t *testing.T) {
	t.Chdir(t.TempDir())
	err := errors.Join(
		os.Mkdir("links", 0o755),
		os.WriteFile("old", nil, 0o600),
		os.Symlink("../old", "links/old.json"),
		os.Symlink("../new", "links/new.json"),
		os.Symlink("loop.json", "loop.json"),
	)
	if err = errors.Join(err, saveTo("links/old.json"), saveTo("links/new.json")); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"old", "new"} {
		_, notLink := os.Readlink("links/" + name + ".json")
		if _, err := lockbench(t, "report", name); err != nil || notLink != nil {
			t.Errorf("%s: %v, %v", name, err, notLink)
		}
	}
	if info, _ := os.Stat("old"); info.Mode() != 0o600 {
		t.Errorf("the mode is now %v", info.Mode())
	}
	if err := saveTo("loop.json"); err == nil {
		t.Error("a loop of links was replaced")
	}
}

func TestOutWritesAPipeOnceAndDoesNotWaitForAReader(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := syscall.Mkfifo("pipe.json", 0o600); err != nil {
		t.Fatal(err)
	}
	if err := saveTo("pipe.json"); err == nil || !strings.Contains(err.Error(), "nothing reads") {
		t.Errorf("with no reader: %v", err)
	}
	reader, err := os.OpenFile("pipe.json", os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err = errors.Join(err, saveTo("pipe.json")); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = reader.Close() }()
	if _, err := results.Read(reader); err != nil {
		t.Error(err)
	}
}
