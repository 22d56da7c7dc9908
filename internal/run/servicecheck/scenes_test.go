package servicecheck

import (
	"strings"
	"testing"

	"github.com/lockbench/lockbench/internal/run/service"
	"github.com/lockbench/lockbench/workload/httpshop"
)

func TestEveryPairRacesAndEachExperimentsNameLeadsBackToIt(t *testing.T) {
	flow := &httpshop.Flow{
		Steps: []httpshop.Step{{Name: "hold", SoldOut: httpshop.Match{Pattern: "gone"}}, {Name: "Pay now"}},
		Operations: []httpshop.Operation{
			{Name: "expire", After: []int{0}, Run: []string{"job"}},
			{Name: httpshop.CancelName, After: []int{1}},
		},
	}
	scenes := Config{Shop: &service.Shop{Config: httpshop.Config{Flow: flow}}}.scenes()
	var names []string
	for _, s := range scenes {
		names = append(names, strings.TrimSuffix(s.name+"/"+s.variant, "/"))
		for _, e := range s.experiments([]point{{name: "redis-get"}}, !s.crashes) {
			if sceneOf(e.String(), scenes) != s {
				t.Errorf("%s leads to another scene", e)
			}
		}
	}
	const want = `last-unit double-click two-buyers
		expire+expire pay-now+pay-now expire+pay-now pay-now+expire
		expire+expire/other-buyer pay-now+pay-now/other-buyer expire+pay-now/other-buyer pay-now+expire/other-buyer
		expire+hold/other-buyer hold+expire/other-buyer expire+hold/other-buyer/last-unit
		hold+expire/other-buyer/last-unit hold+expire/other-buyer/last-two-units
		cancel cancel+cancel/other-buyer cancel/other-buyer hold+cancel/other-buyer cancel/other-buyer/last-unit
		hold+cancel/other-buyer/last-unit hold+cancel/other-buyer/last-two-units
		crash crash/cancel`
	if got := strings.Join(names, " "); got != strings.Join(strings.Fields(want), " ") {
		t.Errorf("the scenes are %s", got)
	}
}

func TestAPersonClicksTwiceOnALaterStepThoughNoOperationMarksIt(t *testing.T) {
	flow := &httpshop.Flow{Steps: []httpshop.Step{
		{
			Name: "log in",
		},
		{Name: "hold", Together: true},
		{Name: "pay", Sold: httpshop.Match{Pattern: "paid"}},
		{Name: "ask"},
	}}
	var names []string
	for _, s := range (Config{Shop: &service.Shop{Config: httpshop.Config{Flow: flow}}}).scenes() {
		names = append(names, s.name)
	}
	if got := strings.Join(names, " "); got != "double-click two-buyers pay+pay crash" {
		t.Errorf("the scenes are %s", got)
	}
}

func TestARacesOrdersAreAllItsInterleavingsWithAndWithoutARefusedRequest(t *testing.T) {
	at := func(step string, status int, repliedAt int64) exchange {
		return exchange{httpshop.Reply{Status: status}, step, repliedAt - 1, repliedAt}
	}
	p := &play{calls: []*call{
		{exchanges: []exchange{at("hold", 200, 2), at("pay", 200, 8)}},
		{exchanges: []exchange{at("hold", 200, 4), at("pay", 409, 6)}, last: at("pay", 409, 6)},
	}}
	var whole, cut []string
	for _, o := range p.orders() {
		if o.stops[1] {
			cut = append(cut, o.turns)
		} else {
			whole = append(whole, o.turns)
		}
	}
	if len(whole) != 6 || whole[0] != "0110" || strings.Join(cut, " ") != "010 001 100" {
		t.Errorf("the orders are %v, and without the refused request %v", whole, cut)
	}
}
