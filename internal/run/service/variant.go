package service

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/sys/placeholder"
	"github.com/lockbench/lockbench/internal/sys/texts"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/strategies"
)

var (
	// variantPlace is not ${variant}, which a script fills in by itself.
	variantPlace = regexp.MustCompile(`\$\{variant\}|(\{variant\}|%7[Bb]variant%7[Dd])`)
	// quotationMark also finds what a backslash escapes, so that it is passed over.
	quotationMark = regexp.MustCompile(`\\.|['"]`)
	notInWord     = regexp.MustCompile(`\W`)
)

// Variants has a shop for each name, with {variant} filled in. With no names it has the shop itself.
// hasBuyers means that a column of that name may fill a request's {variant}, as a flow's capture may.
func (s *Shop) Variants(names []string, hasBuyers bool) (shops []*Shop, _ error) {
	_, used := s.withVariant("")
	fillsItself := (hasBuyers || s.Flow != nil) && hasPlace("variant", s.requestTexts())
	switch {
	case names == nil && used && !fillsItself:
		return nil, errors.New("nothing fills in {variant}: name the designs to compare, as in --variant old,new")
	case names == nil:
		return []*Shop{s}, nil
	case !used:
		return nil, errors.New("--variant fills no placeholder, so every design would be the same: " +
			"write {variant} in a command, in --url or in the flow")
	}
	for _, name := range names {
		shop, _ := s.withVariant(name)
		shops = append(shops, shop)
	}
	return shops, nil
}

func (s *Shop) withVariant(name string) (_ *Shop, used bool) {
	var earlier, lastField string
	shop := texts.Rewrite(*s, func(field, text string) string {
		if placeholder.StartsScript(earlier) {
			field = "script"
		}
		if lastField == "Source" { // a capture's query
			field = "Pattern"
		}
		earlier += " " + text
		lastField = field
		for _, at := range slices.Backward(variantPlace.FindAllStringSubmatchIndex(text, -1)) {
			if at[2] >= 0 {
				used = true
				text = text[:at[0]] + escape(name, field, openQuote(text[:at[0]])) + text[at[1]:]
			}
		}
		return text
	})
	shop.Variant = name
	return &shop, used
}

// escape keeps a name text in the language of a field, where it follows an open quote or none.
func escape(name, field, quote string) string {
	switch field {
	case "Body", "Headers":
		return "{variant}" // the client fills these, since it knows their types
	case "URLs", "URL":
		return placeholder.InURL(name)
	case "Sold", "SoldOut", "Limit", "Again", "Pattern":
		return regexp.QuoteMeta(name)
	case "Reply":
		return strings.ReplaceAll(name, `"`, `\"`)
	case "script":
		return placeholder.InScript(name, quote)
	case "Query":
		if quote == "" && notInWord.MatchString(name) {
			return "'" + escape(name, field, "'") + "'"
		}
		return strings.ReplaceAll(name, quote, quote+quote)
	}
	return name
}

// openQuote is the quotation mark that a text leaves open, or "".
func openQuote(text string) (quote string) {
	for _, mark := range quotationMark.FindAllString(text, -1) {
		if quote == "" && len(mark) == 1 {
			quote = mark
		} else if quote == mark {
			quote = ""
		}
	}
	return quote
}

// Leave ends the instances, so that they take no part in another variant's trial.
func (s *Shop) Leave() {
	s.stopInstances()
	if !OwnsServers(s.setUpOn) { // the other's --setup may undo this one's
		s.setUpOn = nil
	}
}

// OwnsServers tells whether there are servers, and lockbench started them all.
func OwnsServers(all map[strategies.Server]*servers.Service) bool {
	for _, server := range all {
		if server.Info.Origin == results.OriginGuest {
			return false
		}
	}
	return len(all) > 0
}
