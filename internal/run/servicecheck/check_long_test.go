//go:build long

package servicecheck

import (
	"maps"
	"testing"

	"github.com/lockbench/lockbench/internal/testutil/servertest"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/workload/httpshop"
)

func withCancel(_ *testing.T, c *Config) {
	c.Config = httpshop.Config{URLs: []string{base}, Flow: &httpshop.Flow{
		Steps: []httpshop.Step{
			{
				Name:    "buy",
				URL:     "/buy?user={buyer}",
				Sold:    httpshop.Match{Pattern: saysBought},
				SoldOut: httpshop.Match{Pattern: saysSoldOut},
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
		"sound on MySQL and Redis": {design: sound, servers: "{redis} {mysql}"},
		"sound on PostgreSQL":      {design: sound, servers: "{postgres}"},
		"sound on Redis":           {design: sound, servers: "{redis}"},
		"a sound queue":            {design: queues, servers: "{redis}"},
		"a sound cancel":           {design: sound, servers: "{redis}", change: withCancel},
		"two commits": {
			design:  twoCommits,
			servers: "{postgres}",
			only:    crash,
			want:    map[string]string{crash: "crash/postgres-commit-after-update-stock/reply-lost"},
		},
		"no lock": {design: takesNoLock, servers: "{postgres}", want: map[string]string{
			stock: "last-unit/postgres-select-orders", oneEach: "double-click/postgres-update-stock",
		}},
		"a serialization failure": {
			design:  failsToSerialize,
			servers: "{postgres}",
			want:    map[string]string{replies: "last-unit/postgres-select-orders"},
			shows:   "could not serialize",
		},
		"a connection that is compressed": {
			design:  compresses,
			servers: "{mysql}",
			only:    stock,
			want:    everyPromise("the service's connection to {mysql} is compressed"),
		},
		"a server that lockbench does not know of": {
			design: sound,
			want:   everyPromise("the purchase sent no request to a server that lockbench can see"),
			change: func(t *testing.T, c *Config) {
				c.Command = append(c.Command, servertest.Start(t, "redis").Addresses[0])
			},
		},
		"a consumer that dies before it acknowledges": {
			design:  queues,
			servers: "{redis}",
			only:    "crash/redis-lrem-working",
		},
		"a stock that is bought down, and not counted": {
			design:  sound,
			servers: "{redis}",
			only:    "last-unit/redis-eval-stock",
			change: func(_ *testing.T, c *Config) {
				c.Before, c.Stock, c.CountStock = get("/reset?stock=6"), 6, nil
			},
		},
		"a cancel that counts twice": {
			design:  cancelsTwice,
			servers: "{redis}",
			change:  withCancel,
			want:    map[string]string{stock: "cancel/redis-eval-orders"},
			shows:   "--count-stock went from 3 to 4, but the orders are 0.",
		},
	}
	maps.Copy(all, flawed)
	runAll(t, all)
}

func TestEachRequestOfALongPurchaseIsHeldInEachScene(t *testing.T) {
	var result results.Result
	trial{design: readsMuch, servers: "{redis} {mysql}", only: "stock,one-each,replies", saw: &result}.run(t)
	// Each of three scenes holds each request, and none, on the other instance and on the same one.
	if want := 3 * (15 + 1) * 2; result.Experiments != want {
		t.Errorf("check ran %d experiments, and not %d", result.Experiments, want)
	}
}
