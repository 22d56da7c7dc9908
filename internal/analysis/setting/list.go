package setting

import (
	"cmp"
	"time"

	"github.com/lockbench/lockbench/strategies"
)

// The limits of a run.
const (
	MaxClients = 100_000
	// MaxQueuedClients applies under a cap on threads.
	MaxQueuedClients = 10_000_000
	MaxRate          = 1_000_000
	MaxProcs         = 256
	MaxItems         = 1_000_000
)

// All are the settings, in the order of the help and of a result's label.
var All = allSettings()

// allSettings also gives each its topic's Use, unless it has its own.
func allSettings() (all []*Setting) {
	for _, topic := range Topics {
		for _, s := range topic.Settings {
			s.Use = cmp.Or(s.Use, topic.use)
			all = append(all, s)
		}
	}
	return all
}

// purchases are the jobs in which buyers buy: every sale, and the check of a service.
const purchases = Sales | Check&Service

// readApart stands for the field of a setting that the command line reads itself.
const readApart = ""

// ordinary are the traits of a setting that has none.
var ordinary Traits

// Each row has a flag, its type and its field; then its help; and then its traits.

var sale = []*Setting{
	{"strategy", list(text), readApart,
		"the `NAMES` of the strategies to run, or all (default: the usual ones; see lockbench list)",
		Traits{Use: Sales | Check&Locks, Common: true, SavedAs: "strategies", Incidental: true}},
	{"exec", repeated(Type{Syntax: NamedCommand}), readApart,
		"test your own lock through an adapter: `NAME=COMMAND`, or NAME:SERVER=COMMAND if it is not on Redis",
		Traits{Use: Everywhere & Locks, Common: true}},
	{"clients", list(count(1, MaxQueuedClients)), "Sale.Clients",
		"send `N` buyers; with --rate, at most N are served at once (for a service, as many as it takes)",
		Traits{Default: "200", DefaultIn: ByCommand{Faults: "20"}, Common: true, Label: "buyer"}},
	{"stock", count(1, 1_000_000_000), "Sale.Stock",
		"start with `N` units of each item; with --duration they are endless unless you give this",
		Traits{Default: "100", DefaultIn: ByCommand{Faults: "10"}, Use: purchases, Common: true}},
	{"hold", list(duration(0)), "Sale.Hold",
		"the `TIME` that a purchase works between reading the stock and writing it",
		Traits{Default: "1ms", Use: Sales & Locks, Common: true, Label: "hold %s"}},
	{"ttl", duration(time.Millisecond), "Sale.TTL",
		"the lease: a lock expires after this `TIME` unless it is renewed",
		Traits{Default: "10s", DefaultIn: ByCommand{Faults: "1s"}}},
	{"wait", duration(0), "Sale.Wait",
		"the timeout: a buyer gives up after waiting this `TIME` for the lock or the service; 0 tries once",
		Traits{Default: "30s", Use: purchases}},
	{"retry", parsed(Span(time.Microsecond)), "Sale.Retry",
		"the pause between two tries, with jitter: a fixed time, or `MIN..MAX` for one that doubles",
		Traits{Default: "2ms..250ms", Use: purchases}},
	{"skew", decimal(0, 100), "Sale.Skew",
		"make some items more popular, with the Zipf exponent `S`; at 0 all are equally popular",
		Traits{Default: "0"}},
	{"clicks", count(1, MaxClients), "Sale.Clicks",
		"each person clicks `N` times at once; above 1, a person may have only one unit",
		Traits{Default: "1", Use: purchases}},
	{"permits", list(count(1, 1_000_000)), "Sale.Permits",
		"the semaphore strategy admits `N` buyers at once",
		Traits{Default: "8", Use: Sales & Locks, Label: "permit", OnlySome: true}},
	{"readers", percentage, "Sale.Readers",
		"this `SHARE` of the attempts, such as 90%, only reads the stock; a read-write lock admits them together",
		Traits{Use: Sales & Locks, Default: "0"}},
	{"precheck", choice("precheck", "store", "flag", "off"), "Sale.Precheck",
		"skip the lock once the stock is gone; `HOW` a buyer learns of that is store (it reads the stock) or flag " +
			"(its process remembers)",
		Traits{Use: Sales & Locks}},
	{"store", choice("store", "redis", "mysql", "postgres"), "Store",
		"the `SERVER` that keeps the stock and the orders: redis, mysql or postgres",
		Traits{Default: "redis"}},
}

