package audit

import (
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/lockbench/lockbench/internal/audit/tally"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/workload"
)

// A serviceSale is a rush with an attempt for each letter of told, answered one a
// second: s is sold, o sold out, l limit, u unknown and f failed.
type serviceSale struct {
	told   string
	stock  tally.Stock
	orders tally.Orders
	// vary changes the setup before the sale, and amend the ending after it.
	vary  func(*Setup)
	amend func(*Ending)
}

func (c serviceSale) audit(more ...Event) results.Trial {
	outcomes := map[rune]workload.Outcome{'s': workload.Sold, 'o': workload.SoldOut, 'l': workload.Limit,
		'u': workload.Unknown, 'f': workload.Failed}
	setup := Setup{Start: start, Service: true, Sale: Sale{Clients: len(c.told), Clicks: 1, Items: 1}}
	if c.vary != nil {
		c.vary(&setup)
	}
	h := history(more)
	for buyer, letter := range c.told {
		at := float64(1000 * buyer)
		h.add(buyer, at, workload.Arrived, start)
		h.add(buyer, at, workload.Named, int64(buyer/setup.Clicks+1))
		h.add(buyer, at, workload.Routed, int64(buyer%2+1))
		h.add(buyer, at+1, workload.Answered, int64(outcomes[letter]))
	}
	a := h.observe(setup)
	after := a.Ending(a.now, nil)
	after.Outside = &Outside{
		Counts:  tally.Counts{Balance: tally.Reconcile(c.stock, c.orders, after.Replies), Watched: 3 * time.Second},
		BuyerID: func(person int64) string { return "u" + strconv.FormatInt(person, 10) },
	}
	if c.amend != nil {
		c.amend(&after)
	}
	return a.Finish(after).Trial
}

func units(before int64, left ...int64) tally.Stock { return tally.Stock{Units: &before, Left: left} }

func counted(orders int64) tally.Orders { return tally.Orders{Count: &orders} }

func listed(people ...int64) tally.Orders { return tally.Orders{Buyers: people} }

func steady(s *Setup) { s.Duration = time.Minute }

func silent(s *Setup) { s.Silent = true }

