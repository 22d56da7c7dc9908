package catalog

import (
	"context"

	"github.com/lockbench/lockbench/internal/worker/shopper"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/workload"
)

// Service is the entry of --url. Its count needs the user's commands, so the
// coordinator's side adds that.
func Service() Entry {
	return Entry{
		Strategy: strategies.Strategy{Name: "http", Summary: "your own service, at --url"},
		Design: Design{Service: true, seller: func(ctx context.Context, o *Opening) (workload.Seller, error) {
			seller, err := shopper.Open(ctx, o.Plan, &o.StoreMeter)
			if err == nil {
				o.keep(seller)
			}
			return seller, err
		}},
	}
}
