//go:build long

package servicecheck

import (
	"maps"
	"testing"

	"github.com/lockbench/lockbench/internal/testutil/racyshop"
	"github.com/lockbench/lockbench/internal/testutil/servertest"
	"github.com/lockbench/lockbench/workload/httpshop"
)

func withCancel(_ *testing.T, c *Config) {
	c.Shop.Config = httpshop.Config{URLs: []string{base}, Flow: &httpshop.Flow{
		Steps: []httpshop.Step{
			{
				Name:    "buy",
				URL:     "/buy?user={buyer}",
				Sold:    httpshop.Match{Pattern: racyshop.Bought},
				SoldOut: httpshop.Match{Pattern: racyshop.SoldOut},
			},
		},
		Operations: []httpshop.Operation{
			{
				Name:  httpshop.CancelName,
				After: []int{0},
				Steps: []httpshop.Step{{Name: "cancel", URL: "/cancel?user={buyer}"}},
			},
		},
	}}
	c.OneEach = false
}

func TestAWholeSearchBreaksOnlyThePromisesThatAShopDoesNotKeep(t *testing.T) {
	all := map[string]trial{
		"sound on MySQL and Redis": {design: racyshop.Sound, servers: "{redis} {mysql}"},
		"sound on PostgreSQL":      {design: racyshop.Sound, servers: "{postgres}"},
		"sound on Redis":           {design: racyshop.Sound, servers: "{redis}"},
		"a sound queue":            {design: racyshop.Queue, servers: "{redis}"},
		"a sound cancel":           {design: racyshop.Sound, servers: "{redis}", change: withCancel},
		"two commits": {
			design:  racyshop.TwoCommits,
			servers: "{postgres}",
			only:    crash,
			want:    map[string]string{crash: "crash/postgres-commit-after-update-stock/reply-lost"},
		},
		"no lock": {design: racyshop.TakesNoLock, servers: "{postgres}", want: map[string]string{
			stock: "last-unit/postgres-select-orders", oneEach: "double-click/postgres-update-stock",
		}},
		"a serialization failure": {
			design:  racyshop.FailsToSerialize,
			servers: "{postgres}",
			want:    map[string]string{replies: "last-unit/postgres-select-orders"},
			shows:   "could not serialize",
		},
		"a connection that is compressed": {
			design:  racyshop.Compresses,
			servers: "{mysql}",
			only:    stock,
			want:    everyPromise("the service's connection to {mysql} is compressed"),
		},
		"a server that lockbench does not know of": {
			design: racyshop.Sound,
			want:   everyPromise("the purchase sent no request to a server that lockbench can see"),
			change: func(t *testing.T, c *Config) {
				c.Shop.Command = append(c.Shop.Command, servertest.Start(t, "redis").Addresses[0])
			},
		},
		"a consumer that dies before it acknowledges": {
			design:  racyshop.Queue,
			servers: "{redis}",
			only:    "crash/redis-lrem-working",
		},
		"a stock that is bought down, and not counted": {
			design:  racyshop.Sound,
			servers: "{redis}",
			only:    "last-unit/redis-eval-stock",
			change: func(_ *testing.T, c *Config) {
				c.Shop.Before, c.Stock, c.Shop.CountStock = get("/reset?stock=6"), 6, nil
			},
		},
		"a cancel that counts twice": {
			design:  racyshop.CancelsTwice,
			servers: "{redis}",
			change:  withCancel,
			want:    map[string]string{stock: "cancel/redis-eval-orders"},
			shows:   "--count-stock went from 3 to 4, but the orders are 0.",
		},
	}
	maps.Copy(all, flawed)
	runAll(t, all)
}
