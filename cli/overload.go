package cli

import (
	"github.com/lockbench/lockbench/internal/analysis/setting"
	"github.com/lockbench/lockbench/internal/fault"
	"github.com/lockbench/lockbench/internal/run/campaign"
)

// readArrivals settles how the buyers come, and refuses what contradicts it.
func (f *saleFlags) readArrivals(c *campaign.Config) {
	openLoop := c.Sale.Rate > 0 || c.Search == campaign.SearchRate
	sale, surges := &c.Sale, c.During.Has((*fault.Kind).IsSurge)
	sale.EvenArrivals, sale.Spike = f.arrivals() == "even", f.arrivals() == "spike"
	if !surges {
		sale.Surge = 0
	}
	f.refuse(sale.Spike && sale.Ramp == 0, "--arrivals spike needs --ramp: say how long the buyers of the rush keep arriving. For more buyers during a steady sale, use --during surge@AT+LENGTH")
	f.refuse(f.given("arrivals") && !openLoop && !sale.Spike && (!sale.EvenArrivals || sale.Ramp == 0),
		"--arrivals %s needs --rate: only an open loop has such arrivals", f.arrivals())
	f.refuse(f.given("surge") && !surges, "--surge says how large a surge is: say when it comes too, as in --during surge@3s+2s")
	f.refuse(surges && !openLoop, "a surge multiplies the arrivals of an open loop: give --rate and --duration. For a rush, use --ramp with --arrivals spike")
	f.refuse(surges && c.Sweep.Max("rate")*sale.Surge > setting.MaxRate, "the surge would bring more than %d buyers a second, which is the limit: lower --rate or --surge", setting.MaxRate)
	f.refuse(sale.Impatient() && len(c.Faults) > 0, "--fault plays a fixed scene, whose buyers neither stop waiting nor retry: use --during with --patience and --retries")
}
