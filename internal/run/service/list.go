package service

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/lockbench/lockbench/internal/sys/hook"
	"github.com/lockbench/lockbench/internal/sys/usercommand"
)

const longestList = 256 << 20

// listOrders runs --list-orders, and counts each buyer's lines.
func listOrders(ctx context.Context, command []string) (map[string]int, error) {
	output, err := hook.Run(ctx, command, longestList)
	if err != nil {
		return nil, err
	}
	return countLines(string(output)), nil
}

// rank is how redis-cli numbers a list's members on a terminal.
var rank = regexp.MustCompile(`^\d+\) `)

func countLines(output string) map[string]int {
	lines := map[string]int{}
	for line := range strings.Lines(strings.TrimPrefix(output, "\uFEFF")) {
		line = strings.TrimSpace(line)
		if strings.HasSuffix(line, `"`) {
			if unquoted, err := strconv.Unquote(rank.ReplaceAllString(line, "")); err == nil {
				line = unquoted
			}
		}
		if line != "" && line != "(empty array)" {
			lines[line]++
		}
	}
	return lines
}

// listPeople returns the person of each of the sale's orders, sorted.
func (c *Counter) listPeople(ctx context.Context, command []string) ([]int64, error) {
	lines, err := listOrders(ctx, command)
	if err != nil {
		return nil, err
	}
	people := []int64{}
	forms := c.idForms()
	var stranger string
	for line, orders := range lines {
		orders -= c.earlierListed[line]
		if orders <= 0 {
			continue
		}
		person := c.person(line, forms)
		if person == 0 && (stranger == "" || line < stranger) {
			stranger = line
		}
		people = append(people, slices.Repeat([]int64{person}, orders)...)
	}
	if stranger != "" {
		// Taking it for nobody's order would accuse the service of losing somebody's.
		return nil, fmt.Errorf("it printed %s, which is no {buyer} of this sale; "+
			"it must print only the buyer of each order, one to a line", usercommand.NewMask(command).Quote(stranger))
	}
	slices.Sort(people)
	return people, nil
}

// An idForm is what stands around {buyer} in the request, as in user-{buyer}@mail.test.
type idForm struct{ prefix, suffix string }

var aroundID = regexp.MustCompile(`([\w.@-]*)\{buyer\}([\w.@-]*)`)

// idForms has the longer forms first: the 1001 of 100{buyer} is buyer 1.
func (s *Shop) idForms() (forms []idForm) {
	for _, text := range s.requestTexts() {
		for _, match := range aroundID.FindAllStringSubmatch(text, -1) {
			forms = append(forms, idForm{match[1], match[2]})
		}
	}
	slices.SortStableFunc(forms, func(a, b idForm) int { return len(b.prefix+b.suffix) - len(a.prefix+a.suffix) })
	return append(forms, idForm{})
}

// person is 0 for a line that names no buyer.
func (s *Shop) person(line string, forms []idForm) int64 {
	for _, form := range forms {
		id, starts := strings.CutPrefix(line, form.prefix)
		id, ends := strings.CutSuffix(id, form.suffix)
		if !starts || !ends {
			continue
		}
		person, _ := strconv.ParseInt(id, 10, 40)
		if s.buyers != nil {
			person = s.buyers.Person(id)
		}
		if person > 0 {
			return person
		}
	}
	return 0
}
