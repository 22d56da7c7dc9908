//go:build release

package cli

import (
	"go/importer"
	"go/token"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/exp/apidiff"

	"github.com/lockbench/lockbench/internal/testutil/servertest"
)

const (
	release = "a4faba5"
	module  = "github.com/lockbench/lockbench"
)

func TestTheReleasedGoNamesKeepTheirMeaning(t *testing.T) {
	archive, released := filepath.Join(t.TempDir(), "release.tar"), t.TempDir()
	if exec.Command("git", "-C", "..", "archive", "--output", archive, release).Run() != nil {
		servertest.Missing(t, "the git history back to the release, "+release)
	}
	if output, err := exec.Command("tar", "-xf", archive, "-C", released).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	before := publicPackages(t, released)
	if len(before.Packages) < 10 {
		t.Fatalf("found only %v in the release", before.Packages)
	}
	for _, change := range apidiff.ModuleChanges(before, publicPackages(t, "..")).Changes {
		if name := changedName(change.Message); !change.Compatible && !changelogNames(t, name) {
			t.Errorf("%s; if users gain by that, name `%s` in CHANGELOG.md, with what to use in its place",
				change.Message, name)
		}
	}
}

// changedName turns apidiff's "./workload/httpshop.(*Shop).Sell: removed" into "httpshop.Shop.Sell".
func changedName(message string) string {
	name, _, _ := strings.Cut(message, ": ")
	name, _, _ = strings.Cut(name, ",")
	return strings.NewReplacer("(", "", ")", "", "*", "").Replace(path.Base(name))
}

// publicPackages has the compiler's own view of what another module can import.
func publicPackages(t *testing.T, root string) *apidiff.Module {
	list := exec.Command("go", "list", "-export", "-deps", "-f", "{{.ImportPath}} {{.Export}}", "./cli/...",
		"./lockcheck/...", "./results/...", "./strategies/...", "./workload/...")
	list.Dir, list.Stderr = root, os.Stderr
	listed, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	compiled := map[string]string{}
	for line := range strings.Lines(string(listed)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		compiled[path] = file
	}
	reader := importer.ForCompiler(token.NewFileSet(), "gc",
		func(path string) (io.ReadCloser, error) { return os.Open(compiled[path]) })
	m := &apidiff.Module{Path: module}
	for path, file := range compiled {
		// A folder that has only tests has no file.
		if file != "" && strings.HasPrefix(path, module+"/") && !strings.Contains(path+"/", "/internal/") {
			pkg, err := reader.Import(path)
			if err != nil {
				t.Fatal(err)
			}
			m.Packages = append(m.Packages, pkg)
		}
	}
	return m
}
