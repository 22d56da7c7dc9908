package cli

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/lockbench/lockbench/results"
)

// readSale reads a command line against a service, in which DIR is a folder with 150 buyers and a flow.
func readSale(t *testing.T, line string) (results.Settings, error) {
	dir, rows := t.TempDir(), []string{"id"}
	for id := range 150 {
		rows = append(rows, strconv.Itoa(id+1))
	}
	for name, text := range map[string]string{"buyers.csv": strings.Join(rows, "\n"),
		"flow.yaml": "steps:\n  - sold: ok\n    url: /{carte}"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	known, _ := newCatalog(nil)
	cmd := new(cobra.Command)
	f := defineFlags(cmd, known, results.CommandRun)
	guardFlags(cmd)
	if err := f.set.Parse(strings.Fields("--url shop.test " + strings.ReplaceAll(line, "DIR", dir))); err != nil {
		t.Fatal(err)
	}
	err := f.read()
	t.Cleanup(f.Shop.Close)
	return f.saved, err
}

func TestByDefaultThePeopleWhoClickOutnumberAServicesUnits(t *testing.T) {
	for line, want := range map[string]int{
		"--stock 100":                                    200,
		"--stock 100 --clicks 2":                         400,
		"--stock 100 --clicks 2 --clients 200":           200,
		"--stock 100 --clicks 2 --buyers DIR/buyers.csv": 300,
		"--stock 99 --clicks 2":                          200,
		"--stock 1000 --clicks 2":                        200,
		"--clicks 2":                                     200,
	} {
		if r, err := readSale(t, "--sold ok "+line); err != nil || r.Clients[0] != want {
			t.Errorf("%s: %v clients, %v; want %d", line, r.Clients, err, want)
		}
	}
}

func TestAMisspeltCaptureHasItsLineAlsoWithBuyers(t *testing.T) {
	_, err := readSale(t, "--flow DIR/flow.yaml --buyers DIR/buyers.csv")
	if err == nil || !strings.Contains(err.Error(), "flow.yaml: line 3: url has {carte}") {
		t.Error(err)
	}
}
