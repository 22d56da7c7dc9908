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

var sale = []*Setting{
	{
		Flag:       "strategy",
		Type:       list(text),
		Use:        Sales | Check&Locks,
		Common:     true,
		SavedAs:    "strategies",
		Incidental: true,
		Help:       "the `NAMES` of the strategies to run, or all (default: the usual ones; see lockbench list)",
	},
	{Flag: "exec", Type: repeated(Type{Syntax: NamedCommand}), Use: Everywhere & Locks, Common: true,
		Help: "test your own lock through an adapter: `NAME=COMMAND`, or NAME:SERVER=COMMAND if it is not on Redis"},
	{
		Flag:      "clients",
		Type:      list(count(1, MaxQueuedClients)),
		Default:   "200",
		DefaultIn: ByCommand{Faults: "20"},
		Common:    true,
		Into:      "Sale.Clients",
		Label:     "buyer",
		Help:      "send `N` buyers; with --rate, at most N are served at once (for a service, as many as it takes)",
	},
	{Flag: "stock", Type: count(1, 1_000_000_000), Default: "100", DefaultIn: ByCommand{Faults: "10"},
		Use: purchases, Common: true, Into: "Sale.Stock",
		Help: "start with `N` units of each item; with --duration they are endless unless you give this"},
	{
		Flag:    "hold",
		Type:    list(duration(0)),
		Default: "1ms",
		Use:     Sales & Locks,
		Common:  true,
		Into:    "Sale.Hold",
		Label:   "hold %s",
		Help:    "the `TIME` that a purchase works between reading the stock and writing it",
	},
	{
		Flag:      "ttl",
		Type:      duration(time.Millisecond),
		Default:   "10s",
		DefaultIn: ByCommand{Faults: "1s"},
		Into:      "Sale.TTL",
		Help:      "the lease: a lock expires after this `TIME` unless it is renewed",
	},
	{Flag: "wait", Type: duration(0), Default: "30s", Use: purchases, Into: "Sale.Wait",
		Help: "the timeout: a buyer gives up after waiting this `TIME` for the lock or the service; 0 tries once"},
	{
		Flag:    "retry",
		Type:    parsed(Span(time.Microsecond)),
		Default: "2ms..250ms",
		Use:     purchases,
		Into:    "Sale.Retry",
		Help:    "the pause between two tries, with jitter: a fixed time, or `MIN..MAX` for one that doubles",
	},
	{Flag: "skew", Type: decimal(0, 100), Default: "0", Into: "Sale.Skew",
		Help: "make some items more popular, with the Zipf exponent `S`; at 0 all are equally popular"},
	{Flag: "clicks", Type: count(1, MaxClients), Default: "1", Use: purchases, Into: "Sale.Clicks",
		Help: "each person clicks `N` times at once; above 1, a person may have only one unit"},
	{
		Flag:     "permits",
		Type:     list(count(1, 1_000_000)),
		Default:  "8",
		Use:      Sales & Locks,
		Into:     "Sale.Permits",
		Label:    "permit",
		OnlySome: true,
		Help:     "the semaphore strategy admits `N` buyers at once",
	},
	{
		Flag:    "readers",
		Type:    percentage,
		Use:     Sales & Locks,
		Default: "0",
		Into:    "Sale.Readers",
		Help: "this `SHARE` of the attempts, such as 90%, only reads the stock; a read-write lock admits them " +
			"together",
	},
	{
		Flag: "precheck",
		Type: choice("precheck", "store", "flag", "off"),
		Use:  Sales & Locks,
		Into: "Sale.Precheck",
		Help: "skip the lock once the stock is gone; `HOW` a buyer learns of that is store (it reads the stock) or " +
			"flag (its process remembers)",
	},
	{Flag: "store", Type: choice("store", "redis", "mysql", "postgres"), Default: "redis", Into: "Store",
		Help: "the `SERVER` that keeps the stock and the orders: redis, mysql or postgres"},
}

