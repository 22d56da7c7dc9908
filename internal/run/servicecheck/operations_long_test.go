//go:build long

package servicecheck

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/lockbench/lockbench/results"
)

func init() { variedShops = 16 }

func wholeSearches() map[string]trial {
	const unpaid = "SELECT id FROM holds WHERE state = 'held' AND (SELECT count(*) FROM holds WHERE state = 'paid') < 0"
	const twoPaid = "SELECT count(*) FROM holds WHERE state = 'paid' HAVING count(*) > 1"
	oversells := map[string]string{serial: "last-unit/", stock: "last-unit/"}
	elsewhere := "the same requests ended differently after a reset, in seats.free"
	all := map[string]trial{
		"a rule that two buyers break": ticketShop("", "{postgres}", invariants,
			breaks(invariants, "last-unit/one-after-the-other"), `returns the row (3)`, withInvariant(twoPaid)),
		"a lock within the process": ticketShop("oversells,mutex", "{postgres}", "", oversells, "only inside a process",
			purchaseAlone),
		"a loser who is told sold out": ticketShop("optimistic", "{postgres}", "",
			breaks(replies, "two-buyers/postgres-update-seats"), "There was enough for both", purchaseAlone),
		"a job that counts again": ticketShop(
			"job",
			"{postgres}",
			stock, breaks(stock, "last-unit/"), `{"side":3,"server":"postgres","text":"UPDATE seats`, purchaseAlone,
		),
		"a stock in memory": ticketShop("remembers", "{postgres}", replies, breaks(replies, elsewhere), "",
			purchaseAlone),
		"a rule that a race breaks, and a crash too": ticketShop("loses-updates,commits-twice", "{postgres}",
			invariants+","+crash, map[string]string{invariants: "last-unit/", crash: "crash/"}, "",
			purchaseAlone, withInvariant(seatsAddUp)),
		"a sale that closes as a unit comes back": ticketShop("closes-at-the-last", "{postgres}", serial,
			breaks(serial, "hold+expire/"), "with two units in stock"),
		"sound on Redis":     ticketShop("", "{redis}", "", nil, ""),
		"sound with a queue": ticketShop("queue", "{redis}", "", nil, ""),
		"twice on Redis":     ticketShop("charges-twice", "{redis}", "", breaks(serial, "pay+pay/"), `"on":"hold:?"`),
	}
	for _, hiding := range []string{"view", "function", "trigger"} {
		all["a race behind a "+hiding] = ticketShop(hiding, "{postgres}", "", oversells, `"on":"seats"`, purchaseAlone)
	}
	for _, server := range []string{"{postgres}", "{mysql}"} {
		all["sound on "+server] = ticketShop("", server, "", nil, "", withInvariant(unpaid))
		all["issues twice on "+server] = ticketShop("issues-twice", server, "", breaks(serial, "webhook+webhook/"),
			`"on":"tickets"`)
		all["expires on "+server] = ticketShop("expires-paid", server, serial, breaks(serial, "expire+pay/"),
			`"on":"holds"`)
	}
	return all
}

// Each shop is searched twice, and holding the inert requests too must find no more.
func TestAWholeSearchOfOperationsLosesNothingByPruning(t *testing.T) {
	all := wholeSearches()
	for _, name := range slices.Sorted(maps.Keys(all)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var pruned, full results.Result
			tr := all[name]
			tr.saw = &pruned
			tr.run(t)
			tr.saw = &full
			tr.change = func(t *testing.T, c *Config) {
				all[name].change(t, c)
				c.holdsAll = true
			}
			tr.run(t)
			if got, want := findingsOf(pruned), findingsOf(full); got != want {
				t.Errorf("the pruned search found\n%s, and the full one\n%s", got, want)
			}
			t.Logf("%d experiments of %d", pruned.Experiments, full.Experiments)
		})
	}
}

func findingsOf(result results.Result) (text string) {
	for _, p := range result.Promises {
		text += fmt.Sprintln(p.Name, p.Status, len(p.Findings))
	}
	return text
}
