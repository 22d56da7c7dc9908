package diff

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/lockbench/lockbench/internal/analysis/figure"
	"github.com/lockbench/lockbench/internal/analysis/figure/described"
)

// Limits are the regressions that a gate tolerates. Any gate, even one with no
// bounds, refuses a verdict that got worse.
type Limits struct{ bounds []bound }

type bound struct {
	figure.Figure
	percent float64
}

const example = "p99=20%,sales_per_sec=10%"

// capacityFigure is a search's answer, which belongs to a result and not to a trial.
var capacityFigure = figure.Figure{
	Figure: described.Figure{Name: "capacity", Unit: described.Ratio, HigherIsBetter: true},
}

var percentage = regexp.MustCompile(`^([0-9]{1,9}(?:\.[0-9]+)?)\s*%$`)

// ParseLimits reads --max-regress: bounds such as "p99=20%", or "verdict" for none.
func ParseLimits(expr string) (*Limits, error) {
	terms := figure.Terms(expr)
	if len(terms) == 0 {
		return nil, errors.New(
			"no bound is given; write some, such as " + example + ", or verdict to gate on verdicts alone")
	}
	limits := &Limits{}
	for _, term := range terms {
		if strings.EqualFold(term.Text, "verdict") {
			continue
		}
		b, err := parseBound(term)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(limits.bounds, func(other bound) bool { return other.Name == b.Name }) {
			return nil, term.Errorf("%s has two bounds; keep one", b.Name)
		}
		limits.bounds = append(limits.bounds, b)
	}
	return limits, nil
}

func parseBound(term figure.Span) (bound, error) {
	equals := strings.IndexByte(term.Text, '=')
	if equals < 0 || strings.ContainsAny(term.Text, "<>") {
		return bound{}, term.Errorf("%q is not FIGURE=PERCENT, as in %s", term.Text, example)
	}
	name, value := term.Cut(equals, equals+1)
	f := capacityFigure
	if !strings.EqualFold(name.Text, f.Name) {
		var err error
		f, err = figure.Lookup(name.Text)
		if err != nil {
			return bound{}, name.Errorf("%w", err)
		}
	}
	match := percentage.FindStringSubmatch(value.Text)
	if match == nil {
		return bound{}, value.Errorf("%q is not a percentage; write how much worse %s may get, such as 20%%",
			value.Text, f.Name)
	}
	percent, _ := strconv.ParseFloat(match[1], 64) // the pattern admits only numbers
	return bound{f, percent}, nil
}
