package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lockbench/lockbench/internal/run/campaign"
	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/worker/catalog"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/strategies"
)

// saleFlags are the flags of a command that runs sales. Values are kept as typed
// and parsed afterwards, so that every message can name the cause and a remedy.
type saleFlags struct {
	command string
	set     *pflag.FlagSet
	// err is the first mistake found.
	err error
}

// A listValue is a flag that takes a list, and adds to it when given again.
type listValue struct {
	text  string
	given bool
}

func (l *listValue) String() string { return l.text }
func (l *listValue) Type() string   { return "string" }

func (l *listValue) Set(text string) error {
	if l.given {
		text = l.text + "," + text
	}
	l.text, l.given = text, true
	return nil
}

func defineFlags(cmd *cobra.Command, command string, known catalog.Catalog) *saleFlags {
	f := &saleFlags{command: command, set: cmd.Flags()}
	f.set.SortFlags = false
	f.group("The sale", f.defineSale)
	f.group("The load", f.defineLoad)
	f.group("Faults", f.defineFaults)
	f.group("Results", f.defineOutput)
	f.group("Servers", f.defineServers)
	f.group("Your own lock", f.defineOwnLock)
	f.group("Your own service", f.defineService)
	f.group("Workers on other hosts", func() { f.defineRemote(cmd) })
	completions := map[string][]string{
		"strategy": append(known.Names(), all), "fault": append(faultNames(), all),
		"arrivals": arrivalKinds, "precheck": precheckKinds, "store": storeKinds, "search": searchKinds,
		"format": {"table", "json", "csv", "markdown", "junit", "benchstat"},
	}
	for name, values := range completions {
		if f.set.Lookup(name) != nil {
			_ = cmd.RegisterFlagCompletionFunc(name, completeList(values)) // fails only for an unknown flag
		}
	}
	return f
}

var (
	arrivalKinds  = []string{"poisson", "even"}
	precheckKinds = []string{"store", "flag", "off"}
	storeKinds    = []string{"redis", "mysql", "postgres"}
	searchKinds   = []string{campaign.SearchRate, campaign.SearchClients}
)

func (f *saleFlags) list(name, fallback, usage string) {
	f.set.Var(&listValue{text: fallback}, name, usage)
}

// byCommand picks a default: the matrix uses a small sale and a short lease.
func (f *saleFlags) byCommand(usual, faults string) string {
	if f.command == results.CommandFaults {
		return faults
	}
	return usual
}

func (f *saleFlags) defineSale() {
	f.list("strategy", "", "strategies to run: `a,b`, or all (default: the usual ones; see lockbench list)")
	f.list("clients", f.byCommand("200", "20"), "`N` buyers in all; under --rate, the most at work at once. A list sweeps")
	f.list("procs", "4", "`P` worker processes that share the buyers. A list sweeps")
	f.set.String("stock", f.byCommand("100", "10"), "`N` units of each item; endless by default with --duration")
	f.list("hold", "1ms", "work of length `D` between reading and writing the stock. A list sweeps")
	f.set.String("ttl", f.byCommand("10s", "1s"), "the lease `D`")
	f.set.String("wait", "30s", "the longest wait `D` for the lock; 0 tries once")
	f.set.String("retry", "2ms..250ms", "pause between tries, jittered: a fixed D, or doubling `MIN..MAX`")
	f.list("items", "1", "`K` items, with a lock each. A list sweeps")
	f.set.String("skew", "0", "Zipf exponent `S` of the items' popularity; 0 is uniform")
	f.list("segments", "1", "split each item's stock into `N` parts, with a lock each. A list sweeps")
	f.list("threads", "", "a process works on at most `N` purchases at once, and the rest queue (default: no cap). A list sweeps")
	f.set.String("clicks", "1", "above 1: one unit per person, and `N` of the buyers are one person clicking at once")
	f.set.String("precheck", "", "leave without the lock once the stock is gone, learnt from `store|flag`")
	f.set.String("store", "redis", "where stock and orders are kept: `redis|mysql|postgres`")
}

func (f *saleFlags) defineLoad() {
	f.set.String("ramp", "0", "spread a rush's arrivals over `D`")
	f.set.String("arrivals", "poisson", "how an open loop's buyers arrive: `poisson|even`")
	f.set.String("seed", "", "seed `N` of arrivals, items, retry pauses and random strikes (default: random)")
	if f.command == results.CommandCapacity {
		f.set.String("search", campaign.SearchRate, "what to raise, `rate|clients`: arrivals a second, or buyers in one rush")
		f.set.String("duration", "2s", "length `D` of each step of a search for the rate")
		f.set.String("warmup", "500ms", "unmeasured time `D` before each such step")
		return
	}
	f.set.String("duration", "", "a steady sale of length `D`, in place of one rush")
	f.set.String("warmup", "", "unmeasured time `D` before a steady sale")
	f.list("rate", "", "open loop: `R` buyers a second arrive, served or not. A list sweeps")
	f.set.String("repeat", "1", "`N` trials of each result, interleaved; 6 or more give confidence intervals")
}

