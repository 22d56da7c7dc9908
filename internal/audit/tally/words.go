package tally

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/results"
)

// A fault is one way in which the counts can fail to add up.
type fault struct {
	count *int64
	// noun is what is counted, and rest follows it in the sentence.
	noun, rest string
	// culprit is the kind of the people behind it, if there are any.
	culprit string
}

// irreparableFaults are the first of faults.
const irreparableFaults = 2

func (b *Balance) faults() []fault {
	return []fault{
		{&b.Oversold, "unit", " oversold", results.CulpritOversold},
		{&b.Duplicates, "duplicate order", "", results.CulpritDuplicate},
		{&b.LostUpdates, "update", " lost", ""},
		{&b.Leaked, "unit", " leaked", results.CulpritLeaked},
		{&b.LostOrders, "order", " lost after the buyer was told sold", results.CulpritLostOrder},
		{&b.Unconfirmed, "order", " stored though the buyer was refused or had an order already",
			results.CulpritUnconfirmed},
		{&b.Uncancelled, "order", " still standing after a confirmed cancel", results.CulpritUncancelled},
	}
}

func describe(faults []fault) string {
	var parts []string
	for _, f := range faults {
		if *f.count > 0 {
			parts = append(parts, Plural(*f.count, f.noun)+f.rest)
		}
	}
	return strings.Join(parts, ", ")
}

// Add sums the orders and the faults of several items. The sum can only be described.
func (b *Balance) Add(item Balance) {
	b.Orders += item.Orders
	sums := b.faults()
	for i, f := range item.faults() {
		*sums[i].count += *f.count
	}
}

// Describe lists the faults, such as "3 units oversold, 1 duplicate order". It is
// empty if the counts add up.
func (b *Balance) Describe() string { return describe(b.faults()) + b.explanation() }

// DescribeEarly is Describe for counts that may not be final. It sets apart the
// faults that late writes could still mend.
func (b *Balance) DescribeEarly() string {
	faults := b.faults()
	text := describe(faults[:irreparableFaults])
	if rest := describe(faults[irreparableFaults:]); rest != "" {
		text += "; also " + rest + ", unless the service writes late"
	}
	return text + b.explanation()
}

// explanation gives the counts behind the faults.
func (b *Balance) explanation() string {
	if b.byRepliesAlone() && b.Duplicates > 0 {
		return " (by the replies alone: if the service repeats its answer to a repeated request, " +
			"give --list-orders to show that)"
	}
	if b.LostUpdates+b.Leaked == 0 || len(b.Stock.Left) == 0 {
		return b.hiddenOversell()
	}
	var falls []string
	for i, left := range b.Stock.Left {
		fall := fmt.Sprint("by ", *b.Stock.Units-left)
		if len(b.Stock.Left) > 1 {
			fall += fmt.Sprint(" in --count-stock number ", i+1)
		}
		falls = append(falls, fall)
	}
	return fmt.Sprintf(" (the stock fell %s for %s)", strings.Join(falls, " and "), Plural(b.Orders, "order"))
}

// hiddenOversell explains one that the number of orders does not show.
func (b *Balance) hiddenOversell() string {
	switch {
	case b.Oversold == 0 || b.Stock.Units == nil || b.Orders > *b.Stock.Units:
	case b.Held > 0:
		return fmt.Sprintf(" (beside %s, buyers who walked away hold %s)",
			Plural(b.Orders, "order"), Plural(b.Held, "unit"))
	case b.TakenBack > 0 || b.replies.anyCancel:
		return " (before any of those buyers gave a unit back)"
	}
	return ""
}

// SoldOutEarly describes buyers who were told sold out while there should have been
// units. Then the stock was not what it was taken for, or units were held back.
func (b *Balance) SoldOutEarly(items int) string {
	r := b.replies
	stock := b.Stock
	held := r.holds.abandoned
	// A unit may have come back after others were refused.
	if stock.Units == nil || r.anyCancel || r.holds.mayBeFreed || b.TakenBack > 0 {
		return ""
	}
	for _, id := range slices.Sorted(maps.Keys(r.items)) {
		item := r.items[id]
		switch {
		case !item.soldOut:
		case stock.PerItem > 0 && item.promised+item.unknown+held < stock.PerItem:
			return fmt.Sprintf("buyers were told that item %d was sold out, but only %d of its %d units were sold", id,
				item.promised, stock.PerItem)
		case items == 1 && b.Orders+held < *stock.Units:
			return fmt.Sprintf("buyers were told sold out, but only %d of %d units were sold", b.Orders, *stock.Units)
		}
	}
	if r.soldAfterSoldOut > held {
		return Plural(r.soldAfterSoldOut, "unit") + " went to buyers who came after others had been told sold out"
	}
	return ""
}

// Plural gives a count with its noun, such as "1 order" or "2 orders".
func Plural(n int64, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