var load = []*Setting{
	{"duration", duration(time.Millisecond), "Sale.Duration",
		"run a steady sale for this `TIME`, in place of one rush of buyers",
		Traits{
			Use:       Sales | Check&Locks,
			Common:    true,
			DefaultIn: ByCommand{Capacity: "2s"},
			HelpIn: ByCommand{
				Capacity: "the `TIME` that each step of a search for the rate takes",
				Check:    "search each lock for this `TIME`, with more random sequences",
			},
		}},
	{"rate", list(decimal(0.001, MaxRate)), "Sale.Rate",
		"`N` buyers arrive each second, whether or not earlier ones were served (an open loop)",
		Traits{Use: Run | Faults, Common: true, SavedAs: "rates", Label: "%s/s"}},
	{"warmup", duration(0), "Sale.Warmup",
		"run for this `TIME` before measuring begins; before a rush, this is only for a service",
		Traits{DefaultIn: ByCommand{Capacity: "500ms"}}},
	{"ramp", duration(0), "Sale.Ramp",
		"spread the arrivals of a rush over this `TIME`",
		Traits{Default: "0"}},
	{"arrivals", choice("kind of arrivals", "poisson", "even", "spike"), "Arrivals",
		"`HOW` the buyers arrive: with --rate, poisson (at random) or even; with --ramp, " +
			"even (the default there) or spike (half of them in its first tenth)",
		Traits{Default: "poisson"}},
	{"patience", duration(time.Millisecond), "Sale.Patience",
		"a buyer stops waiting for the answer after this `TIME`, while the purchase goes on (default: never)",
		Traits{Use: Run | Capacity}},
	{"retries", count(0, 20), "Sale.Retries",
		"a buyer who got no answer in time, or an error, asks again as the same person, up to `N` times",
		Traits{Use: Run | Capacity, Default: "0"}},
	{"procs", list(count(1, MaxProcs)), "Sale.Procs",
		"share the buyers among `N` worker processes",
		Traits{Default: "4", Label: "process"}},
	{"items", list(count(1, MaxItems)), "Sale.Items",
		"sell `N` different items, each with a lock of its own",
		Traits{Default: "1", Label: "item"}},
	{"segments", list(count(1, 10_000)), "Sale.Segments",
		"split each item's stock into `N` parts, each with a lock of its own",
		Traits{Default: "1", Use: Sales & Locks, Label: "segment"}},
	{"threads", list(count(1, MaxClients)), "Sale.Threads",
		"each process works on at most `N` purchases at once, and the others queue (default: no limit)",
		Traits{Label: "thread"}},
	{"repeat", count(1, 1000), "Repeat",
		"measure each result `N` times; 6 or more give confidence intervals",
		Traits{Default: "1", Use: Run | Faults, Incidental: true}},
	{"search", choice("search", "rate", "clients"), "Search",
		"`WHAT` the search raises: rate (arrivals a second) or clients (buyers in one rush)",
		Traits{DefaultIn: ByCommand{Capacity: "rate"}, Use: Capacity}},
	{"target", decimal(1, MaxRate), "Target",
		"find how many instances it takes to serve `RATE` buyers a second, in place of the highest load",
		Traits{Use: Capacity, Common: true}},
	{
		"seed",
		count(0, strategies.MaxFence),
		"Sale.Seed",
		"the seed `N` for arrivals, items, retry pauses and random strikes (default: random)",
		Traits{
			Use:        Sales | Check&Locks,
			Incidental: true,
			HelpIn: ByCommand{
				Check: "the seed `N` for the random sequences (default: 1, or random with --duration)",
			},
		},
	},
}

var faults = []*Setting{
	{"fault", list(text), readApart,
		"the `NAMES` of faults to inject before the other buyers come, or all (see lockbench list)",
		Traits{DefaultIn: ByCommand{Faults: "all"}, Use: Run | Faults, SavedAs: "faults", Incidental: true}},
	{"during", list(text), readApart,
		"inject failures during the sale, each as `KIND@AT` or KIND@AT+LENGTH, or give random; " +
			"postgres:restart@1s and instance2:crash@1s name the victim (see lockbench list)",
		Traits{Common: true}},
	{"surge", decimal(1, 1000), "Sale.Surge",
		"during a surge, as in --during surge@3s+2s, buyers arrive `F` times as fast",
		Traits{Default: "5"}},
}

