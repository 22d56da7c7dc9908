//go:build unix

package e2e

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	shownCommand = regexp.MustCompile("(?s)```console\n\\$ lockbench([^\n]*)\n(.*?)```")
	verdictRow   = regexp.MustCompile(`(?m)^[a-z][a-z-]*( +(safe|UNSAFE|STUCK|overlap))+`)
)

func verdictsIn(output string) (rows []string) {
	for _, row := range verdictRow.FindAllString(output, -1) {
		rows = append(rows, strings.Join(strings.Fields(row), " "))
	}
	return rows
}

func TestTheTourShowsTheVerdictsThatItsCommandsGive(t *testing.T) {
	needRedis(t)
	tour, err := os.ReadFile("../docs/tour.md")
	if err != nil {
		t.Fatal(err)
	}
	rungs := shownCommand.FindAllStringSubmatch(string(tour), -1)
	if headings := strings.Count(string(tour), "\n## "); len(rungs) != headings || headings == 0 {
		t.Fatalf("%d commands under %d headings", len(rungs), headings)
	}
	for _, rung := range rungs {
		t.Run(strings.TrimSpace(rung[1]), func(t *testing.T) {
			t.Parallel()
			output := prepare(t, rung[1]).exits(0).stdout.String()
			if shown := verdictsIn(rung[2]); len(shown) == 0 || !slices.Equal(verdictsIn(output), shown) {
				t.Errorf("the tour shows %q, and the command printed:\n%s", shown, output)
			}
		})
	}
}
