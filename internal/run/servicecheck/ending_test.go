package servicecheck

import (
	"strings"
	"testing"

	"github.com/lockbench/lockbench/internal/conn/protocol"
	"github.com/lockbench/lockbench/internal/run/service"
	"github.com/lockbench/lockbench/internal/servers/state"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/workload/httpshop"
)

// endingOf reads changes such as "seats: id=1 free=2 > id=1 free=1", with | between them. A table
// that starts with @ is a Redis key, and one with a space is a stub's.
func endingOf(text string) (e ending) {
	row := func(text string) (values map[string]string) {
		for pair := range strings.FieldsSeq(text) {
			if values == nil {
				values = map[string]string{}
			}
			name, value, _ := strings.Cut(pair, "=")
			values[name] = value
		}
		return values
	}
	for change := range strings.SplitSeq(text, "|") {
		table, rows, _ := strings.Cut(strings.TrimSpace(change), ": ")
		before, after, _ := strings.Cut(rows, ">")
		c := state.Change{Server: strategies.Postgres, Table: table, Before: row(before), After: row(after)}
		switch {
		case table[0] == '@':
			c.Server, c.Table = strategies.Redis, table[1:]
		case strings.Contains(table, " "):
			c.Server = protocol.HTTP
		case strings.Contains(rows, " id="), strings.HasPrefix(rows, "id="):
			c.Key = []string{"id"}
		}
		e.changes = append(e.changes, c)
	}
	e.changes = pairUp(e.changes)
	return e
}

