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

func TestTheManualsCheckOfTheSpringShopRunsAsItIsPrinted(t *testing.T) {
	t.Parallel()
	expectShownCheck(t, "spring-shop")
}

func TestTheReadmesCheckOfTheTicketShopRunsAsItIsPrinted(t *testing.T) {
	t.Parallel()
	expectShownCheck(t, "shop.py")
}

// expectShownCheck runs the first block of shell that checks a shop, and expects the broken promise that follows it.
func expectShownCheck(t *testing.T, shop string) {
	shownCheck := regexp.MustCompile("(?s)```sh\n([^`]*lockbench check[^`]*" + shop + "[^`]*)```.*?(\\w\\S* is BROKEN)")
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
		t.Fatal("the manual shows no check of " + shop)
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
