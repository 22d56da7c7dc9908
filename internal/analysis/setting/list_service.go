package setting

// MaxInstances is the most instances of a service that lockbench starts.
const MaxInstances = 64

var service = []*Setting{
	{Flag: "url", Type: repeated(Type{Syntax: URL}), Common: true, Into: "Shop.URLs",
		Help: "test your own service, which sells at this `URL`; give one for each instance"},
	{
		Flag: "service",
		Type: command,
		Into: "Shop.Command",
		Help: "the `COMMAND` that runs one instance on {port}; lockbench also starts the servers that it names, " +
			"such as {redis}",
	},
	{Flag: "instances", Type: count(1, MaxInstances), Default: "2", Needs: "service", Into: "Shop.Copies",
		Help: "start `N` instances of --service"},
	{
		Flag:       "variant",
		Type:       list(parsed(variantName)),
		Into:       "Variants",
		Incidental: true,
		Help: "compare the designs of these `NAMES`, each on its own servers; {variant} is filled in the " +
			"commands, the URL and the flow",
	},
	{
		Flag: "setup",
		Type: command,
		Into: "Shop.Setup",
		Help: "a `COMMAND` that runs once, after the servers are up and before the instances start, such as your " +
			"migrations",
	},

	{
		Flag: "flow",
		Help: "a YAML `FILE` with the steps of a purchase of several requests; --url is then the service's base " +
			"address",
	},
	{Flag: "cancel", Type: percentage, Use: Sales & Service, Needs: "flow", Into: "Sale.Cancel",
		Help: "this `SHARE` of the buyers who got a unit, such as 20%, then run the flow's cancel steps"},
	{Flag: "method", Into: "Shop.Method",
		Help: "the request's HTTP `METHOD` (default: GET, or POST with --body)"},
	{Flag: "header", Type: repeated(Type{Syntax: Header}), Into: "Shop.Headers",
		Help: "a request `HEADER`, written as 'Name: value'"},
	{Flag: "body", Type: Type{Syntax: Body}, Into: "Shop.Body",
		Help: "the `TEXT` of the request's body; {buyer} and {item} are filled in here, in --url and in --header"},
	{Flag: "buyers",
		Help: "a CSV `FILE` with a row for each person; each column fills in {its_name}, and the first also {buyer}"},

	{Flag: "sold", Into: "Shop.Sold",
		Help: "a reply whose body matches this `REGEX` means that the buyer got a unit"},
	{Flag: "sold-out", Into: "Shop.SoldOut",
		Help: "a reply whose body matches this `REGEX` means that the stock is gone"},
	{Flag: "limit", Into: "Shop.Limit",
		Help: "a reply whose body matches this `REGEX` means that this person already has a unit"},
	{Flag: "sold-status", Type: statuses, Into: "Shop.SoldStatus",
		Help: "the HTTP `STATUSES` that mean that the buyer got a unit, such as 200,201"},
	{Flag: "sold-out-status", Type: statuses, Into: "Shop.SoldOutStatus",
		Help: "the HTTP `STATUSES` that mean that the stock is gone"},
	{Flag: "limit-status", Type: statuses, Into: "Shop.LimitStatus",
		Help: "the HTTP `STATUSES` that mean that this person already has a unit"},
	{
		Flag:    "again",
		Into:    "Shop.Again",
		SavedAs: "again_pattern",
		Help: "after a reply whose body matches this `REGEX`, such as busy, pause for --retry and send the " +
			"request again",
	},
	{Flag: "again-status", Type: statuses, Into: "Shop.AgainStatus",
		Help: "the HTTP `STATUSES` after which the request is sent again, such as 429"},

	{Flag: "before", Type: command, Into: "Shop.Before",
		Help: "a `COMMAND` that resets the service before each trial; {stock} in it is the stock to set"},
	{Flag: "settle", Type: duration(0), Default: "0", Into: "Shop.Settle",
		Help: "wait this `TIME` after the sale before counting the orders and the stock"},
	{Flag: "count-orders", Type: command, Into: "Shop.CountOrders",
		Help: "a `COMMAND` that prints the number of orders"},
	{Flag: "list-orders", Type: command, Into: "Shop.ListOrders",
		Help: "a `COMMAND` that prints the buyer of each order, one on each line"},
	{Flag: "count-stock", Type: repeated(command), Into: "Shop.CountStock",
		Help: "a `COMMAND` that prints the number of units left; give one for each place that keeps the stock"},
	{
		Flag: "count-pending",
		Type: command,
		Into: "Shop.CountPending",
		Help: "a `COMMAND` that prints how much accepted work is unfinished, such as a queue's length; the counts " +
			"are final at 0",
	},
}