func TestOnlyWhatDoesNotDifferAnywayIsADifference(t *testing.T) {
	for name, c := range map[string]struct{ serial, again, race, want string }{
		"ids and tokens": {"orders: > id=1 code=x", "orders: > id=2 code=y", "orders: > id=3 code=z", ""},
		"one row more":   {"orders: > id=1", "orders: > id=2", "orders: > id=3 | orders: > id=4", "orders"},
		"ids in another order": {
			"orders: > id=1 price=50 | orders: > id=2 price=99", "",
			"orders: > id=1 price=99 | orders: > id=2 price=50", "",
		},
		"a lost update with no primary key": {
			"seats: free=5 > | seats: > free=3", "", "seats: free=5 > | seats: > free=4", "seats.free",
		},
		"a count that --before does not reset": {
			"hits: id=1 n=0 > id=1 n=2", "hits: id=1 n=2 > id=1 n=4", "hits: id=1 n=4 > id=1 n=5", "hits.n",
		},
		"another row": {"seats: id=1 s=free > id=1 s=sold", "", "seats: id=2 s=free > id=2 s=sold", "seats.s"},
		"a time that may not have moved": {
			"holds: id=1 at=9:00 > id=1 at=9:01", "holds: id=1 at=9:00 > id=1 at=9:02",
			"holds: id=1 at=9:00 > id=1 at=9:00", "",
		},
		"a time that is not set": {
			"holds: id=1 at=NULL > id=1 at=9:01", "holds: id=1 at=NULL > id=1 at=9:02",
			"holds: id=1 at=NULL > id=1 at=NULL", "holds.at",
		},
		"two payments of one order": {
			"orders: > id=1 | orders: > id=2 | pay: > of=1 | pay: > of=2",
			"orders: > id=3 | orders: > id=4 | pay: > of=3 | pay: > of=4",
			"orders: > id=5 | orders: > id=6 | pay: > of=6 | pay: > of=6", "pay.of",
		},
		"a count beside a time in JSON": {
			`@sale: value={"left":5,"at":"a1"} > value={"left":3,"at":"a2"}`,
			`@sale: value={"left":5,"at":"a1"} > value={"left":3,"at":"a3"}`,
			`@sale: value={"left":5,"at":"a1"} > value={"left":4,"at":"a4"}`, "sale.value.left",
		},
		"keys and members that are random": {
			"@hold:-xYz: > value=1 | @held: > qwe=", "@hold:abc_d: > value=1 | @held: > rty=",
			"@hold:7f: > value=1 | @held: > u1=", "",
		},
		"a clock that has not ticked, and then has": {
			"holds: > id=1 at=2030-01-01T09:15:00Z", "", "holds: > id=1 at=2030-01-01T09:15:02.5Z", "",
		},
		"two appointments at one time": {
			"visit: > id=1 at=2030-01-01T09:00:00 | visit: > id=2 at=2030-01-01T09:30:00", "",
			"visit: > id=1 at=2030-01-01T09:00:00 | visit: > id=2 at=2030-01-01T09:00:00", "visit.at",
		},
		"a lost renewal, counted from the clock": {
			"plan: > id=1 to=2030-03-01T09:00:00", "plan: > id=1 to=2030-03-01T09:00:01",
			"plan: > id=1 to=2030-02-01T09:00:02", "plan.to",
		},
		"a date that is random": {"plan: > id=1 to=2030-01-01", "plan: > id=1 to=2030-05-05",
			"plan: > id=1 to=2030-09-09", ""},
		"a lost element of an array": {
			"cart: id=1 of={} > id=1 of={a,b}", "cart: id=1 of={} > id=1 of={c,d}", "cart: id=1 of={} > id=1 of={e}",
			"cart.of",
		},
		"a token and its copy": {
			"keys: id=1 k=a > id=1 k=aaaaaaaaaaaaaaaa | @key: value=a > value=aaaaaaaaaaaaaaaa",
			"keys: id=1 k=a > id=1 k=bbbbbbbbbbbbbbbb | @key: value=a > value=bbbbbbbbbbbbbbbb",
			"keys: id=1 k=a > id=1 k=cccccccccccccccc | @key: value=a > value=dddddddddddddddd", "key.value keys.k",
		},
		"the names of the instances": {
			"job: > by=aaaaaaaaaaaaaaaa for=bbbbbbbbbbbbbbbb", "job: > by=bbbbbbbbbbbbbbbb for=aaaaaaaaaaaaaaaa",
			"job: > by=aaaaaaaaaaaaaaaa for=aaaaaaaaaaaaaaaa", "",
		},
		"a version from a sequence": {
			"docs: > id=2 v=5 | docs: id=1 v=1 > id=1 v=6", "docs: > id=2 v=7 | docs: id=1 v=1 > id=1 v=8",
			"docs: > id=2 v=9 | docs: id=1 v=1 > id=1 v=12", "",
		},
		"a list in another order": {"@q: 0=a > 0=a 1=b 2=c", "", "@q: 0=a > 0=c 1=b 2=a", ""},
		"another amount": {`bank /pay: > body={"sum":5}`, "", `bank /pay: > body={"sum":9}`,
			"bank /pay.body.sum"},
		"what is ignored": {
			"visits: id=1 n=0 > id=1 n=2 | @views:1: > value=2", "", "visits: id=1 n=0 > id=1 n=1 | mail /send: > to=a",
			"",
		},
	} {
		flow := &httpshop.Flow{
			Ignore: []httpshop.Ignored{{Pattern: "visits.n"}, {Pattern: "views:*"}, {Pattern: "mail"}},
		}
		l := New(Config{Shop: &service.Shop{Config: httpshop.Config{Flow: flow}}}).lens
		if c.again == "" {
			c.again = c.serial
		}
		serial, again, race := endingOf(c.serial), endingOf(c.again), endingOf(c.race)
		for _, e := range []ending{serial, again, race} {
			l.see(e.changes)
		}
		if unexplained := l.learn(serial, again); unexplained != nil {
			t.Errorf("with %s the serial runs differ in %v", name, unexplained)
		}
		if got := strings.Join(namesOf(l.differences(race, serial)), " "); got != c.want {
			t.Errorf("with %s the race differs in %q, want %q", name, got, c.want)
		}
	}
}

func TestACountThatMovesDifferentlyEachTimeIsNotPutDownToChance(t *testing.T) {
	l := New(Config{Shop: &service.Shop{}}).lens
	got := l.learn(endingOf("stock: id=1 n=9 > id=1 n=8"), endingOf("stock: id=1 n=9 > id=1 n=7"))
	if len(got) != 1 || got[0].String() != "stock.n" {
		t.Errorf("a stock that is kept in memory differs in %v", got)
	}
}
