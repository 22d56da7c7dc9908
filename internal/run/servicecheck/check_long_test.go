//go:build long

package servicecheck

import (
	"maps"
	"testing"

	"github.com/lockbench/lockbench/internal/testutil/racyshop"
)

func TestAWholeSearchBreaksOnlyThePromisesThatAShopDoesNotKeep(t *testing.T) {
	all := map[string]trial{
		"sound on MySQL and Redis": {design: racyshop.Sound, servers: "{redis} {mysql}"},
		"sound on PostgreSQL":      {design: racyshop.Sound, servers: "{postgres}"},
		"sound on Redis":           {design: racyshop.Sound, servers: "{redis}"},
		"a sound queue":            {design: racyshop.Queue, servers: "{redis}"},
		"a sound cancel":           {design: racyshop.Sound, servers: "{redis}", change: withCancel},
		"two commits":              {design: racyshop.TwoCommits, servers: "{postgres}", only: crash, want: map[string]string{crash: "crash/postgres-commit-after-update-stock/reply-lost"}},
		"no lock": {design: racyshop.TakesNoLock, servers: "{postgres}", want: map[string]string{
			stock: "last-unit/postgres-select-orders", oneEach: "double-click/postgres-update-stock",
		}},
	}
	maps.Copy(all, flawed)
	runAll(t, all)
}
