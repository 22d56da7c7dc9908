//go:build interop

package examples

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// shownCheck is a block of shell that checks the Spring shop, and the broken promise that the page shows after it.
var shownCheck = regexp.MustCompile("(?s)```sh\n([^`]*lockbench check[^`]*spring-shop[^`]*)```.*?(\\S+ is BROKEN)")

func TestTheManualsCheckOfTheSpringShopRunsAsItIsPrinted(t *testing.T) {
	t.Parallel()
	pages, err := filepath.Glob("../docs/*.md")
	must(t, err)
	var manual strings.Builder
	for _, path := range append([]string{"../README.md"}, pages...) {
		page, err := os.ReadFile(path)
		must(t, err)
		manual.Write(page)
	}
	shown := shownCheck.FindStringSubmatch(manual.String())
	if shown == nil {
		t.Fatal("the manual shows no check of the Spring shop")
	}
	self, err := os.Executable()
	must(t, err)
	programs := t.TempDir()
	must(t, os.Symlink(self, filepath.Join(programs, "lockbench")))

	shell := exec.CommandContext(t.Context(), "sh", "-e", "-c", shown[1])
	shell.Dir = ".."
	shell.Env = append(os.Environ(), beLockbench+"=1", "PATH="+programs+string(os.PathListSeparator)+os.Getenv("PATH"))
	if output, err := shell.CombinedOutput(); err != nil || !strings.Contains(string(output), shown[2]) {
		t.Errorf("the manual says that %s, but the command ended with %v:\n%s", shown[2], err, output)
	}
}
