package cli

import (
	"slices"
	"strings"
	"testing"

	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/strategies/memlock"
)

func TestAUsersStrategyTakesThePlaceOfANewerBuiltInOnce(t *testing.T) {
	for _, name := range append(slices.Clone(yielding), "Queue") {
		own := memlock.Local()
		own.Name = name
		known, err := newCatalog([]strategies.Strategy{own})
		alike := slices.DeleteFunc(known.Names(), func(other string) bool { return !strings.EqualFold(other, name) })
		if entry, _ := known.Find(name); err != nil || !entry.UsersOwn || len(alike) != 1 {
			t.Errorf("%s: %v, %v", name, alike, err)
		}
		if _, err := newCatalog([]strategies.Strategy{own, own}); err == nil {
			t.Errorf("%s was accepted twice", name)
		}
	}
}
