package cli

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestProgressMovesDuringATrial(t *testing.T) {
	for terminal, wants := range map[bool][]string{
		true:  {"getting ready, 1s so far", " 12%", "running 1 of 2, 5s so far", " 40%", "running 1 of 2, 16s so far"},
		false: {"running 1 of 2, 13s so far\n"},
	} {
		synctest.Test(t, func(t *testing.T) {
			var out strings.Builder
			p := &progress{out: &out, terminal: terminal, expected: 20 * time.Second}
			stop := p.start()
			time.Sleep(2 * time.Second)
			p.Planned(2)
			time.Sleep(17 * time.Second)
			stop()
			for _, want := range wants {
				if !strings.Contains(out.String(), want) {
					t.Errorf("no %q in %q", want, out.String())
				}
			}
		})
	}
}

func TestTheBarStopsAtItsEnd(t *testing.T) {
	var out strings.Builder
	p := &progress{out: &out, terminal: true, expected: time.Second, begun: true, done: 1, steps: 1}
	p.stepBegan = time.Now().Add(-time.Minute)
	p.tick()
	if !strings.Contains(out.String(), "100% |"+strings.Repeat("█", 20)+"|") {
		t.Error(out.String())
	}
}
