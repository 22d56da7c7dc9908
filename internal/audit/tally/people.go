package tally

import (
	"cmp"
	"slices"
	"time"

	"github.com/lockbench/lockbench/results"
)

// A Culprit is a person whose order is wrong, with the reply that says most about it.
type Culprit struct {
	Person int64
	// Kind is one of the Culprit constants of package results.
	Kind string
	// Told is the reply in words, such as "was told sold by". Who gave it follows.
	Told string
	// Orders is the number of the person's orders, where they are listed.
	Orders int64
	// Instance and At are zero where the reply was not kept.
	Instance int
	At       time.Duration
}

// maxCulprits is the most that a balance names.
const maxCulprits = 20

// A census is what the balance needs to know of the named people, beside their counts in it.
type census struct {
	promised, mayHaveOrder int64
	// contenders counts those who got as far as asking for a unit.
	contenders int64
	// revocable counts those who were promised an order, and ran an operation that may have taken it back.
	revocable int64
	// gotNoWord counts those people, and left those among them who walked away and have no listed order.
	gotNoWord, left int64
	// suspects has the first people of each kind of culprit, and buyers has all who
	// have both an order and a receipt.
	suspects map[string][]Culprit
	buyers   []int64
	// listedByItem counts the listed orders of those who have a receipt.
	listedByItem map[int32]int64
}

// census goes through the named people one by one. Only a list shows whose orders are wrong.
func (b *Balance) census(listed []int64) census {
	r := b.replies
	c := census{suspects: map[string][]Culprit{}, listedByItem: map[int32]int64{}}
	for i, h := range r.heard {
		person := int64(i)
		orders := int64(0)
		for ; len(listed) > 0 && listed[0] == person; listed = listed[1:] {
			orders++
		}
		if h == 0 {
			b.Strangers += orders
			continue
		}
		b.People++
		if h.any(sold | soldOut | limit | unknown | accepted | holding) {
			c.contenders++
		}
		if h.any(sold) {
			b.toldSold++
		}
		if h.mustHaveOrder() {
			c.promised++
		}
		if h.mustHaveOrder() && h.any(operated) {
			b.operators[operators{r.ran[i], orders == 0}]++
			c.revocable++
		}
		if h.mayHaveOrder() {
			c.mayHaveOrder++
		}
		if (orders > 0 || h.mustHaveOrder()) && i < len(r.receipts) {
			c.buyers = append(c.buyers, person)
			c.listedByItem[r.receipts[i].item] += orders
		}
		kind := b.count(&c, h, orders)
		if kind != "" && len(c.suspects[kind]) < maxCulprits {
			c.suspects[kind] = append(c.suspects[kind], r.culprit(person, kind, orders))
		}
	}
	b.Strangers += int64(len(listed))
	return c
}

// count adds one person, and returns the kind of culprit that they may be.
func (b *Balance) count(c *census, h heard, orders int64) (kind string) {
	switch {
	case orders > 1 || !b.Listed && h.any(soldAgain):
		b.Duplicates += max(0, orders-1)
		return results.CulpritDuplicate
	case h.gotNoWord():
		c.gotNoWord++
		if orders == 0 && h.any(left) {
			c.left++
		}
		return ""
	case orders == 0 && b.Listed && h.mustHaveOrder() && h.any(operated):
		b.TakenBack++
		return ""
	case orders == 0 && b.Listed && h.mustHaveOrder():
		b.LostOrders++
		return results.CulpritLostOrder
	case orders > 0 && !h.mayHaveOrder() && h.any(cancelled):
		b.Uncancelled++
		return results.CulpritUncancelled
	case orders > 0 && !h.mayHaveOrder():
		b.Unconfirmed++
		return results.CulpritUnconfirmed
	case orders > 0 || h.mustHaveOrder():
		return ""
	case h.any(sold | soldOut):
	case h.any(accepted | limit):
		b.TurnedAway++
	default:
		b.Unanswered++
	}
	if h.any(unknown | cancelled | perhapsCancelled) {
		return results.CulpritLeaked
	}
	return ""
}

func (r *Replies) culprit(person int64, kind string, orders int64) Culprit {
	c := Culprit{Person: person, Kind: kind, Told: r.heard[person].words(), Orders: orders}
	if person < int64(len(r.receipts)) {
		c.Instance = int(r.receipts[person].instance)
		c.At = r.receipts[person].at
	}
	return c
}

func (h heard) words() string {
	switch {
	case h.any(soldAgain):
		return "was told sold a second time by"
	case h.any(sold):
		return "was told sold by"
	case h.any(unknown):
		return "got no clear answer from"
	case h.any(accepted):
		return "was answered by"
	case h.any(soldOut | limit):
		return "was refused by"
	}
	return "could not place an order with"
}

// blame keeps the suspects of the faults that were found. The kinds take turns, so
// that the first few culprits show each of them.
func (b *Balance) blame(people census) (culprits []Culprit) {
	if b.People == 0 {
		return nil
	}
	people.suspects[results.CulpritOversold] = b.lastBuyers(people.buyers)
	faults := b.faults()
	for turn := range maxCulprits {
		for _, f := range faults {
			suspects := people.suspects[f.culprit]
			if *f.count > 0 && turn < len(suspects) {
				culprits = append(culprits, suspects[turn])
			}
		}
	}
	return culprits[:min(len(culprits), maxCulprits)]
}

// lastBuyers are the first people who bought after their item's units were gone.
func (b *Balance) lastBuyers(buyers []int64) (late []Culprit) {
	if b.Oversold == 0 {
		return nil
	}
	r := b.replies
	slices.SortStableFunc(buyers, func(x, y int64) int { return cmp.Compare(r.receipts[x].at, r.receipts[y].at) })
	units := b.Stock.PerItem
	taken := map[int32]int64{}
	if units == 0 {
		units = *b.Stock.Units
	}
	for _, person := range buyers {
		var item int32
		if b.Stock.PerItem > 0 {
			item = r.receipts[person].item
		}
		taken[item]++
		if taken[item] > units && len(late) < maxCulprits {
			late = append(late, r.culprit(person, results.CulpritOversold, 0))
		}
	}
	return late
}
