package cli

import (
	"slices"
	"strings"

	"github.com/lockbench/lockbench/internal/fault"
	"github.com/lockbench/lockbench/internal/run/campaign"
	"github.com/lockbench/lockbench/internal/run/plan"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/workload/httpshop"
)

const maxPrepared = 1_000_000

var replyFlags = []string{"sold", "sold-out", "limit", "sold-status", "sold-out-status", "limit-status"}

// readShops completes the service's description, and makes a shop of each variant.
func (f *commandFlags) readShops() {
	shop := f.Shop
	if shop == nil {
		return
	}
	shop.Remote = f.given("remote", "workers")
	shop.Flow = f.flow()
	tells := f.given(replyFlags...) || shop.Flow != nil && shop.Flow.Tells()
	shop.AnyReply = !tells && (shop.CountOrders != nil || shop.ListOrders != nil || f.Command == results.CommandCheck)
	f.refuse(shop.Remote && shop.Starts(),
		"remote workers cannot reach what --service starts here: start the instances yourself, and repeat --url")
	f.refuse(shop.Remote && shop.RunsCommands(),
		"remote workers run no operation's command: take its share away, or run the workers here, with --procs")
	f.refuse(shop.Remote && f.given("buyers"),
		"--buyers stays on this host, where remote workers cannot read it: run the workers here, with --procs")
	f.refuse(shop.CountPending != nil && !shop.Counted() && !shop.HasInvariants(),
		"--count-pending tells when the counts are final, so it needs a count: give --list-orders, --count-orders "+
			"or --count-stock")
	if f.err != nil {
		return
	}
	f.Shops, f.err = shop.Variants(f.Variants, f.given("buyers"))
	if f.err == nil {
		f.Shop = f.Shops[0]
	}
	if !f.given("cancel") && shop.Cancels() && !shop.AnyReply { // the flow's share means the same
		isCancel := func(o httpshop.Operation) bool { return o.Name == httpshop.CancelName }
		f.Cancel = shop.Flow.Operations[slices.IndexFunc(shop.Flow.Operations, isCancel)].Share
	}
	if !f.given("buyers") { // or else their columns must be known first
		for _, variant := range f.Shops {
			f.fail(variant.Check())
		}
	}
}

// loadBuyers comes last, since a large file takes a while.
func (f *commandFlags) loadBuyers() {
	for _, shop := range f.Shops {
		if f.err == nil && f.given("buyers") {
			f.check("buyers", shop.LoadBuyers(f.text("buyers")))
			f.fail(shop.Check())
		}
	}
	if f.err == nil && f.Command != results.CommandCheck && f.Search != campaign.SearchRate {
		largest := f.Sale
		largest.Clients = int(f.Max("clients"))
		largest.Rate = f.Max("rate")
		f.err = f.Shop.CheckRows(largest)
	}
	for _, shop := range f.Shops {
		if f.err != nil {
			shop.Close()
		}
	}
}

func (f *commandFlags) refuseForService() {
	shop := f.Shop
	alone := !f.hasDesign
	f.refuse(alone && len(f.Faults) > 0,
		"no fault can reach inside a service: strike its instances with --service and --during, or test its lock "+
			"through --exec")
	f.refuse(alone && f.given("add-rtt") && !shop.Reaches(),
		"--add-rtt has no effect on a service, unless --service names a server such as {redis}: leave it out")
	f.refuse(f.During.Has((*fault.Kind).Breaks) && !shop.Starts(),
		"--during strikes only instances that lockbench starts: give --service")
	f.refuse(!alone && f.Stock == 0 && f.Duration == 0,
		"to compare a service with other strategies, give the --stock that it has")
	warmsUp := f.Warmup > 0 && f.Duration == 0
	given := func(kind strategies.Server) bool { return f.Servers.Given[kind] != "" }
	private := shop.Starts() && !slices.ContainsFunc(shop.Servers(), given)
	several := f.Search != "" || f.Repeat*f.Combinations(maxResults) > 1 || len(f.Shops) > 1 && !private
	restores := private && shop.Reaches() && shop.Before == nil
	for _, variant := range f.Shops {
		variant.Restores = restores && (several || warmsUp)
	}
	resets := restores || shop.Before != nil
	f.refuse(several && f.Stock > 0 && !resets,
		"this run has several trials, and each needs the full --stock: give --before a command that resets the service")
	f.refuse(f.Search == campaign.SearchRate && shop.CountStock == nil && !shop.HasInvariants(),
		"capacity must check that each load is safe, so it needs the service's stock: "+
			"give --count-stock, or invariants")
	f.refuse(f.Search == campaign.SearchClients && shop.CountStock == nil && f.Stock == 0,
		"capacity passes only loads that are safe: give --stock or --count-stock to judge the service by")
	f.refuse(warmsUp && !resets,
		"a warm-up before a rush uses up the stock: give --before a command that resets the service")
	f.refuse(f.Cancel > 0 && !shop.Cancels(),
		"--cancel needs the steps that give an order back: list them in the flow, under cancel")
	f.refuse(f.Cancel > 0 && shop.AnyReply,
		"--cancel needs to know who has bought: give a step of the flow a sold pattern")
	f.refuse(shop.RacingStep() > 0 && f.Duration == 0 && f.Max("clients") > maxPrepared,
		"at most %d buyers can wait for the step with together, each with their own cookies: lower --clients",
		maxPrepared)
	f.loadBuyers()
}

var flowReader = plan.FlowReader{Lookup: environmentFor("body")}

// flow is nil without --flow.
func (f *commandFlags) flow() *httpshop.Flow {
	if !f.given("flow") {
		return nil
	}
	for _, name := range append([]string{"method", "body", "again", "again-status"}, replyFlags...) {
		f.refuse(f.given(name),
			"--%s describes a single request, and --flow has several: write it as the key %[1]s of a step", name)
	}
	flow := f.inlineFlow
	if flow == nil {
		flow = parse(f, "flow", readFlow)
	}
	if flow == nil {
		return nil
	}
	for _, step := range flow.AllSteps() {
		learnFlag("url", step.URL)
		learnFlag("body", step.Body)
		for _, line := range step.Headers {
			learnFlag("header", line)
		}
	}
	for _, operation := range flow.Operations {
		secrets.Passwords(strings.Join(operation.Run, " "))
	}
	return flow
}

func readFlow(path string) (flow *httpshop.Flow, _ error) {
	text, err := readText(path)
	if err == nil {
		flow, err = flowReader.Parse(text)
	}
	if err != nil {
		return nil, inFile(path, "a YAML file that lists the steps", err)
	}
	flow.File = path
	return flow, nil
}
