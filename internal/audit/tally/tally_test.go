package tally

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/lockbench/lockbench/workload"
)

// told has a word for each person, and in it a letter for each reply: s is sold, o sold
// out, l limit, u unknown, f failed, k looked, c a confirmed cancel and p an unclear one.
// R and W are two operations, a is walking away, h doing so with a hold, and b buying a hold.
// The people come a second apart, except that H and B hold at the very start.
func told(people string, silent bool) *Replies {
	outcomes := map[rune]workload.Outcome{
		's': workload.Sold, 'o': workload.SoldOut, 'l': workload.Limit, 'u': workload.Unknown, 'f': workload.Failed,
		'k': workload.Looked,
	}
	r := &Replies{Silent: silent}
	for i, word := range strings.Fields(people) {
		person := int64(i + 1)
		at := time.Duration(i+1) * time.Second
		for _, letter := range word {
			switch letter {
			case 'c', 'p':
				r.Cancel(person, 0, letter == 'c')
			case 'R', 'W':
				r.Operate(person, strings.IndexRune("RW", letter))
			case 'a':
				r.Add(Reply{Person: person, Outcome: workload.Abandoned})
			case 'h':
				r.Add(Reply{Person: person, Outcome: workload.Abandoned, At: at, HeldAt: at})
			case 'b':
				r.Add(Reply{Person: person, Outcome: workload.Sold, At: at, HeldAt: at})
			case 'H':
				r.Add(Reply{Person: person, Outcome: workload.Abandoned, At: at, HeldAt: 1})
			case 'B':
				r.Add(Reply{Person: person, Outcome: workload.Sold, At: at, HeldAt: 1})
			default:
				r.Add(Reply{Person: person, Outcome: outcomes[letter], Instance: 1, Sent: at, At: at})
			}
		}
	}
	return r
}

func stock(units int64, left ...int64) Stock { return Stock{Units: &units, Left: left} }

func count(n int64) Orders { return Orders{Count: &n} }

func list(people ...int64) Orders { return Orders{Buyers: append([]int64{}, people...)} }

func TestReconcile(t *testing.T) {
	for name, c := range map[string]struct {
		told   string
		stock  Stock
		orders Orders
		// faults starts the description, and culprits are kind:person.
		faults, culprits string
		irreparable      bool
	}{
		"all is well":              {told: "s sl o k", stock: stock(2, 0), orders: list(1, 2)},
		"idempotent, by the list":  {told: "ss ss", stock: stock(2, 0), orders: list(1, 2)},
		"idempotent, by the count": {told: "ss ss", stock: stock(2), orders: count(2)},
		"idempotent, by the stock": {told: "ss ss", stock: stock(2, 0)},
		"twice, by the replies": {"ss s", stock(9), Orders{}, "1 duplicate order (by the replies alone",
			"duplicate:1", true},
		"twice, by the stock": {"ss s", stock(9, 6), Orders{}, "1 duplicate order", "duplicate:1", false},
		"twice, by the count": {"s ss", stock(9, 6), count(3), "1 duplicate order", "duplicate:2", true},
		"redelivered": {"s s", stock(9, 7), list(1, 2, 2), "1 duplicate order, 1 update lost",
			"duplicate:2", true},
		"a retry after a lost reply": {"us", stock(9, 7), list(1, 1), "1 duplicate order", "duplicate:1", true},
		"a retry that is refused":    {told: "ul", stock: stock(9, 8), orders: list(1)},
		"oversold":                   {"s s s", stock(2, -1), list(1, 2, 3), "1 unit oversold", "oversold:3", true},
		"promised beyond the stock": {"s s s", stock(2, 0), list(1, 2), "1 unit oversold, 1 order lost",
			"oversold:3 lost_order:3", true},
		"refused by a guarded write": {"s s s", Stock{Units: new(int64(2)), Left: []int64{0}, Guarded: true},
			list(1, 2), "1 order lost", "lost_order:3", false},
		"an order is late or lost": {"s s", stock(9, 7), list(2), "1 unit leaked, 1 order lost", "lost_order:1",
			false},
		"unknown, with an order": {told: "s u u", stock: stock(9, 7), orders: list(1, 3)},
		"unknown excuses no leak": {"s u", stock(9, 7), list(1), "1 unit leaked (the stock fell by 2 for 1 order)",
			"leaked:2", false},
		"nor does it by the count": {"s u", stock(9, 7), count(1), "1 unit leaked", "leaked:2", false},
		"unknown hides no loss":    {"s u", stock(9, 8), list(2), "1 order lost", "lost_order:1", false},
		"refused, yet stored": {"s l f", stock(9, 6), list(1, 2, 3), "2 orders stored though",
			"unconfirmed_order:2 unconfirmed_order:3", false},
		"more orders than replies": {"s o", stock(9, 7), count(2), "1 order stored though", "", false},
		"two places agree":         {told: "s", stock: stock(9, 8, 8), orders: count(1)},
		"two places differ": {"s", stock(9, 8, 9), count(1),
			"1 update lost (the stock fell by 1 in --count-stock number 1 and by 0 in", "", false},
		"and no unknown excuses that": {"s u", stock(9, 8, 7), Orders{}, "1 unit leaked", "leaked:2", false},
		"cancelled and sold again":    {told: "sc o s", stock: stock(1, 0), orders: list(3)},
		"a cancel heard first":        {told: "cs s", stock: stock(1, 0), orders: count(1)},
		"a cancel sent twice":         {told: "scc s", stock: stock(9, 8), orders: count(1)},
		"a unit given back twice":     {"scc s", stock(9, 9), list(2), "1 update lost", "", false},
		"a unit not given back":       {"sc s", stock(9, 7), list(2), "1 unit leaked", "leaked:1", false},
		"a cancel on its way": {"sc s", stock(1, 0), list(1, 2),
			"1 unit oversold, 1 update lost, 1 order still standing", "oversold:2 uncancelled_order:1", false},
		"unclear cancels": {told: "sp sp", stock: stock(9, 8), orders: list(2)},
	} {
		b := Reconcile(c.stock, c.orders, told(c.told, false))
		var culprits []string
		for _, culprit := range b.Culprits {
			culprits = append(culprits, fmt.Sprint(culprit.Kind, ":", culprit.Person))
		}
		if !strings.HasPrefix(b.Describe(), c.faults) || b.Agrees() != (c.faults == "") ||
			strings.Join(culprits, " ") != c.culprits || b.Irreparable != c.irreparable {
			t.Errorf("%s: %q, culprits %v, irreparable %v", name, b.Describe(), culprits, b.Irreparable)
		}
	}
}