func (f *saleFlags) defineFaults() {
	if f.command != results.CommandCapacity {
		f.list("fault", f.byCommand("", all), "faults to inject before the crowd comes: `a,b`, or all (see lockbench list)")
	}
	if f.command != results.CommandFaults {
		f.list("during", "", "strike during the sale: `KIND@AT[+LENGTH],...`, or random (see lockbench list)")
	}
}

func (f *saleFlags) defineOutput() {
	f.set.String("require", "", "exit 1 unless every result meets `EXPR`, such as 'safe,unserved=0,p99<50ms'")
	f.set.String("format", "table", "print as `F`: table, json, csv, markdown, junit or benchstat")
	f.set.StringArray("out", nil, "also save to `FILE`: .json, .csv, .md, .html, .xml (JUnit) or .hlog. Repeatable")
	if f.command != results.CommandCapacity {
		f.set.Bool("trace", false, "tell a small run step by step")
		f.set.String("history", "", "save every event of each trial as CSV, in the folder `DIR`")
	}
}

func (f *saleFlags) defineServers() {
	forms := map[strategies.Server]string{
		strategies.Redis: "Redis: host:port, redis://, rediss:// or unix://", strategies.Redlock: "independent Redis servers for redlock, as a list",
		strategies.MySQL: "MySQL or MariaDB: a URL or a DSN", strategies.Postgres: "PostgreSQL: a URL or key=value pairs",
		strategies.ZooKeeper: "ZooKeeper: host:port,host:port/chroot", strategies.Etcd: "etcd: a list of endpoints",
	}
	for _, kind := range servers.Kinds {
		usage := fmt.Sprintf("`ADDR` of your own %s (or %s)", forms[kind], campaign.Variable(kind))
		if kind == strategies.Redlock {
			f.list(string(kind), "", usage)
		} else {
			f.set.String(string(kind), "", usage)
		}
	}
	f.set.String("tls-ca", "", "PEM `FILE` of the authority that signed your servers' certificates")
	f.set.Bool("embedded", false, "use the embedded Redis stand-in even where a real one is installed")
	f.list("pool", "", "`N` connections of each process to each server (default: Redis 64, SQL 10). A list sweeps")
	f.set.Bool("pipeline", false, "a process's buyers share pipelined Redis connections")
	f.list("add-rtt", "0", "extra round-trip time `D` to all servers, or to each as redis=500us,mysql=2ms. A list of bare ones sweeps")
}

func (f *saleFlags) defineOwnLock() {
	f.set.StringArray("exec", nil, "test your own lock through an adapter: `NAME[:SERVER]=COMMAND`, where the lock is on redis unless SERVER says. Repeatable")
}

func (f *saleFlags) given(name string) bool { return f.set.Changed(name) }

// text is empty for a flag that this command lacks.
func (f *saleFlags) text(name string) string {
	if flag := f.set.Lookup(name); flag != nil {
		return flag.Value.String()
	}
	return ""
}

func (f *saleFlags) on(name string) bool { return f.text(name) == "true" }

func (f *saleFlags) each(name string) []string {
	return f.set.Lookup(name).Value.(pflag.SliceValue).GetSlice()
}

// check notes a flag's error, if it is the first mistake.
func (f *saleFlags) check(name string, err error) {
	if err != nil && f.err == nil {
		f.err = fmt.Errorf("--%s: %w", name, err)
	}
}

// refuse notes a mistake if there is one.
func (f *saleFlags) refuse(mistaken bool, format string, args ...any) {
	if mistaken && f.err == nil {
		f.err = fmt.Errorf(format, args...)
	}
}

// parse gives the zero value for a flag that was not given and has no default.
func parse[T any](f *saleFlags, name string, parse parser[T]) (value T) {
	if text := strings.TrimSpace(f.text(name)); text != "" || f.given(name) {
		var err error
		value, err = parse(text)
		f.check(name, err)
	}
	return value
}

// completeList completes the last value of a list.
func completeList(values []string) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) (options []string, _ cobra.ShellCompDirective) {
		earlier := typed[:strings.LastIndex(typed, ",")+1]
		for _, value := range values {
			if strings.HasPrefix(earlier+value, typed) {
				options = append(options, earlier+value)
			}
		}
		return options, cobra.ShellCompDirectiveNoFileComp
	}
}
