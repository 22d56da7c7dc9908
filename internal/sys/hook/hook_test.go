//go:build unix

package hook

import (
	"strings"
	"testing"
)

func TestOutputBeyondTheLimitEndsTheCommand(t *testing.T) {
	for _, command := range [][]string{{"yes"}, {"sh", "-c", "head -c 2049 /dev/zero; sleep 600"},
		{"head", "-c", "2049", "/dev/zero"}} {
		_, err := Run(t.Context(), command, 2048)
		if err == nil ||
			!strings.Contains(err.Error(), "printed more than 2 KiB") {
			t.Errorf("%s: %v", command, err)
		}
	}
	for most, want := range map[int]int{2048: 2048, 0: 0} {
		output, err := Run(t.Context(), []string{"head", "-c", "2048", "/dev/zero"}, most)
		if err != nil ||
			len(output) != want {
			t.Errorf("with a limit of %d: %d bytes, %v", most, len(output), err)
		}
	}
}
