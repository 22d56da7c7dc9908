package servicecheck

import (
	"fmt"
	"os"
	"testing"

	"github.com/lockbench/lockbench/internal/run/service"
	"github.com/lockbench/lockbench/workload/httpshop"
)

// ticketShop is a check of that shop with no reset and no counts.
func ticketShop(
	traits, server, only string,
	want map[string]string,
	shows string,
	changes ...func(*httpshop.Flow),
) trial {
	command := func(job string) []string { return []string{os.Args[0], "tickets", "is-" + traits, job, server} }
	step := func(name string) httpshop.Step { return httpshop.Step{Name: name, URL: "/" + name + "?{hold}"} }
	return trial{only: only, want: want, shows: shows, change: func(_ *testing.T, c *Config) {
		pay := step("pay")
		pay.Sold.Pattern, pay.SoldOut.Pattern = "paid", "expired"
		flow := &httpshop.Flow{
			Steps: []httpshop.Step{{
				Name: "hold", URL: "/hold?{buyer}", SoldOut: httpshop.Match{Pattern: "sold out"},
				Captures: []httpshop.Capture{{Name: "hold", Source: "regex", Query: "hold=(.*)"}},
			}, pay},
			Operations: []httpshop.Operation{
				{Name: "webhook", After: []int{1}, Steps: []httpshop.Step{step("webhook")}},
			},
			Stubs: []httpshop.Stub{{Name: "bank", Answers: []httpshop.StubAnswer{{URL: "/charges", Status: 200}}}},
		}
		expire := httpshop.Operation{Name: "expire", After: []int{0}, Run: command("expire")}
		if server == "{redis}" { // which only makes a point before the payment
			expire = httpshop.Operation{
				Name:  "look",
				After: []int{0},
				Steps: []httpshop.Step{{Name: "look", URL: "/issue?0"}},
			}
		}
		flow.Operations = append(flow.Operations, expire)
		for _, change := range changes {
			change(flow)
		}
		c.OneEach = false
		c.Shop = &service.Shop{
			Config: httpshop.Config{URLs: []string{base}, Flow: flow},
			Setup:  command("setup"), Command: append(command("{port}"), "{bank}"), Copies: 2,
		}
	}}
}

func purchaseAlone(flow *httpshop.Flow) { flow.Operations = nil }

func withInvariant(query string) func(*httpshop.Flow) {
	return func(flow *httpshop.Flow) {
		flow.Invariants = []httpshop.Invariant{{Name: "a rule", Query: query, Line: 7}}
	}
}

func breaks(promise, experiment string) map[string]string {
	return map[string]string{promise: experiment}
}

func TestARaceBetweenOperationsIsFoundWithItsCause(t *testing.T) {
	const expires, charges = "expire+pay/postgres-update-holds", "pay+pay/bank-post-charges"
	const snapshot = "webhook+webhook/mysql-select-tickets"
	both := map[string]string{serial: "last-unit/postgres-sync", stock: "last-unit/postgres-sync"}
	runAll(t, map[string]trial{
		"a job that expires a paid hold": ticketShop("expires-paid", "{postgres}", expires, breaks(serial, expires),
			`"cause":{"on":"holds","first":"SELECT id FROM holds WHERE state = ?","then":"UPDATE holds SET state = ?`),
		"a read from an earlier snapshot": ticketShop("issues-twice", "{mysql}", snapshot, breaks(serial, snapshot),
			`"cause":{"on":"tickets","first":"SELECT id FROM tickets WHERE hold = ?"`),
		"a card that is charged twice": ticketShop("charges-twice", "{mysql}", charges, breaks(serial, charges),
			`"differences":["bank /charges"],"endings":[{"name":"this race","values":["2 calls"]}`, purchaseAlone),
		"a consumer that issues twice": ticketShop(
			"queue,issues-twice",
			"{redis}",
			"webhook+webhook/redis-rpush-tickets",
			breaks(serial, "webhook+webhook/redis-rpush-tickets"),
			`"cause":{"on":"hold:?","first":"HEXISTS hold:?"`,
		),
		"a statement that only its Sync commits": ticketShop("one-statement", "{postgres}", "last-unit/postgres-sync",
			both, `"on":"holds"`, purchaseAlone),
		"a statement that has been mended": ticketShop("", "{postgres}", "pay+pay/postgres-select-holds", nil, ""),
	})
}

func TestASaleThatClosesJustAsAUnitComesBackIsFound(t *testing.T) {
	const race, cause = "hold+expire/postgres-update-settings/other-buyer/", `"on":"se`
	trials := map[string]trial{}
	for flaw, stock := range map[string]string{"when-refusing": "last-unit", "at-the-last": "last-two-units"} {
		trials[flaw] = ticketShop("closes-"+flaw, "{postgres}", race+stock, breaks(serial, race+stock), cause)
	}
	runAll(t, trials)
}

const seatsAddUp = "SELECT free FROM seats WHERE free + (SELECT count(*) FROM holds) <> 3"

func TestNothingHidesTheOversellOfAStockThatIsNotCounted(t *testing.T) {
	const flaw, race, shows = "loses-updates", "two-buyers/postgres-update-seats", "4 were sold"
	all := map[string]string{serial: race, invariants: race, stock: race}
	rule := withInvariant(seatsAddUp)
	ignore := func(flow *httpshop.Flow) { flow.Ignore = []httpshop.Ignored{{Pattern: "seats"}} }
	runAll(t, map[string]trial{
		"a broken invariant": ticketShop(flaw, "{postgres}", race, all, shows, purchaseAlone, rule),
		// The name of a request that is never sent has each request of the pair held, the harmless ones first.
		"an ignored table": ticketShop(flaw, "{postgres}", "two-buyers/postgres-never", breaks(stock, race), shows,
			purchaseAlone, ignore),
	})
}

// However a purchase words and batches its statements, the gap after its read is held.
func TestARaceIsFoundWhateverTheValuesCommentsAndBatches(t *testing.T) {
	trials := map[string]trial{}
	for seed := range variedShops {
		trials[fmt.Sprint("seed ", seed)] = ticketShop(fmt.Sprint("varies-", seed), "{postgres}", stock,
			breaks(stock, "last-unit/postgres-"), `"on":"seats"`, purchaseAlone)
	}
	runAll(t, trials)
}

var variedShops = 2

func TestAFlowThatCannotWorkEndsTheCheckBeforeItsFirstExperiment(t *testing.T) {
	ignores := func(flow *httpshop.Flow) { flow.Ignore = []httpshop.Ignored{{Pattern: "seets:*", Line: 9}} }
	failing := func(tr trial, message string) trial {
		tr.fails = message
		return tr
	}
	runAll(t, map[string]trial{
		"an invariant that writes": failing(
			ticketShop("", "{postgres}", "", nil, "", withInvariant("DELETE FROM seats")),
			`line 7: the invariant "a rule" cannot run`,
		),
		"an entry that ignores nothing": failing(ticketShop("", "{redis}", replies, nil, "", purchaseAlone, ignores),
			`line 9: ignore has "seets:*"`),
	})
}
