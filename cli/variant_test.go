package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestVariantsAreTheRowsOfARun(t *testing.T) {
	for line, want := range map[string]string{
		"--body {variant} --variant old,lua --variant new":                   "[old lua new]",
		"--body {variant} --variant a --strategy lua --stock 5":              "[lua a]",
		"--body {variant} --variant a,b --strategy b":                        "[b]",
		"--body {variant} --variant a,b --buyers DIR/buyers.csv --clients 9": "[a b]",
		"--before reset,{variant}":                                           "nothing fills in {variant}",
		"--body {variant}":                                                   "nothing fills in {variant}",
		"--before ${variant} --variant a":                                    "fills no placeholder",
		"--body {variant} --variant a,A":                                     `"A" is taken`,
		"--body {variant} --variant {buyer}":                                 "cannot name a design",
		"--body {variant} --variant a,b --stock 5":                           "give --before",
	} {
		j, err := readSale(t, "--sold ok "+line)
		if got := fmt.Sprint(j.Strategies, err); !strings.Contains(got, want) {
			t.Errorf("%s: %s", line, got)
		}
	}
}

func TestAPlanExpectsAVerdictOfEachVariant(t *testing.T) {
	path := filepath.Join(t.TempDir(), "plan.yaml")
	err := os.WriteFile(path, []byte(`
defaults: {variant: [Old way, new], service: 'shop {variant} {port} {redis}', url: 'localhost:{port}', sold: ok}
experiments:
  - {name: races, command: check, before: reset, expect: {Old way: broken}}
  - {name: rush, stock: 5, repeat: 3, expect: {new: safe}}`), 0o600)
	known, _ := newCatalog(nil)
	p, err2 := newPlanReader(new(cobra.Command), known).read(path, nil)
	if err != nil || err2 != nil {
		t.Fatal(err, err2)
	}
	for _, e := range p.experiments {
		if fmt.Sprint(e.Strategies) != "[Old way new]" || len(e.expect) != 1 {
			t.Errorf("%s: %q, %+v", e.name, e.Strategies, e.expect)
		}
	}
}
