package cli

import (
	"slices"

	"github.com/lockbench/lockbench/internal/run/campaign"
	"github.com/lockbench/lockbench/internal/run/service"
	"github.com/lockbench/lockbench/internal/sys/usercommand"
	"github.com/lockbench/lockbench/internal/worker/board"
	"github.com/lockbench/lockbench/workload/httpshop"
)

func (f *saleFlags) defineService() {
	f.set.StringArray("url", nil, "test your own service at `URL`. Repeatable, once for each instance")
	f.set.String("service", "", "`CMD` that runs one instance on {port}; lockbench starts them, and the servers that it names, as {redis}")
	f.set.String("instances", "2", "`N` instances of --service")
	f.set.String("method", "", "HTTP `METHOD` (default: GET, or POST with --body)")
	f.set.StringArray("header", nil, "request header, as `'Name: value'`. Repeatable")
	f.set.String("body", "", "request body `TEXT`; {buyer} and {item} are filled in here, in --url and in --header")
	f.set.String("buyers", "", "CSV `FILE` with a row for each person; each column fills {its_name}, and the first also {buyer}")
	f.set.String("sold", "", "`REGEX` that the body of a sale's reply matches")
	f.set.String("sold-out", "", "`REGEX` that the body of a refusal matches")
	f.set.String("limit", "", "`REGEX` that the reply to a person who already has one matches")
	f.list("sold-status", "", "HTTP `STATUSES` of a sale's reply, as 200,201")
	f.list("sold-out-status", "", "HTTP `STATUSES` of a refusal")
	f.list("limit-status", "", "HTTP `STATUSES` of the reply to a person who already has one")
	f.set.String("before", "", "`CMD` that resets the service before each trial")
	f.set.String("settle", "0", "time `D` for the service to settle before it is counted")
	f.set.String("count-orders", "", "`CMD` that prints the service's number of orders")
	f.set.String("list-orders", "", "`CMD` that prints the buyer of each order, one to a line")
	f.set.String("count-stock", "", "`CMD` that prints the service's stock")
}

var (
	replyFlags   = []string{"sold", "sold-out", "limit", "sold-status", "sold-out-status", "limit-status"}
	serviceFlags = slices.Concat(replyFlags, []string{
		"service", "instances", "method", "header", "body", "buyers", "before", "settle", "count-orders", "list-orders", "count-stock",
	})
)

// shop is nil without --url.
func (f *saleFlags) shop() *service.Shop {
	if !f.given("url") {
		for _, name := range serviceFlags {
			f.refuse(f.given(name), "--%s describes a service: give its --url too", name)
		}
		return nil
	}
	statuses := listOf(wholeNumber(200, 599))
	shop := &service.Shop{
		Config: httpshop.Config{
			URLs: f.each("url"), Method: f.text("method"), Headers: f.each("header"), Body: f.text("body"),
			Sold: f.text("sold"), SoldOut: f.text("sold-out"), Limit: f.text("limit"),
			SoldStatus: parse(f, "sold-status", statuses), SoldOutStatus: parse(f, "sold-out-status", statuses), LimitStatus: parse(f, "limit-status", statuses),
		},
		Command:     parse(f, "service", usercommand.Split),
		Copies:      parse(f, "instances", wholeNumber(1, board.MaxInstances)),
		Before:      parse(f, "before", usercommand.Split),
		CountOrders: parse(f, "count-orders", usercommand.Split),
		ListOrders:  parse(f, "list-orders", usercommand.Split),
		CountStock:  parse(f, "count-stock", usercommand.Split),
		Settle:      parse(f, "settle", duration(0)),
		Remote:      f.given("remote") || f.given("workers"),
	}
	shop.AnyReply = !slices.ContainsFunc(replyFlags, f.given) && (shop.CountOrders != nil || shop.ListOrders != nil)
	f.refuse(f.given("instances") && !shop.Starts(), "--instances needs --service; for instances that already run, repeat --url")
	f.refuse(shop.Remote && shop.Starts(), "remote workers cannot reach what --service starts here: start the instances yourself, and repeat --url")
	f.refuse(shop.Remote && f.given("buyers"), "--buyers stays on this host, where remote workers cannot read it: run the workers here, with --procs")
	if err := shop.Check(); f.err == nil && !f.given("buyers") {
		f.err = err
	}
	return shop
}

// loadBuyers comes last, since a large file takes a while.
func (f *saleFlags) loadBuyers(c campaign.Config) {
	if f.err != nil || !f.given("buyers") {
		return
	}
	f.check("buyers", c.Shop.LoadBuyers(f.text("buyers")))
	if f.err == nil {
		f.err = c.Shop.Check()
	}
	if largest := c.Sale; f.err == nil && c.Search != campaign.SearchRate {
		largest.Clients, largest.Rate = slices.Max(c.Clients), slices.Max(append([]float64{0}, c.Rates...))
		f.err = c.Shop.CheckRows(largest)
	}
	if f.err != nil {
		c.Shop.Close()
	}
}

func (f *saleFlags) refuseForService(c campaign.Config) {
	if !runsService(c) {
		return
	}
	alone := len(c.Strategies) == 1
	f.refuse(alone && len(c.Faults) > 0, "no fault can reach inside a service: strike its instances with --service and --during, or test its lock through --exec")
	for _, name := range []string{"precheck", "hold", "pipeline", "segments"} {
		f.refuse(alone && f.given(name), "--%s has no effect on a service: leave it out", name)
	}
	f.refuse(alone && f.given("add-rtt") && !c.Shop.Reaches(), "--add-rtt has no effect on a service, unless --service names a server such as {redis}: leave it out")
	f.refuse(f.given("during") && !c.Shop.Starts(), "--during strikes only instances that lockbench starts: give --service")
	f.refuse(!alone && c.Sale.Stock == 0 && c.Sale.Duration == 0, "to compare a service with other strategies, give the --stock that it has")
	several := c.Search != "" || c.Repeat*len(c.Clients)*len(c.Holds)*max(1, len(c.Rates)) > 1
	f.refuse(several && c.Sale.Stock > 0 && c.Shop.Before == nil, "every trial needs the --stock to be there again: give --before a command that resets the service")
	f.refuse(c.Search == campaign.SearchRate && c.Shop.CountStock == nil,
		"capacity passes only loads that are safe, and a service that does not sell out shows that only through --count-stock: give it")
	f.refuse(c.Search == campaign.SearchClients && c.Shop.CountStock == nil && c.Sale.Stock == 0,
		"capacity passes only loads that are safe: give --stock or --count-stock to judge the service by")
	f.loadBuyers(c)
}
