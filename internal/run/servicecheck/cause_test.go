package servicecheck

import (
	"testing"

	"github.com/lockbench/lockbench/internal/run/service"
	"github.com/lockbench/lockbench/strategies"
)

// raceOf holds one of the statements until all have been sent.
func raceOf(statements string, held int) *play {
	c := New(Config{Shop: &service.Shop{}})
	c.traffic = trafficTo(strategies.Postgres)
	c.lens.written = map[string]bool{"cash": true, "savings": true, "stock": true, "outbox": true}
	requests := c.traffic.read(sent(statements))
	for i, r := range requests {
		r.At = int64(i + 1)
	}
	return &play{
		sale:       &sale{Check: c},
		experiment: experiment{scene: &scene{}},
		calls:      []*call{{}, {}},
		earlier:    requests,
		recording:  new(traffic).record(),
		held:       requests[held],
		releasedAt: int64(len(requests) + 1),
	}
}

func TestThePollThatFoundTheWorkOpensTheGap(t *testing.T) {
	const poll = "1 BEGIN | 1 SELECT id FROM outbox | "
	p := raceOf(poll+"1 COMMIT | "+poll+"1 UPDATE outbox SET sent = 1", 5)
	for _, r := range p.earlier[:5] {
		r.noise = true
	}
	if got := p.gapIn(p.lines()); got.first != p.earlier[4] || got.on != "outbox" {
		t.Errorf("the gap is %+v", got)
	}
	if idle := p.lines()[0]; idle.side != jobSide {
		t.Errorf("the poll that found nothing is of side %d", idle.side)
	}
}

func TestAStaleReadIsOnTheTableThatTheOtherWrote(t *testing.T) {
	const ending = "cash: id=1 n=5 > id=1 n=1 | savings: id=1 n=5 > id=1 n=1"
	for name, read := range map[string]string{
		"a join":                      "SELECT a FROM cash JOIN savings USING (id)",
		"a view":                      "SELECT a FROM report",
		"a column named like a table": "SELECT stock FROM savings",
	} {
		p := raceOf("1 "+read+" | 2 UPDATE savings SET n = 1 | 2 UPDATE stock SET n = 1", 0)
		p.ending = endingOf(ending)
		if got := p.subjectOf(p.held); got != "savings" {
			t.Errorf("%s is on %s", name, got)
		}
	}
}
