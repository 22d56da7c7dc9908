package servicecheck

import (
	"testing"

	"github.com/lockbench/lockbench/internal/run/service"
	"github.com/lockbench/lockbench/strategies"
)

func TestAStaleReadIsOnTheTableThatTheOtherWrote(t *testing.T) {
	const ending = "cash: id=1 n=5 > id=1 n=1 | savings: id=1 n=5 > id=1 n=1"
	for name, read := range map[string]string{
		"a join":                      "SELECT a FROM cash JOIN savings USING (id)",
		"a view":                      "SELECT a FROM report",
		"a column named like a table": "SELECT stock FROM savings",
	} {
		c := New(Config{Shop: &service.Shop{}})
		c.traffic = trafficTo(strategies.Postgres)
		c.lens.written = map[string]bool{"cash": true, "savings": true, "stock": true}
		requests := c.traffic.read(sent("1 " + read + " | 2 UPDATE savings SET n = 1 | 2 UPDATE stock SET n = 1"))
		for i, r := range requests {
			r.At = int64(i + 1)
		}
		p := &play{
			sale: &sale{Check: c}, experiment: experiment{scene: &scene{}}, ending: endingOf(ending),
			calls: []*call{{}, {}}, earlier: requests, recording: new(traffic).record(),
			held: requests[0], releasedAt: 9,
		}
		if got := p.subjectOf(requests[0]); got != "savings" {
			t.Errorf("%s is on %s", name, got)
		}
	}
}