func TestAServicesVerdictIsEarned(t *testing.T) {
	clicks := func(s *Setup) { s.Clicks = 2 }
	silentClicks := func(s *Setup) { s.Silent, s.Clicks = true, 2 }
	moving := func(e *Ending) { e.Outside.Doubt = "still changing" }
	unmatched := func(n int64) func(*Ending) { return func(e *Ending) { e.Unmatched = n } }
	stopped := func(all ...Stoppage) serviceSale {
		return serviceSale{"ss", units(9, 7), counted(2), steady, func(e *Ending) { e.Outside.Stoppages = all }}
	}
	invariants := func(strikes ...Strike) func(*Ending) {
		return func(e *Ending) {
			e.Outside.Invariants = true
			e.Strikes = strikes
		}
	}
	holder := Stoppage{Kind: "pause", Length: 2 * time.Second, Pace: 50 * time.Millisecond,
		Waited: 1900 * time.Millisecond, Alone: true}
	missed := holder
	passedOn := holder
	accompanied := holder
	missed.Waited = 20 * time.Millisecond
	missed.OthersAnswered = true
	passedOn.Waited = time.Second
	passedOn.OthersAnswered = true
	accompanied.Alone = false
	const safe, unsafe, unsure = results.Safe, results.Unsafe, results.Inconclusive
	type sale = serviceSale
	var none tally.Orders
	for name, c := range map[string]struct {
		serviceSale
		want     results.Verdict
		evidence string
	}{
		"one each":                   {sale{"slsloo", units(2), none, clicks, nil}, safe, ""},
		"told sold twice":            {sale{"ssoo", units(2), none, clicks, nil}, unsafe, "1 duplicate"},
		"told twice, with one order": {sale{"ssssoo", units(2, 0), listed(1, 2), clicks, nil}, safe, ""},
		"sold too many":              {sale{"sssu", units(2), none, nil, nil}, unsafe, "1 unit oversold"},
		"the stock is not known":     {sale{"sso", tally.Stock{}, none, nil, nil}, unsure, "give --stock"},
		"only the total is known": {sale{"sso", units(9, 7), counted(2), func(s *Setup) { s.Items = 3 }, nil},
			unsure, "only the total"},
		"never ran out":          {sale{"ss", units(9, 7), counted(2), nil, nil}, unsure, "last unit"},
		"just enough for all":    {sale{"ss", units(2, 0), counted(2), nil, nil}, unsure, "last unit"},
		"a steady sale need not": {sale{"ss", units(9, 7), counted(2), steady, nil}, safe, ""},
		"but must be counted":    {sale{"ss", units(9), counted(2), steady, nil}, unsure, "give --count-stock"},
		"sold out too soon":      {sale{"sso", units(9, 7), counted(2), nil, nil}, unsure, "only 2 of 9"},
		"sold out, then sold":    {sale{"soso", units(2), none, nil, nil}, unsure, "came after"},
		"newcomers told of a limit": {sale{"sll", units(9, 8), listed(1), steady, nil}, unsure,
			"2 of 3 buyers were told that they already have"},
		"an order is missing":   {sale{"ss", units(9, 8), counted(1), nil, nil}, unsafe, "1 order lost"},
		"missing, but arriving": {sale{"ss", units(9, 7), counted(1), nil, moving}, unsure, "still changing"},
		"oversold, and arriving": {sale{"ss", units(1, 0), counted(2), nil, moving}, unsafe,
			"1 unit oversold; also "},
		"unknown":                 {sale{"suo", units(1, 0), counted(1), nil, nil}, unsure, "--list-orders"},
		"unknown is settled":      {sale{"suuo", units(2, 0), listed(1, 3), nil, nil}, safe, ""},
		"unknown excuses no leak": {sale{"su", units(9, 7), listed(1), nil, nil}, unsafe, "1 unit leaked"},
		"a tenth match nothing":   {sale{"suoooooooo", units(1, 0), listed(1), nil, unmatched(1)}, safe, ""},
		"more match nothing": {sale{"suooooooo", units(1, 0), listed(1), nil, unmatched(1)}, unsure,
			"1 of 9 replies matched none"},
		"other ids are listed": {sale{"ss", units(9, 7), listed(1001, 1002), nil, nil}, unsure, "no other id"},
		"mostly errors":        {sale{"sff", units(9, 8), counted(1), nil, nil}, unsure, "only errors"},
		"silent":               {sale{"ooo", units(2, 0), counted(2), silent, nil}, safe, ""},
		"silent and oversold":  {sale{"ooo", units(2, 0), counted(3), silent, nil}, unsafe, "oversold"},
		"silent, with units left": {sale{"ooo", units(2, 1), counted(1), silent, nil}, unsure,
			"2 of 3 buyers were answered and have no order"},
		"silent, never ran out": {sale{"ooo", units(9), counted(3), silent, nil}, unsure, "last unit"},
		"silent clicks": {sale{"oooooo", units(2, 0), counted(2), silentClicks, nil}, unsure,
			"--list-orders"},
		"invariants stand in": {sale{"ss", tally.Stock{}, none, steady, invariants()}, safe, "no invariant"},
		"but see no lost order": {sale{"ss", tally.Stock{}, none, steady,
			invariants(Strike{Server: "PostgreSQL", KeepsStock: true})}, unsure, "PostgreSQL was struck"},
		"a holder kept its lock": {stopped(missed, holder), safe, ""},
		"no holder was seen":     {stopped(missed, accompanied), unsure, "known to have hit a holder"},
		"the lock passed on":     {stopped(holder, passedOn), unsure, "passed on"},
	} {
		got := c.audit()
		if got.Verdict != c.want || !strings.Contains(got.Evidence, c.evidence) ||
			got.Uncontested != (c.evidence == "last unit") {
			t.Errorf("%s: got %s (%s)", name, got.Verdict, got.Evidence)
		}
	}
}

func TestASilentServiceHasAsManySalesAsOrders(t *testing.T) {
	got := serviceSale{told: "oooo", stock: units(1, 0), orders: counted(1), vary: silent}.audit()
	if got.Outcomes != (results.Outcomes{Sold: 1, SoldOut: 3}) || got.SalesPerSec != got.AnswersPerSec/4 {
		t.Errorf("%+v, %v of %v a second", got.Outcomes, got.SalesPerSec, got.AnswersPerSec)
	}
}

func TestACulpritLeadsToTheServicesLog(t *testing.T) {
	var crash history
	crash.add(0, 1021, Struck, int64(Killed))
	crash.add(0, 1500, StrikeOver, 0)
	got := serviceSale{
		told: "sss", stock: units(9, 7), orders: listed(1, 3),
		vary:  func(s *Setup) { s.During, s.Duration = true, 3*time.Second },
		amend: func(e *Ending) { e.Strikes, e.Planned = []Strike{{Kind: "crash"}}, 1 },
	}.audit(crash...)
	want := []results.Culprit{{
		Buyer: "u2", Kind: "lost_order", Instance: 2, AtMs: 1001, Strike: "crash",
		Text: "buyer u2 was told sold by instance 2 at 1s, 20ms before the crash, and has no order",
	}}
	if !reflect.DeepEqual(got.Culprits, want) || *got.CountsWatchedMs != 3000 {
		t.Errorf("got %+v", got.Culprits)
	}
}
