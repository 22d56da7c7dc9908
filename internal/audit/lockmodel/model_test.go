package lockmodel

import (
	"fmt"
	"testing"
)

func TestWhoMayHoldTogether(t *testing.T) {
	// Each string has a row for 0 to 3 exclusive holders, and in it a mark for 0 to 3 shared ones.
	for model, want := range map[Model]string{
		{}:                "[yy-- y--- ---- ----]",
		{Permits: 1}:      "[yy-- y--- ---- ----]",
		{Permits: 3}:      "[yyyy yyy- yy-- y---]",
		{ReadWrite: true}: "[yyyy y--- ---- ----]",
	} {
		rows := make([]string, 4)
		for exclusive := range rows {
			for shared := range 4 {
				rows[exclusive] += map[bool]string{true: "y", false: "-"}[model.Allows(Holders{exclusive, shared})]
			}
		}
		got := fmt.Sprint(rows)
		if got != want {
			t.Errorf("%s allows %s, want %s", model, got, want)
		}
		full := Holders{Exclusive: model.Capacity()}
		if !model.Allows(full) || model.Admits(full, true) || model.Admits(full, false) {
			t.Errorf("%s is not full with %d holders", model, full.Exclusive)
		}
	}
}
