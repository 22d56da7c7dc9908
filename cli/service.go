package cli

import (
	"cmp"
	"slices"

	"github.com/lockbench/lockbench/internal/fault"
	"github.com/lockbench/lockbench/internal/run/campaign"
	"github.com/lockbench/lockbench/internal/run/coordinator"
	"github.com/lockbench/lockbench/internal/worker/catalog"
	"github.com/lockbench/lockbench/results"
)

const maxPrepared = 1_000_000

var replyFlags = []string{"sold", "sold-out", "limit", "sold-status", "sold-out-status", "limit-status"}

// readShops completes the service's description, and makes a shop of each variant.
func (f *saleFlags) readShops(c *campaign.Config) {
	shop := c.Shop
	if shop == nil {
		return
	}
	shop.Remote = f.given("remote") || f.given("workers")
	shop.Flow = f.flow()
	tells := slices.ContainsFunc(replyFlags, f.given) || shop.Flow != nil && shop.Flow.Tells()
	shop.AnyReply = !tells && (shop.CountOrders != nil || shop.ListOrders != nil || f.command == results.CommandCheck)
	f.refuse(shop.Remote && shop.Starts(), "remote workers cannot reach what --service starts here: start the instances yourself, and repeat --url")
	f.refuse(shop.Remote && f.given("buyers"), "--buyers stays on this host, where remote workers cannot read it: run the workers here, with --procs")
	f.refuse(shop.CountPending != nil && !shop.Counted(), "--count-pending tells when the counts are final, so it needs a count: give --list-orders, --count-orders or --count-stock")
	if f.err == nil {
		c.Shops, f.err = shop.Variants(c.Variants, f.given("buyers"))
	}
	for _, c.Shop = range slices.Backward(c.Shops) {
		if f.err == nil && !f.given("buyers") {
			f.err = c.Shop.Check()
		}
	}
}

// fitDefaultsForService settles the stock, which is otherwise unknown, and the size of an open loop.
func (f *saleFlags) fitDefaultsForService(c *campaign.Config) {
	if !f.given("stock") && !c.Shop.SetsStock() {
		c.Sale.Stock = 0
	}
	if openLoop := c.Sale.Rate > 0 || c.Search == campaign.SearchRate; openLoop && !f.given("clients") && onlyService(*c) {
		c.Sweep["clients"] = []any{coordinator.MostOpenRequests(int(c.Sweep.Min("procs")), c.Shop.Instances())}
	}
}

// loadBuyers comes last, since a large file takes a while.
func (f *saleFlags) loadBuyers(c campaign.Config) {
	largest := c.Sale
	largest.Clients = int(c.Sweep.Max("clients"))
	largest.Rate = c.Sweep.Max("rate")
	for _, shop := range c.Shops {
		if f.err == nil && f.given("buyers") {
			f.check("buyers", shop.LoadBuyers(f.text("buyers")))
			f.err = cmp.Or(f.err, shop.Check())
		}
	}
	if f.err == nil && c.Search != campaign.SearchRate {
		f.err = c.Shop.CheckRows(largest)
	}
	for _, shop := range c.Shops {
		if f.err != nil {
			shop.Close()
		}
	}
}

// onlyService tells whether no other strategy is compared with the service.
func onlyService(c campaign.Config) bool {
	return !slices.ContainsFunc(c.Strategies, func(e catalog.Entry) bool { return !e.Service })
}

func (f *saleFlags) refuseForService(c campaign.Config) {
	if !runsService(c) {
		return
	}
	alone := onlyService(c)
	f.refuse(alone && len(c.Faults) > 0, "no fault can reach inside a service: strike its instances with --service and --during, or test its lock through --exec")
	f.refuse(alone && f.given("add-rtt") && !c.Shop.Reaches(), "--add-rtt has no effect on a service, unless --service names a server such as {redis}: leave it out")
	f.refuse(c.During.Has((*fault.Kind).Breaks) && !c.Shop.Starts(), "--during strikes only instances that lockbench starts: give --service")
	f.refuse(!alone && c.Sale.Stock == 0 && c.Sale.Duration == 0, "to compare a service with other strategies, give the --stock that it has")
	several := c.Search != "" || c.Repeat*c.Sweep.Size(maxResults) > 1
	several = several || len(c.Shops) > 1 && !c.Shop.Starts()
	f.refuse(several && c.Sale.Stock > 0 && c.Shop.Before == nil, "this run has several trials, and each needs the full --stock: give --before a command that resets the service")
	f.refuse(c.Search == campaign.SearchRate && c.Shop.CountStock == nil,
		"capacity must check that each load is safe, and for that it needs the service's stock: give --count-stock")
	f.refuse(c.Search == campaign.SearchClients && c.Shop.CountStock == nil && c.Sale.Stock == 0,
		"capacity passes only loads that are safe: give --stock or --count-stock to judge the service by")
	f.refuse(c.Sale.Warmup > 0 && c.Sale.Duration == 0 && c.Shop.Before == nil, "a warm-up before a rush uses up the stock: give --before a command that resets the service")
	f.refuse(c.Sale.Cancel > 0 && !c.Shop.Cancels(), "--cancel needs the steps that give an order back: list them in the flow, under cancel")
	f.refuse(c.Sale.Cancel > 0 && c.Shop.AnyReply, "--cancel needs to know who has bought: give a step of the flow a sold pattern")
	f.refuse(c.Shop.Prepares() && c.Sale.Duration == 0 && c.Sweep.Max("clients") > maxPrepared,
		"at most %d buyers can wait for the step with together, each with their own cookies: lower --clients", maxPrepared)
	f.loadBuyers(c)
}
