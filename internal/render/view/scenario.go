package view

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/analysis/label"
	"github.com/lockbench/lockbench/internal/analysis/stats"
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
)

// opening begins every report: what was tried, and on which servers.
func (v *view) opening() document.Paragraph {
	return document.Paragraph{when(v.Command != "", v.command.scenario()), v.serversUsed()}
}

// withSettings follows the words on a sale's load with a sentence for each thing that was set.
// A sentence from when, whenf or fill is empty where it does not apply.
func (v *view) withSettings(load string) string {
	s := v.Settings
	builtIn := !v.service // a service has its own hold and retries
	locks := builtIn && has(v.all, func(r *result) bool { return !r.LockFree })
	polls := builtIn && has(v.all, func(r *result) bool { return r.Polls })
	pauses := span([]float64{s.RetryMinMs, s.RetryMaxMs}, display.ExactMs)
	permits := span(aboveZero(v.all, permitsOf), whole)
	return sentences(load+".", v.stock(),
		whenf(s.Instances > 0, "The service runs as %s.", instances(s.Instances)),
		whenf(s.Cancel > 0, "%s%% of those who bought cancel their order.", display.Number(100*s.Cancel)),
		fill("Each process has %s threads.", v.swept(label.Threads, 0)),
		whenf(s.Clicks > 1, "Each person clicks %d times.", s.Clicks),
		whenf(s.PatienceMs > 0, "A buyer stops waiting after %s.", display.ExactMs(s.PatienceMs)),
		whenf(s.Retries > 0, "A buyer who gets no answer asks again, up to %s.", display.Count(s.Retries, "time")),
		whenf(s.Readers > 0, "%s%% of the attempts only read the stock.", display.Number(100*s.Readers)),
		fill("A semaphore has %s permit"+when(permits != "1", "s")+".", permits),
		fill("The stock is split into %s segments.", v.swept(label.Segments, 1)),
		when(builtIn, fill("A purchase takes %s of work.", span(s.HoldMs, display.ExactMs))),
		whenf(polls && s.WaitMs > 0, "Buyers who poll pause %s between tries.", pauses),
		when(locks && s.WaitMs == 0, "Buyers do not wait for a lock."),
		when(s.Precheck != "off", fill("Latecomers are turned away early (--precheck %s).", s.Precheck)),
		when(s.Pipeline, "Requests to Redis are pipelined."),
		fill("Each round trip to a server takes %s longer.", v.swept(label.AddRTT, 0)),
		fill("Round trips take longer: %s.", byServer(s.AddRTTByServerMs)),
		whenf(s.WarmupMs > 0, "A warm-up of %s is not measured.", display.ExactMs(s.WarmupMs)),
		fill("lockbench disturbs the sale with --during %s.", s.During),
		whenf(s.Surge > 0, "In a surge, %s times as many buyers arrive.", display.Number(s.Surge)),
		whenf(s.Repeat > 1, "Each sale is run %d times.", s.Repeat))
}

func (v *view) buyers() string {
	clients := span(v.Settings.Clients, whole)
	return clients + " buyer" + when(clients != "1", "s") + v.processes()
}

func (v *view) processes() string {
	if v.Settings.Remote > 0 {
		return " in " + display.Count(v.Settings.Remote, "remote worker")
	}
	procs := v.swept(label.Procs, 0)
	return fill(" in %s process"+when(procs != "1", "es"), procs)
}

// manners follow "arrive", by the value of --arrivals.
var manners = map[string]string{
	"poisson":  " at random",
	"uniform":  " evenly",
	"constant": " evenly",
	"spike":    " in a spike",
}

func (v *view) arrivalManner() string { return manners[v.Settings.Arrivals] }

func (v *view) mostAtOnce() string {
	clients := span(v.Settings.Clients, whole)
	return when(clients != "0", fill(", at most %s at once", clients))
}

// isImpatient tells whether buyers stop waiting or ask again.
func (v *view) isImpatient() bool { return v.Settings.PatienceMs > 0 || v.Settings.Retries > 0 }

func (v *view) stock() string {
	s := v.Settings
	items := v.swept(label.Items, 1)
	units := when(s.Stock > 0, display.Count(s.Stock, "unit"))
	if items == "" {
		return fill("The stock is %s.", units)
	}
	return "There are " + items + " items" + fill(" of %s each", units) +
		whenf(s.Skew > 0, ", and a few of them draw most of the demand (skew %s)", display.Number(s.Skew)) + "."
}

func byServer(ms map[string]float64) string {
	delay := func(server string) string { return server + " by " + display.ExactMs(ms[server]) }
	return strings.Join(mapped(slices.Sorted(maps.Keys(ms)), delay), " and ")
}

// swept gives a setting's value, or the ends of its sweep. It is empty up to the usual value.
func (v *view) swept(s *label.Setting, usual float64) string {
	return when(highest(v.all, s.Of) > usual, span(mapped(v.all, s.Of), s.Spell))
}

// span gives the one value, or the lowest and the highest.
func span[T int | float64](values []T, spell func(T) string) string {
	if len(values) == 0 {
		return ""
	}
	return strings.Join(distinct([]string{spell(slices.Min(values)), spell(slices.Max(values))}), " to ")
}

func aboveZero[T int | float64](rows []*result, of func(*result) T) []T {
	return where(mapped(rows, of), func(value T) bool { return value > 0 })
}

// serversUsed describes each product once, however many of it the results used.
func (v *view) serversUsed() string {
	all := flat(v.all, func(r *result) []results.Server { return r.Servers })
	identity := func(s results.Server) string { return s.Product + s.Version + s.Origin + s.Address }
	servers := mapped(grouped(all, identity), describeServer)
	return fill("Server"+when(len(servers) > 1, "s")+": %s.", display.List(servers, 12))
}

func describeServer(uses []results.Server) string {
	s := uses[0]
	nodes := slices.Min(mapped(uses, func(s results.Server) int { return s.Nodes }))
	rtt := stats.Median(mapped(uses, func(s results.Server) float64 { return s.RTTMs }))
	origin := map[string]string{results.OriginPrivate: "started by lockbench", results.OriginGuest: "yours"}[s.Origin]
	details := display.Join(", ",
		display.Join(" at ", cmp.Or(origin, s.Origin), s.Address),
		when(nodes > 1, display.Count(nodes, "node")),
		when(rtt > 0, "round trip "+display.Ms(rtt)))
	return sentences(cmp.Or(s.Product, s.Kind), s.Version) + inBrackets(details)
}

// setup is what a reader of a page needs to repeat the run.
func (v *view) setup(title string) block {
	h := v.Host
	cpus := when(h.CPUs > 0, display.Count(h.CPUs, "CPU"))
	return v.section("setup", title, document.Command{Line: v.Settings.Again}, document.Aside{
		when(!v.Started.IsZero(), v.Started.UTC().Format("Started: 2 Jan 2006, 15:04 UTC")),
		fill("Machine: %s", display.Join(", ", h.Name, display.Join("/", h.OS, h.Arch), h.CPU, cpus)),
		fill("lockbench: %s", display.Join(", ", h.Lockbench, h.Go)),
	})
}
