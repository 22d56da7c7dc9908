package setting

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/agnivade/levenshtein"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/strategies"
)

const longestDuration = 24 * time.Hour

// A Parser reads one value. Its error is written to follow the name of a flag.
type Parser[T any] func(text string) (T, error)

// WholeNumber reads one within these bounds.
func WholeNumber(lowest, highest int64) Parser[int] {
	return func(text string) (int, error) {
		n, err := strconv.ParseInt(strings.ReplaceAll(text, "_", ""), 10, 64)
		if err != nil || n < lowest || n > highest {
			return 0, fmt.Errorf("%q is not a whole number from %d to %d", text, lowest, highest)
		}
		return int(n), nil
	}
}

func number(lowest, highest float64) Parser[float64] {
	return func(text string) (float64, error) {
		n, err := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64)
		if err != nil || math.IsNaN(n) || n < lowest || n > highest {
			return 0, fmt.Errorf("%q is not a number from %s to %s",
				text, display.Exact(lowest), display.Exact(highest))
		}
		return n, nil
	}
}

// Share reads a percentage, as a number from 0 to 1. It insists on the sign, since 1 could mean 1% or all.
func Share(text string) (float64, error) {
	digits, signed := strings.CutSuffix(text, "%")
	percent, err := number(0, 100)(strings.TrimSpace(digits))
	if err != nil || !signed && percent != 0 {
		return 0, fmt.Errorf("%q is not a percentage from 0%% to 100%%; write it with its sign, as in 20%%", text)
	}
	return percent / 100, nil
}

func folder(path string) (string, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return "", fmt.Errorf("%s is not a folder; create it first", path)
	}
	return path, nil
}

// variantName refuses what not every place can escape.
func variantName(name string) (string, error) {
	if strings.ContainsAny(name, `{}\`) || strings.ContainsFunc(name, unicode.IsControl) {
		return "", fmt.Errorf("%q cannot name a design: leave out braces, backslashes and control characters", name)
	}
	return name, nil
}

// Duration reads one of up to a day.
func Duration(shortest time.Duration) Parser[time.Duration] {
	return func(text string) (time.Duration, error) {
		d, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(text, " ", "")))
		if n, notBare := strconv.ParseFloat(text, 64); err != nil && notBare == nil && n > 0 {
			return 0, fmt.Errorf("%q has no unit; write %[2]sms or %[2]ss", text, display.Exact(n))
		}
		if err != nil || d < shortest || d > longestDuration {
			return 0, fmt.Errorf("%q is not a duration from %s to 24h, such as 250us, 10ms or 1.5s", text, shortest)
		}
		return d, nil
	}
}

// Span reads a duration, or a range such as 1s..5s.
func Span(shortest time.Duration) Parser[strategies.Retry] {
	return func(text string) (strategies.Retry, error) {
		from, to, ranged := strings.Cut(strings.Replace(text, "...", "..", 1), "..")
		if !ranged {
			to = from
		}
		least, badFrom := Duration(shortest)(strings.TrimSpace(from))
		most, badTo := Duration(shortest)(strings.TrimSpace(to))
		err := cmp.Or(badFrom, badTo)
		if err != nil && !ranged {
			err = fmt.Errorf("%w; a range is written 1s..5s", err)
		}
		if err == nil && most < least {
			err = fmt.Errorf("%q has the longer pause first; write %s..%s", text, most, least)
		}
		return strategies.Retry{Min: least, Max: most}, err
	}
}

// OneOf finds a name, in any letter case, and returns it as spelt in names.
func OneOf(noun string, names ...string) Parser[string] {
	return func(text string) (string, error) {
		for _, name := range names {
			if strings.EqualFold(name, text) {
				return name, nil
			}
		}
		choices := "choose from " + strings.Join(names, ", ")
		if len(names) > 6 {
			choices = "`lockbench list` names them all"
		}
		return "", fmt.Errorf("unknown %s %q%s; %s", noun, text, Suggestion(text, names), choices)
	}
}

// Suggestion offers the name that means the same, or else the nearest one if any is near.
func Suggestion(text string, names []string) string {
	text = strings.TrimLeft(strings.ToLower(text[:min(len(text), 64)]), "-")
	suggestion := ""
	least := len(text)/3 + 2
	for _, name := range names {
		bare := strings.TrimLeft(strings.ToLower(name), "-")
		distance := levenshtein.ComputeDistance(text, bare)
		if len(text) >= 3 && strings.HasPrefix(bare, text) {
			distance = min(distance, 2)
		}
		if slices.Contains(synonyms[bare], text) {
			distance = 0
		}
		if distance < least {
			suggestion = " (did you mean " + name + "?)"
			least = distance
		}
	}
	return suggestion
}

// thousands matches a number such as 50,000, which is no list of 50 and 0.
var thousands = regexp.MustCompile(`(^|,)\d{1,3}(,\d{3})*,0\d\d`)

// ListOf reads values separated by commas, each once.
func ListOf[T comparable](parse Parser[T]) Parser[[]T] {
	return func(text string) (values []T, _ error) {
		if thousands.MatchString(text) {
			return nil, fmt.Errorf(
				"in %q a comma would start another value; write numbers without one, as in 50000", text)
		}
		seen := map[T]bool{}
		for _, item := range Items(text) {
			value, err := parse(item)
			if err != nil {
				return nil, err
			}
			if !seen[value] {
				seen[value] = true
				values = append(values, value)
			}
		}
		if values == nil {
			return nil, errors.New("the list is empty; give at least one value")
		}
		return values, nil
	}
}

// Items splits texts at their commas, and leaves out what is blank.
func Items(texts ...string) (items []string) {
	for item := range strings.SplitSeq(strings.Join(texts, ","), ",") {
		if item := strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}
