//go:build long

package e2e

import (
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
)

// buildMutant builds a copy of lockbench with some of its source spoiled. It leaves a core to the other tests.
func buildMutant(t *testing.T, mutations ...mutation) string {
	dir := t.TempDir()
	replace := map[string]string{}
	for _, m := range mutations {
		path, _ := filepath.Abs(filepath.Join("..", m.file))
		source, err := os.ReadFile(cmp.Or(replace[path], path))
		if err != nil || !strings.Contains(string(source), m.sound) {
			t.Fatalf("%s has no %q: %v", m.file, m.sound, err)
		}
		replace[path] = filepath.Join(dir, filepath.Base(path))
		write(t, replace[path], []byte(strings.Replace(string(source), m.sound, m.flawed, 1)))
	}
	overlay, _ := json.Marshal(map[string]any{"Replace": replace})
	write(t, filepath.Join(dir, "overlay.json"), overlay)

	binary := filepath.Join(dir, "mutant.exe")
	arguments := []string{"build", "-p=1", "-buildvcs=false", "-ldflags=-s -w", "-overlay",
		filepath.Join(dir, "overlay.json"), "-o", binary}
	info, _ := debug.ReadBuildInfo()
	if slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		arguments = append(arguments, "-race") // the libraries are in the cache that way
	}
	if output, err := exec.Command("go", append(arguments, "../cmd/lockbench")...).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return binary
}