func TestASilentServiceMayHaveAnOrderForEachPerson(t *testing.T) {
	for _, orders := range []Orders{count(2), list(1, 3)} {
		b := Reconcile(stock(9, 7), orders, told("o oo o f", true))
		if !b.Agrees() || b.TurnedAway != 1 || b.Unanswered != 1 || b.Contested {
			t.Errorf("got %+v", b)
		}
	}
	b := Reconcile(stock(9, 6), count(3), told("oo oo", true))
	if b.Duplicates != 1 {
		t.Errorf("got %+v", b)
	}
}

func TestOneItemsSurplusHidesNoOversell(t *testing.T) {
	for outcome, orders := range map[workload.Outcome]Orders{workload.Sold: count(4),
		workload.Unknown: list(1, 2, 3, 4)} {
		var r Replies
		for person, item := range []int32{0, 1, 1, 1} {
			r.Add(Reply{Person: int64(person + 1), Item: item, Outcome: outcome, At: time.Duration(person)})
		}
		b := Reconcile(Stock{Units: new(int64(4)), PerItem: 2}, orders, &r)
		if b.Oversold != 1 || len(b.Culprits) != 1 || b.Culprits[0].Person != 4 {
			t.Errorf("%s: got %+v", outcome, b)
		}
	}
}

// A sound shop is simulated with clicks, lost replies and cancels. It must add up
// however it is counted, and stop doing so when one unit goes astray.
func TestASoundShopAddsUpAndAStrayUnitShows(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 1))
		const units = 12
		var replies Replies
		left := int64(units)
		has := [21]bool{}
		cancelled := [21]bool{}
		for range 40 {
			person := 1 + random.Int64N(20)
			outcome := workload.Sold
			switch {
			case cancelled[person]:
				continue
			case has[person] && seed%2 == 0:
				outcome = workload.Limit
			case has[person]:
			case left == 0:
				outcome = workload.SoldOut
			default:
				has[person] = true
				left = left - 1
			}
			if random.IntN(5) == 0 {
				outcome = workload.Unknown
			}
			replies.Add(Reply{Person: person, Outcome: outcome})
			if outcome == workload.Sold && random.IntN(5) == 0 {
				has[person] = false
				cancelled[person] = true
				left = left + 1
				replies.Cancel(person, 0, random.IntN(2) == 0)
			}
		}
		listed := list()
		for person, ordered := range has {
			if ordered {
				listed.Buyers = append(listed.Buyers, int64(person))
			}
		}
		for _, orders := range []Orders{listed, count(units - left), {}} {
			if b := Reconcile(stock(units, left), orders, &replies); !b.Agrees() || b.Orders != units-left {
				t.Fatalf("seed %d: %s", seed, b.Describe())
			}
			b := Reconcile(stock(units, left-1), orders, &replies)
			if b.Counted && b.Leaked != 1 {
				t.Fatalf("seed %d: a leak gave %q", seed, b.Describe())
			}
		}
	}
}