var check = []*Setting{
	{"promise", list(text), readApart,
		"the `NAMES` of the promises to check",
		Traits{Default: "all"}},
	{"experiment", text, readApart,
		"run only the experiment of this `NAME`, which a finding gives you",
		ordinary},
}

var output = []*Setting{
	{"require", list(text), readApart,
		"exit with status 1 unless every result meets these `TERMS`, such as 'safe,p99<50ms'",
		Traits{
			Common:     true,
			Incidental: true,
			HelpIn:     ByCommand{Check: "exit with status 1 unless every verdict is this `VERDICT`, such as safe"},
		}},
	{"out", repeated(text), readApart,
		"also save the report to this `FILE`: .json, .csv, .md, .html, .xml (JUnit) or .hlog",
		Traits{Common: true}},
	{
		"format",
		Type{Choices: []string{"table", "json", "csv", "markdown", "html", "junit", "benchstat", "hlog"}},
		readApart,
		"print the report in this `FORMAT`: table, json, csv, markdown, html, junit, benchstat or hlog",
		Traits{Default: "table"},
	},
	{"trace", onOrOff, "Trace",
		"show what each buyer of a small rush did, step by step",
		Traits{Use: Run | Faults, Incidental: true}},
	{"history", parsed(folder), "History",
		"save every event of each trial as CSV, in this `FOLDER`",
		Traits{Use: Run | Faults}},
}

var servers = []*Setting{
	{"redis", address, readApart,
		"use your own Redis at this `ADDRESS`: host:port, redis://, rediss:// or unix:// (or set LOCKBENCH_REDIS)",
		Traits{Common: true}},
	{"redlock", list(address), readApart,
		"the `ADDRESSES` of your own independent Redis servers for redlock (or set LOCKBENCH_REDLOCK)",
		ordinary},
	{"mysql", address, readApart,
		"use your own MySQL or MariaDB at this `ADDRESS`: a URL or a DSN (or set LOCKBENCH_MYSQL)",
		ordinary},
	{"postgres", address, readApart,
		"use your own PostgreSQL at this `ADDRESS`: a URL or key=value pairs (or set LOCKBENCH_POSTGRES)",
		ordinary},
	{"zookeeper", address, readApart,
		"use your own ZooKeeper at this `ADDRESS`: host:port,host:port/chroot (or set LOCKBENCH_ZOOKEEPER)",
		ordinary},
	{"etcd", address, readApart,
		"the `ADDRESSES` of your own etcd's members (or set LOCKBENCH_ETCD)",
		ordinary},
	{"tls-ca", text, readApart,
		"the PEM `FILE` of the authority that signed your servers' certificates",
		ordinary},
	{"embedded", onOrOff, "Servers.Embedded",
		"use the embedded Redis (miniredis) even if a real one is installed",
		ordinary},
	{"pool", list(count(1, MaxClients)), "Sale.Pool",
		"each process opens up to `N` connections to each server (default: 64 to Redis, 10 to SQL)",
		Traits{Use: Sales, Label: "connection"}},
	{"pipeline", onOrOff, "Sale.Pipeline",
		"let the buyers of a process share pipelined Redis connections",
		Traits{Use: Sales & Locks}},
	{"add-rtt", list(duration(0)), "Sale.AddRTT",
		"add this `TIME` to every round trip to a server, or give each its own, as in redis=500us,mysql=2ms",
		Traits{Default: "0", Use: Sales, Label: "RTT +%s"}},
}

var remote = []*Setting{
	{"listen", text, readApart,
		"the `ADDRESS` at which remote workers join, such as :7700; set LOCKBENCH_TOKEN too",
		ordinary},
	{"remote", count(1, MaxProcs), readApart,
		"wait for `N` workers to join (see lockbench worker --help), in place of starting them here",
		ordinary},
	{"join-timeout", duration(time.Millisecond), readApart,
		"the longest `TIME` to wait for all remote workers to join",
		Traits{Default: "5m"}},
}
