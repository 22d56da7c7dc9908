package cli

import (
	"fmt"
	"strings"
	"testing"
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
	p := readPlan(t, `
defaults: {variant: [Old way, new], service: 'shop {variant} {port} {redis}', url: 'localhost:{port}', sold: ok}
experiments:
  - {name: races, command: check, before: reset, expect: {Old way: broken}}
  - {name: rush, stock: 5, repeat: 3, expect: {new: safe}}`)
	for _, e := range p.experiments {
		if fmt.Sprint(e.saved.Strategies) != "[Old way new]" || len(e.Expect) != 1 {
			t.Errorf("%s: %q, %+v", e.Name, e.saved.Strategies, e.Expect)
		}
	}
}
