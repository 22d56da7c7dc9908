package audit

import (
	"strings"
	"testing"
	"time"

	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/workload"
)

// serviceSale audits a rush with an attempt for each letter of told, one a second:
// s is sold, o sold out, l limit, u unknown and f failed.
func serviceSale(told string, clicks int, stock int64, outside Outside) results.Trial {
	const second = int64(time.Second)
	outcomes := map[rune]workload.Outcome{'s': workload.Sold, 'o': workload.SoldOut, 'l': workload.Limit, 'u': workload.Unknown, 'f': workload.Failed}
	a := New(Setup{Start: second, Buyers: len(told), Clicks: clicks, Items: 1, Stock: stock})
	for buyer, letter := range told {
		at := int64(buyer+1) * second
		a.Observe(Event{At: at, Buyer: int32(buyer), Step: workload.Arrived, Value: at})
		a.Observe(Event{At: at, Buyer: int32(buyer), Step: workload.Named, Value: int64(buyer/clicks + 1)})
		a.Observe(Event{At: at + 1, Buyer: int32(buyer), Step: workload.Answered, Value: int64(outcomes[letter])})
	}
	outside.StockKnown = stock > 0
	return a.Finish(Ending{Outside: &outside}).Trial
}

func counted(orders, before, after int64) Outside {
	return Outside{Orders: &orders, StockBefore: &before, StockAfter: &after}
}

func listed(left int64, people ...int64) Outside {
	return Outside{Listed: people, StockBefore: new(int64(9)), StockAfter: &left}
}

func TestAServicesVerdictIsEarned(t *testing.T) {
	silent := func(o Outside) Outside { o.Silent = true; return o }
	moving := func(o Outside) Outside { o.Moving = true; return o }
	stopped := func(all ...Stoppage) Outside { o := counted(2, 9, 7); o.Stoppages = all; return o }
	holder := Stoppage{Kind: "pause", Length: 2 * time.Second, Pace: 50 * time.Millisecond, Waited: 1900 * time.Millisecond, Alone: true}
	missed, passedOn, accompanied := holder, holder, holder
	missed.Waited, missed.OthersAnswered = 20*time.Millisecond, true
	passedOn.Waited, passedOn.OthersAnswered = time.Second, true
	accompanied.Alone = false
	const safe, unsafe, unsure = results.Safe, results.Unsafe, results.Inconclusive
	for name, c := range map[string]struct {
		told     string
		clicks   int
		stock    int64
		outside  Outside
		want     results.Verdict
		evidence string
	}{
		"one each":                   {"slsloo", 2, 2, Outside{}, safe, ""},
		"told sold twice":            {"ssoo", 2, 2, Outside{}, unsafe, "1 duplicate"},
		"listed twice":               {"su", 2, 0, listed(7, 1, 1), unsafe, "1 duplicate"},
		"sold out too soon":          {"sso", 1, 9, Outside{}, unsure, "only 2 of 9"},
		"sold out with stock left":   {"sso", 1, 0, counted(2, 9, 7), unsure, "only 2 of 9"},
		"sold out, then sold":        {"soso", 1, 2, Outside{}, unsure, "came after"},
		"an order is missing":        {"ss", 1, 0, counted(1, 9, 8), unsafe, "1 order lost"},
		"missing, but arriving":      {"ss", 1, 0, moving(counted(1, 9, 7)), unsure, "still changing"},
		"oversold, and arriving":     {"ss", 1, 0, moving(counted(2, 1, 0)), unsafe, "oversold"},
		"unknown":                    {"su", 1, 0, counted(1, 9, 8), unsure, "--list-orders"},
		"unknown, and a lost update": {"ssu", 1, 0, counted(2, 9, 8), unsafe, "1 update lost"},
		"unknown is settled":         {"suu", 1, 0, listed(7, 1, 3), safe, ""},
		"unknown hides no loss":      {"su", 1, 0, listed(8, 2), unsafe, "1 order lost"},
		"refused, yet listed":        {"slu", 1, 0, listed(7, 1, 2), unsafe, "refused"},
		"other ids are listed":       {"ss", 1, 0, listed(7, 1001, 1002), unsure, "no other id"},
		"mostly errors":              {"sff", 1, 0, counted(1, 9, 8), unsure, "only errors"},
		"silent":                     {"ooo", 1, 0, silent(counted(2, 2, 0)), safe, ""},
		"silent and oversold":        {"ooo", 1, 0, silent(counted(3, 2, 0)), unsafe, "oversold"},
		"silent, never ran out":      {"ooo", 1, 9, silent(Outside{Orders: new(int64(3))}), unsure, "could not show"},
		"silent, more than people":   {"oooo", 2, 0, silent(counted(3, 9, 6)), unsafe, "1 duplicate"},
		"silent clicks":              {"oooooo", 2, 0, silent(counted(2, 2, 0)), unsure, "--list-orders"},
		"a holder kept its lock":     {"ss", 1, 0, stopped(missed, holder), safe, ""},
		"no holder was seen":         {"ss", 1, 0, stopped(missed, accompanied), unsure, "known to have hit a holder"},
		"the lock passed on":         {"ss", 1, 0, stopped(holder, passedOn), unsure, "passed on"},
	} {
		if got := serviceSale(c.told, c.clicks, c.stock, c.outside); got.Verdict != c.want || !strings.Contains(got.Evidence, c.evidence) {
			t.Errorf("%s: got %s (%s)", name, got.Verdict, got.Evidence)
		}
	}
}

func TestASilentServiceHasAsManySalesAsOrders(t *testing.T) {
	o := counted(1, 1, 0)
	o.Silent = true
	got := serviceSale("oooo", 1, 0, o)
	if got.Outcomes != (results.Outcomes{Sold: 1, SoldOut: 3}) || got.SalesPerSec != got.AnswersPerSec/4 {
		t.Errorf("%+v, %v of %v a second", got.Outcomes, got.SalesPerSec, got.AnswersPerSec)
	}
}