var load = []*Setting{
	{Flag: "duration", Type: duration(time.Millisecond), Use: Sales | Check&Locks, Common: true, Into: "Sale.Duration",
		Help:      "run a steady sale for this `TIME`, in place of one rush of buyers",
		DefaultIn: ByCommand{Capacity: "2s"},
		HelpIn: ByCommand{
			Capacity: "the `TIME` that each step of a search for the rate takes",
			Check:    "search each lock for this `TIME`, with more random sequences",
		}},
	{
		Flag:    "rate",
		Type:    list(decimal(0.001, MaxRate)),
		Use:     Run | Faults,
		Common:  true,
		Into:    "Sale.Rate",
		SavedAs: "rates",
		Label:   "%s/s",
		Help:    "`N` buyers arrive each second, whether or not earlier ones were served (an open loop)",
	},
	{Flag: "warmup", Type: duration(0), DefaultIn: ByCommand{Capacity: "500ms"}, Into: "Sale.Warmup",
		Help: "run for this `TIME` before measuring begins; before a rush, this is only for a service"},
	{Flag: "ramp", Type: duration(0), Default: "0", Into: "Sale.Ramp",
		Help: "spread the arrivals of a rush over this `TIME`"},
	{
		Flag:    "arrivals",
		Type:    choice("kind of arrivals", "poisson", "even", "spike"),
		Default: "poisson",
		Into:    "Arrivals",
		Help: "`HOW` the buyers arrive: with --rate, poisson (at random) or even; with --ramp, even (the default " +
			"there) or spike (half of them in its first tenth)",
	},
	{Flag: "patience", Type: duration(time.Millisecond), Use: Run | Capacity, Into: "Sale.Patience",
		Help: "a buyer stops waiting for the answer after this `TIME`, while the purchase goes on (default: never)"},
	{Flag: "retries", Type: count(0, 20), Use: Run | Capacity, Default: "0", Into: "Sale.Retries",
		Help: "a buyer who got no answer in time, or an error, asks again as the same person, up to `N` times"},
	{Flag: "procs", Type: list(count(1, MaxProcs)), Default: "4", Into: "Sale.Procs", Label: "process",
		Help: "share the buyers among `N` worker processes"},
	{Flag: "items", Type: list(count(1, MaxItems)), Default: "1", Into: "Sale.Items", Label: "item",
		Help: "sell `N` different items, each with a lock of its own"},
	{
		Flag:    "segments",
		Type:    list(count(1, 10_000)),
		Default: "1",
		Use:     Sales & Locks,
		Into:    "Sale.Segments",
		Label:   "segment",
		Help:    "split each item's stock into `N` parts, each with a lock of its own",
	},
	{Flag: "threads", Type: list(count(1, MaxClients)), Into: "Sale.Threads", Label: "thread",
		Help: "each process works on at most `N` purchases at once, and the others queue (default: no limit)"},
	{Flag: "repeat", Type: count(1, 1000), Default: "1", Use: Run | Faults, Into: "Repeat", Incidental: true,
		Help: "measure each result `N` times; 6 or more give confidence intervals"},
	{
		Flag:      "search",
		Type:      choice("search", "rate", "clients"),
		DefaultIn: ByCommand{Capacity: "rate"},
		Use:       Capacity,
		Into:      "Search",
		Help:      "`WHAT` the search raises: rate (arrivals a second) or clients (buyers in one rush)",
	},
	{Flag: "target", Type: decimal(1, MaxRate), Use: Capacity, Common: true, Into: "Target",
		Help: "find how many instances it takes to serve `RATE` buyers a second, in place of the highest load"},
	{
		Flag:       "seed",
		Type:       count(0, strategies.MaxFence),
		Use:        Sales | Check&Locks,
		Into:       "Sale.Seed",
		Incidental: true,
		Help:       "the seed `N` for arrivals, items, retry pauses and random strikes (default: random)",
		HelpIn:     ByCommand{Check: "the seed `N` for the random sequences (default: 1, or random with --duration)"},
	},
}

var faults = []*Setting{
	{
		Flag:       "fault",
		Type:       list(text),
		DefaultIn:  ByCommand{Faults: "all"},
		Use:        Run | Faults,
		SavedAs:    "faults",
		Incidental: true,
		Help:       "the `NAMES` of faults to inject before the other buyers come, or all (see lockbench list)",
	},
	{
		Flag:   "during",
		Type:   list(text),
		Common: true,
		Help: "inject failures during the sale, each as `KIND@AT` or KIND@AT+LENGTH, or give random; " +
			"postgres:restart@1s and instance2:crash@1s name the victim (see lockbench list)",
	},
	{Flag: "surge", Type: decimal(1, 1000), Default: "5", Into: "Sale.Surge",
		Help: "during a surge, as in --during surge@3s+2s, buyers arrive `F` times as fast"},
}

