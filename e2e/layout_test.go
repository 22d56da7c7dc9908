package e2e

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestImportsBetweenTheFoldersOfInternalRunOneWay(t *testing.T) {
	t.Parallel()
	// Each may import only those after it.
	order := strings.Fields("testutil run fault worker servers render analysis audit conn sys")
	rank := func(path string) int {
		_, inside, _ := strings.Cut(path, "/lockbench/internal/")
		folder, _, _ := strings.Cut(inside, "/")
		return slices.Index(order, folder)
	}
	listed, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "../internal/...").Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(listed)) {
		paths := strings.Fields(line)
		if rank(paths[0]) < 0 {
			t.Errorf("%s has no place in the order", paths[0])
		}
		for _, imported := range paths[1:] {
			if r := rank(imported); r >= 0 && r < rank(paths[0]) {
				t.Errorf("%s imports %s", paths[0], imported)
			}
		}
	}
}
