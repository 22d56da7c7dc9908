//go:build release

package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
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

// A listedPackage is what go list says of a package.
type listedPackage struct {
	ImportPath, Dir string
	GoFiles         []string
	ImportMap       map[string]string
	checked         map[string]*types.Package
}

func (p listedPackage) Import(path string) (*types.Package, error) {
	return p.checked[cmp.Or(p.ImportMap[path], path)], nil
}

// declarations skips the bodies of functions, which makes it many times quicker than the compiler.
func (p listedPackage) declarations(positions *token.FileSet) (*types.Package, error) {
	if p.ImportPath == "unsafe" {
		return types.Unsafe, nil
	}
	var files []*ast.File
	for _, name := range p.GoFiles {
		file, err := parser.ParseFile(positions, filepath.Join(p.Dir, name), nil, parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	config := types.Config{Importer: p, IgnoreFuncBodies: true}
	return config.Check(p.ImportPath, positions, files, nil)
}

// publicPackages has the type checker's view of what another module can import.
func publicPackages(t *testing.T, root string) *apidiff.Module {
	list := exec.Command("go", "list", "-deps", "-json", "./cli/...", "./lockcheck/...", "./results/...",
		"./strategies/...", "./workload/...")
	list.Dir = root
	list.Env = append(os.Environ(), "CGO_ENABLED=0")
	list.Stderr = os.Stderr
	output, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	public := &apidiff.Module{Path: module}
	checked := map[string]*types.Package{}
	positions := token.NewFileSet()
	// A package is listed after those that it imports.
	for decoder := json.NewDecoder(bytes.NewReader(output)); decoder.More(); {
		listed := listedPackage{checked: checked}
		if err := decoder.Decode(&listed); err != nil {
			t.Fatal(err)
		}
		path := listed.ImportPath
		checked[path], err = listed.declarations(positions)
		if err != nil {
			t.Fatal(err)
		}
		onlyTests := len(listed.GoFiles) == 0
		if !onlyTests && strings.HasPrefix(path, module+"/") && !strings.Contains(path+"/", "/internal/") {
			public.Packages = append(public.Packages, checked[path])
		}
	}
	return public
}
