package cli

import (
	"github.com/lockbench/lockbench/internal/run/campaign"
	"github.com/lockbench/lockbench/internal/run/service"
	"github.com/lockbench/lockbench/internal/sys/usercommand"
	"github.com/lockbench/lockbench/workload/httpshop"
)

func (f *saleFlags) defineService() {
	f.set.StringArray("url", nil, "test your own service at `URL`. Repeatable, once for each instance")
	f.set.String("sold", "", "`REGEX` that the body of a sale's reply matches")
	f.set.String("sold-out", "", "`REGEX` that the body of a refusal matches")
	f.set.String("method", "", "HTTP `METHOD` (default: GET, or POST with --body)")
	f.set.StringArray("header", nil, "request header, as `'Name: value'`. Repeatable")
	f.set.String("body", "", "request body `TEXT`; {buyer} and {item} are filled in here, in --url and in --header")
	f.set.String("before", "", "`CMD` that resets the service before each trial")
	f.set.String("settle", "0", "time `D` for the service to settle before it is counted")
	f.set.String("count-orders", "", "`CMD` that prints the service's number of orders")
	f.set.String("count-stock", "", "`CMD` that prints the service's stock")
}

// shop is nil without --url.
func (f *saleFlags) shop() *service.Shop {
	if !f.given("url") {
		for _, name := range []string{"sold", "sold-out", "method", "header", "body", "before", "settle", "count-orders", "count-stock"} {
			f.refuse(f.given(name), "--%s describes a service: give its --url too", name)
		}
		return nil
	}
	shop := &service.Shop{
		Config: httpshop.Config{
			URLs: f.each("url"), Method: f.text("method"), Headers: f.each("header"), Body: f.text("body"),
			Sold: f.text("sold"), SoldOut: f.text("sold-out"),
		},
		Before:      parse(f, "before", usercommand.Split),
		CountOrders: parse(f, "count-orders", usercommand.Split),
		CountStock:  parse(f, "count-stock", usercommand.Split),
		Settle:      parse(f, "settle", duration(0)),
	}
	if err := shop.Check(); f.err == nil {
		f.err = err
	}
	return shop
}

func (f *saleFlags) refuseForService(c campaign.Config) {
	if !runsService(c) {
		return
	}
	alone := len(c.Strategies) == 1
	f.refuse(alone && len(c.Faults) > 0, "no fault can reach inside a service: test its lock through --exec")
	for _, name := range []string{"add-rtt", "precheck", "hold", "pipeline"} {
		f.refuse(alone && f.given(name), "--%s has no effect on a service: leave it out", name)
	}
	f.refuse(!alone && c.Sale.Stock == 0 && c.Sale.Duration == 0, "to compare a service with other strategies, give the --stock that it has")
	several := c.Search != "" || c.Repeat*len(c.Clients)*len(c.Holds)*max(1, len(c.Rates)) > 1
	f.refuse(several && c.Sale.Stock > 0 && c.Shop.Before == nil, "every trial needs the --stock to be there again: give --before a command that resets the service")
	f.refuse(c.Search == campaign.SearchRate && c.Shop.CountStock == nil,
		"capacity passes only loads that are safe, and a service that does not sell out shows that only through --count-stock: give it")
	f.refuse(c.Search == campaign.SearchClients && c.Shop.CountStock == nil && c.Sale.Stock == 0,
		"capacity passes only loads that are safe: give --stock or --count-stock to judge the service by")
}
