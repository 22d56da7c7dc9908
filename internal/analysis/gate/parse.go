package gate

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lockbench/lockbench/internal/analysis/figure"
	"github.com/lockbench/lockbench/internal/analysis/figure/described"
	"github.com/lockbench/lockbench/results"
)

const example = "safe,unserved=0,p99<50ms"

var comparisons = map[string]func(value, bound float64) bool{
	"<":  func(v, b float64) bool { return v < b },
	"<=": func(v, b float64) bool { return v <= b },
	">":  func(v, b float64) bool { return v > b },
	">=": func(v, b float64) bool { return v >= b },
	"=":  func(v, b float64) bool { return v == b },
	"!=": func(v, b float64) bool { return v != b },
}

var (
	operator          = regexp.MustCompile(`[<>=!≤≥≠]+`)
	operatorSpellings = strings.NewReplacer("==", "=", "≤", "<=", "≥", ">=", "≠", "!=")
	number            = regexp.MustCompile(`^([0-9]+\.?[0-9]*|\.[0-9]+)(e[0-9]+)?$`)
	// Inconclusive is missing because it never passes.
	requirable = []results.Verdict{results.Safe, results.Overlap, results.Stuck, results.Unsafe, results.Broken}
)

// Parse reads requirements separated by commas, such as "safe,p99<50ms".
func Parse(expr string) (*Gate, error) {
	terms := figure.Terms(expr)
	if len(terms) == 0 {
		return nil, errors.New("no requirement is given; write one or more, as in " + example)
	}
	g := &Gate{}
	for _, term := range terms {
		if err := g.add(term); err != nil {
			return nil, err
		}
	}
	return g, nil
}

func (g *Gate) add(term figure.Span) error {
	at := operator.FindStringIndex(term.Text)
	if at == nil {
		return g.addVerdict(term)
	}
	name, value := term.Cut(at[0], at[1])
	op := operatorSpellings.Replace(term.Text[at[0]:at[1]])
	switch {
	case comparisons[op] == nil:
		_, place := term.Cut(0, at[0])
		return place.Errorf("unknown comparison %q; use <, <=, =, !=, >= or >", term.Text[at[0]:at[1]])
	case name.Text == "":
		return name.Errorf("a figure must stand before %s, as in p99<50ms", op)
	case value.Text == "":
		return value.Errorf("a value must follow %s, as in p99<50ms", op)
	case operator.MatchString(value.Text) || len(strings.Fields(name.Text)) > 1:
		return term.Errorf("expected one figure and one value; put commas between requirements, as in %s", example)
	case strings.EqualFold(name.Text, "verdict") && op == "=":
		return g.addVerdict(value)
	}
	f, err := figure.Lookup(name.Text)
	if err != nil {
		return name.Errorf("%w", err)
	}
	limit, err := parseValue(value, f, strings.HasSuffix(strings.ToLower(name.Text), "_ms"))
	if err != nil {
		return err
	}
	g.bounds = append(g.bounds, Bound{f, op, limit})
	return nil
}

func (g *Gate) addVerdict(word figure.Span) error {
	verdict := results.Verdict(strings.ToLower(word.Text))
	if slices.Contains(requirable, verdict) {
		if g.verdict != "" && g.verdict != verdict {
			return word.Errorf("a result cannot be both %s and %s; require only one verdict", g.verdict, verdict)
		}
		g.verdict = verdict
		return nil
	}
	if _, err := figure.Lookup(word.Text); err == nil {
		return word.Errorf(
			"%q needs a comparison, as in %s; quote the expression, because the shell treats < and > as redirections",
			word.Text, example)
	}
	if word.Text[0] >= '0' && word.Text[0] <= '9' {
		return word.Errorf("the comma before %q starts a new requirement; write numbers as 1500 or 1.5, without commas",
			word.Text)
	}
	return word.Errorf("%q is not a requirement; write a verdict or a comparison, as in %s", word.Text, example)
}

// parseValue gives a value in the figure's unit. A name such as p99_ms has
// given the unit already.
func parseValue(value figure.Span, f figure.Figure, namedMs bool) (float64, error) {
	text := strings.ToLower(value.Text)
	if f.Unit == described.PerSecond {
		text = strings.TrimSpace(strings.TrimSuffix(text, "/s"))
	}
	v, err := strconv.ParseFloat(text, 64)
	if err == nil && number.MatchString(text) {
		if f.Unit == described.Milliseconds && !namedMs && v != 0 {
			return 0, value.Errorf("%s needs a unit, as in %[1]sms or %[1]ss", text)
		}
		return v, nil
	}
	if f.Unit != described.Milliseconds && f.Unit != described.Seconds {
		return 0, value.Errorf("%s takes a plain number of 0 or more, not %q", f.Name, value.Text)
	}
	digits, unit, spaced := strings.Cut(text, " ")
	if spaced && number.MatchString(digits) && !strings.ContainsAny(unit, "0123456789") {
		text = digits + strings.TrimSpace(unit)
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 {
		return 0, value.Errorf("%s takes a time such as 50ms or 1.5s, not %q", f.Name, value.Text)
	}
	if f.Unit == described.Seconds {
		return d.Seconds(), nil
	}
	return results.Ms(d), nil
}