var check = []*Setting{
	{Flag: "promise", Type: list(text), Default: "all",
		Help: "the `NAMES` of the promises to check"},
	{Flag: "experiment",
		Help: "run only the experiment of this `NAME`, which a finding gives you"},
}

var output = []*Setting{
	{
		Flag:       "require",
		Type:       list(text),
		Common:     true,
		Incidental: true,
		Help:       "exit with status 1 unless every result meets these `TERMS`, such as 'safe,p99<50ms'",
		HelpIn:     ByCommand{Check: "exit with status 1 unless every verdict is this `VERDICT`, such as safe"},
	},
	{Flag: "out", Type: repeated(text), Common: true,
		Help: "also save the report to this `FILE`: .json, .csv, .md, .html, .xml (JUnit) or .hlog"},
	{
		Flag:    "format",
		Type:    Type{Choices: []string{"table", "json", "csv", "markdown", "html", "junit", "benchstat", "hlog"}},
		Default: "table",
		Help:    "print the report in this `FORMAT`: table, json, csv, markdown, html, junit, benchstat or hlog",
	},
	{Flag: "trace", Type: onOrOff, Use: Run | Faults, Into: "Trace", Incidental: true,
		Help: "show what each buyer of a small rush did, step by step"},
	{Flag: "history", Type: parsed(folder), Use: Run | Faults, Into: "History",
		Help: "save every event of each trial as CSV, in this `FOLDER`"},
}

var servers = []*Setting{
	{
		Flag:   "redis",
		Type:   address,
		Common: true,
		Help: "use your own Redis at this `ADDRESS`: host:port, redis://, rediss:// or unix:// (or set " +
			"LOCKBENCH_REDIS)",
	},
	{Flag: "redlock", Type: list(address),
		Help: "the `ADDRESSES` of your own independent Redis servers for redlock (or set LOCKBENCH_REDLOCK)"},
	{Flag: "mysql", Type: address,
		Help: "use your own MySQL or MariaDB at this `ADDRESS`: a URL or a DSN (or set LOCKBENCH_MYSQL)"},
	{Flag: "postgres", Type: address,
		Help: "use your own PostgreSQL at this `ADDRESS`: a URL or key=value pairs (or set LOCKBENCH_POSTGRES)"},
	{Flag: "zookeeper", Type: address,
		Help: "use your own ZooKeeper at this `ADDRESS`: host:port,host:port/chroot (or set LOCKBENCH_ZOOKEEPER)"},
	{Flag: "etcd", Type: address,
		Help: "the `ADDRESSES` of your own etcd's members (or set LOCKBENCH_ETCD)"},
	{Flag: "tls-ca",
		Help: "the PEM `FILE` of the authority that signed your servers' certificates"},
	{Flag: "embedded", Type: onOrOff, Into: "Servers.Embedded",
		Help: "use the embedded Redis (miniredis) even if a real one is installed"},
	{Flag: "pool", Type: list(count(1, MaxClients)), Use: Sales, Into: "Sale.Pool", Label: "connection",
		Help: "each process opens up to `N` connections to each server (default: 64 to Redis, 10 to SQL)"},
	{Flag: "pipeline", Type: onOrOff, Use: Sales & Locks, Into: "Sale.Pipeline",
		Help: "let the buyers of a process share pipelined Redis connections"},
	{Flag: "add-rtt", Type: list(duration(0)), Default: "0", Use: Sales, Into: "Sale.AddRTT", Label: "RTT +%s",
		Help: "add this `TIME` to every round trip to a server, or give each its own, as in redis=500us,mysql=2ms"},
}

var remote = []*Setting{
	{Flag: "listen",
		Help: "the `ADDRESS` at which remote workers join, such as :7700; set LOCKBENCH_TOKEN too"},
	{Flag: "remote", Type: count(1, MaxProcs),
		Help: "wait for `N` workers to join (see lockbench worker --help), in place of starting them here"},
	{Flag: "join-timeout", Type: duration(time.Millisecond), Default: "5m",
		Help: "the longest `TIME` to wait for all remote workers to join"},
}
