package setting

// MaxInstances is the most instances of a service that lockbench starts.
const MaxInstances = 64

var service = []*Setting{
	{Flag: "url", Type: repeated(Type{Syntax: URL}), Use: Service, Common: true, Into: "Shop.URLs",
		Help: "test your own service, which sells at this `URL`; give one for each instance"},
	{Flag: "service", Type: command, Use: Service, Common: true, Into: "Shop.Command",
		Help: "the `COMMAND` that runs one instance on {port}; lockbench also starts the servers that it names, such as {redis}"},
	{Flag: "instances", Type: count(1, MaxInstances), Default: "2", Use: Service, Needs: []string{"service"}, Into: "Shop.Copies",
		Help: "start `N` instances of --service"},

	{Flag: "method", Type: text, Use: Service, Into: "Shop.Method",
		Help: "the request's HTTP `METHOD` (default: GET, or POST with --body)"},
	{Flag: "header", Type: repeated(Type{Syntax: Header}), Use: Service, Into: "Shop.Headers",
		Help: "a request `HEADER`, written as 'Name: value'"},
	{Flag: "body", Type: Type{Syntax: Body}, Use: Service, Into: "Shop.Body",
		Help: "the `TEXT` of the request's body; {buyer} and {item} are filled in here, in --url and in --header"},
	{Flag: "buyers", Type: text, Use: Service,
		Help: "a CSV `FILE` with a row for each person; each column fills in {its_name}, and the first also {buyer}"},

	{Flag: "sold", Type: text, Use: Service, Into: "Shop.Sold",
		Help: "a reply whose body matches this `REGEX` means that the buyer got a unit"},
	{Flag: "sold-out", Type: text, Use: Service, Into: "Shop.SoldOut",
		Help: "a reply whose body matches this `REGEX` means that the stock is gone"},
	{Flag: "limit", Type: text, Use: Service, Into: "Shop.Limit",
		Help: "a reply whose body matches this `REGEX` means that this person already has a unit"},
	{Flag: "sold-status", Type: statuses, Use: Service, Into: "Shop.SoldStatus",
		Help: "the HTTP `STATUSES` that mean that the buyer got a unit, such as 200,201"},
	{Flag: "sold-out-status", Type: statuses, Use: Service, Into: "Shop.SoldOutStatus",
		Help: "the HTTP `STATUSES` that mean that the stock is gone"},
	{Flag: "limit-status", Type: statuses, Use: Service, Into: "Shop.LimitStatus",
		Help: "the HTTP `STATUSES` that mean that this person already has a unit"},

	{Flag: "before", Type: command, Use: Service, Into: "Shop.Before",
		Help: "a `COMMAND` that resets the service before each trial"},
	{Flag: "settle", Type: duration(0), Default: "0", Use: Service, Into: "Shop.Settle",
		Help: "wait this `TIME` after the sale before counting the orders and the stock"},
	{Flag: "count-orders", Type: command, Use: Service, Into: "Shop.CountOrders",
		Help: "a `COMMAND` that prints the number of orders"},
	{Flag: "list-orders", Type: command, Use: Service, Into: "Shop.ListOrders",
		Help: "a `COMMAND` that prints the buyer of each order, one on each line"},
	{Flag: "count-stock", Type: repeated(command), Use: Service, Into: "Shop.CountStock",
		Help: "a `COMMAND` that prints the number of units left; give one for each place that keeps the stock"},
	{Flag: "count-pending", Type: command, Use: Service, Into: "Shop.CountPending",
		Help: "a `COMMAND` that prints how much accepted work is unfinished, such as a queue's length; the counts are final at 0"},
}
