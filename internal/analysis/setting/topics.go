package setting

// A Topic is a page of `lockbench help`. One without a Name is only a heading in a command's help.
type Topic struct {
	Name, Title string
	Settings    []*Setting
	// use is that of the settings that have none of their own.
	use  Use
	Text string
}

// Topics have all the settings.
var Topics = []*Topic{
	{"sale", "The sale", sale, Sales,
		"Each buyer acquires the lock, reads the stock, works for a while, writes the stock and releases the lock. " +
			"A strategy is one way to do that: a lock, or a design that needs none."},
	{"", "The search", check, Check, ""},
	{"load", "The load", load, Sales,
		"By default all buyers arrive at once, which is called a rush. With --duration they keep buying for that " +
			"long, and with --rate too they arrive on a schedule, however slow the answers are."},
	{"failures", "Failures", faults, Run | Capacity,
		"A fault is a scripted failure of one lock holder, before the other buyers come. A strike is a failure " +
			"at a time that you choose, in the middle of the sale. `lockbench list` names both kinds."},
	{"output", "Output and gates", output, Everywhere,
		"The report goes to standard output, and progress to standard error. " +
			"An oversell is a finding and not an error, so the exit status is 0 unless you give --require."},
	{"servers", "Servers", servers, purchases,
		"lockbench starts private servers from the programs that are installed, and removes them afterwards. " +
			"On a server of yours it touches only its own keys and tables, and never restarts it."},
	{"service", "Your own service", service, Service,
		"lockbench sends buyers to your HTTP service. Tell it how to read the replies, and how to count the " +
			"orders and the stock, and it finds oversold units and lost or duplicate orders."},
	{"remote", "Workers on other hosts", remote, Sales,
		"When one machine cannot make the load, workers on other hosts can share the buyers."},
}

// synonyms are what other tools call a flag.
var synonyms = map[string][]string{
	"wait":     {"timeout", "deadline", "acquire-timeout", "lock-timeout", "request-timeout", "max-time"},
	"clients":  {"concurrency", "users", "vus", "requests", "c", "n"},
	"ttl":      {"lease", "lease-time", "expiry", "expire", "expiration", "lock-ttl"},
	"rate":     {"qps", "rps", "tps", "throughput", "r"},
	"duration": {"time", "length", "run-time", "seconds", "d"},
	"hold":     {"work", "sleep", "think-time"},
	"stock":    {"inventory", "units", "quantity"},
	"strategy": {"lock", "locks", "algorithm", "design", "s"},
	"procs":    {"processes", "workers"},
	"pool":     {"connections", "pool-size"},
	"repeat":   {"runs", "trials", "iterations", "count"},
	"retry":    {"backoff"},
	"require":  {"assert", "threshold", "thresholds", "slo", "gate", "fail-on"},
	"out":      {"output", "save", "file", "report", "html", "o"},
	"format":   {"json", "csv"},
	"trace":    {"verbose", "debug"},
	"store":    {"db", "database"},
	"redis":    {"host", "addr", "address", "valkey"},
	"add-rtt":  {"latency", "delay", "rtt"},
	"during":   {"chaos", "strike"},
	"url":      {"endpoint"},
	"body":     {"data", "payload"},
	"header":   {"cookie"},
}
