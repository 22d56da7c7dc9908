package view

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/analysis/label"
	"github.com/lockbench/lockbench/internal/analysis/setting"
	"github.com/lockbench/lockbench/internal/analysis/stats"
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
)

const httpStrategy = "http"

// opening begins every report: what was tried, and on which servers.
func (v *view) opening() document.Paragraph {
	return document.Paragraph{strings.Join(v.scenario(), " "), v.serversUsed()}
}

// scenario tells what was tried, in a sentence for each thing that was set.
func (v *view) scenario() []string {
	s := v.Settings
	if v.Command == results.CommandCheck && v.isService() {
		return []string{"lockbench checked the promises of the service, by disturbing one request of a purchase at a time."}
	}
	if v.Command == results.CommandCheck {
		return []string{fmt.Sprintf("lockbench checked the promises of %s, with seed %d.", display.Count(len(v.all), "lock"), s.Seed)}
	}
	// A user's service has its own hold and retries.
	builtIn := !v.isService()
	locks := builtIn && slices.ContainsFunc(v.all, func(r *result) bool { return !r.LockFree })
	segments, threads, rtt := v.swept(label.Segments, 0, 1), v.swept(label.Threads, 0, 0), v.swept(label.AddRTT, s.AddRTTMs, 0)
	permits := slices.DeleteFunc(mapped(v.all, func(r *result) int { return r.Permits }), func(n int) bool { return n == 0 })
	return nonEmpty(v.load(), v.stock(),
		when(s.Instances > 0, "The service runs as "+display.Count(s.Instances, "instance")+"."),
		v.flow(), when(s.Cancel > 0, display.Number(100*s.Cancel)+"% of those who bought cancel their order."),
		when(threads != "", "Each process has "+threads+" threads."),
		when(s.Clicks > 1, "Each person clicks "+whole(s.Clicks)+" times."),
		when(s.PatienceMs > 0, "A buyer stops waiting after "+display.ExactMs(s.PatienceMs)+"."),
		when(s.Retries > 0, "A buyer who gets no answer asks again, up to "+display.Count(s.Retries, "time")+"."),
		when(s.Readers > 0, setting.Named("readers").Spell(display.Sane(s.Readers))+" of the attempts only read the stock."),
		when(len(permits) > 0, "A semaphore has "+span(permits, whole)+" permit"+when(slices.Max(append(permits, 0)) > 1, "s")+"."),
		when(segments != "", "The stock is split into "+segments+" segments."),
		when(builtIn && len(s.HoldMs) > 0, "A purchase takes "+span(s.HoldMs, display.ExactMs)+" of work."),
		when(locks && s.WaitMs > 0, "Buyers who poll for a lock pause "+span([]float64{s.RetryMinMs, s.RetryMaxMs}, display.ExactMs)+" between tries."),
		when(locks && s.WaitMs == 0, "Buyers do not wait for a lock."),
		when(s.Precheck != "" && s.Precheck != "off", "Latecomers are turned away early (--precheck "+s.Precheck+")."),
		when(s.Pipeline, "Requests to Redis are pipelined."),
		when(rtt != "", "Each round trip to a server takes "+rtt+" longer."),
		when(len(s.AddRTTByServerMs) > 0, "Round trips take longer: "+byServer(s.AddRTTByServerMs)+"."),
		when(s.WarmupMs > 0, "A warm-up of "+display.ExactMs(s.WarmupMs)+" is not measured."),
		when(s.During != "", "lockbench disturbs the sale with --during "+s.During+"."),
		when(s.Surge > 0, "In a surge, "+display.Number(s.Surge)+" times as many buyers arrive."),
		when(s.Repeat > 1, "Each sale is run "+whole(s.Repeat)+" times."))
}

func (v *view) isService() bool { return slices.Equal(strategiesOf(v.all), []string{httpStrategy}) }

// load tells how many buyers come, and how.
func (v *view) load() string {
	s := v.Settings
	clients, procs := span(s.Clients, whole), v.swept(label.Procs, float64(s.Procs), 0)
	where := when(procs != "", " in "+procs+" process"+when(procs != "1", "es"))
	if s.Remote > 0 {
		where = " in " + display.Count(s.Remote, "remote worker")
	}
	one, length := clients == "1", display.ExactMs(s.DurationMs)
	buyers := clients + " buyer" + when(!one, "s") + where
	manner := map[string]string{"poisson": " at random", "uniform": " evenly", "constant": " evenly", "spike": " in a spike"}[s.Arrivals]
	inFlight := when(clients != "" && clients != "0", ", at most "+clients+" at once")
	switch {
	case v.Command == results.CommandFaults:
		return "Each fault strikes a small sale of its own, with " + buyers + "."
	case v.hasTarget():
		return buyersASecond(s.Target) + " arrive" + manner + ", and each number of instances is tried for " + length + "."
	case v.isSearch() && s.Search == "clients":
		return "Ever more buyers" + where + " rush at once."
	case v.isSearch():
		return "Buyers" + where + " arrive" + manner + inFlight + when(s.DurationMs > 0, ". Each rate is tried for "+length) + "."
	case len(s.Rates) > 0 && slices.Max(s.Rates) > 0:
		return span(s.Rates, label.Rate.Spell) + " buyers a second arrive" + manner + " for " + length + where + inFlight + "."
	case s.DurationMs > 0:
		return buyers + " buy" + when(one, "s") + " again and again for " + length + "."
	case s.RampMs > 0:
		return buyers + " arrive" + when(one, "s") + when(s.Arrivals == "spike", manner) + " over " + display.ExactMs(s.RampMs) + "."
	}
	return buyers + " arrive" + when(one, "s") + when(!one, " all at once") + "."
}

// flow names the steps of a purchase that takes several requests.
func (v *view) flow() string {
	for _, r := range v.measured {
		if steps := where(results.WorstTrial(r.Trials).Steps, func(s results.FlowStep) bool { return !s.Cancel }); len(steps) > 1 {
			return "A purchase has these steps: " + listed(mapped(steps, func(s results.FlowStep) string { return s.Name }), 8) + "."
		}
	}
	return ""
}

func (v *view) stock() string {
	s := v.Settings
	items, units := v.swept(label.Items, float64(s.Items), 1), display.Count(s.Stock, "unit")
	if items == "" {
		return when(s.Stock > 0, "The stock is "+units+".")
	}
	return "There are " + items + " items" + when(s.Stock > 0, " of "+units+" each") +
		when(s.Skew > 0, ", and a few of them draw most of the demand (skew "+display.Number(s.Skew)+")") + "."
}

func byServer(ms map[string]float64) string {
	return strings.Join(mapped(slices.Sorted(maps.Keys(ms)), func(server string) string { return server + " by " + display.ExactMs(ms[server]) }), " and ")
}

// swept gives the ends of a setting's sweep, or else its one value, which is the
// results' if the run's settings lack it. It is empty up to the usual value.
func (v *view) swept(s *label.Setting, set, usual float64) string {
	values := []float64{set}
	if len(v.all) > 0 && (set == 0 || slices.Contains(v.names.Swept, s)) {
		values = mapped(v.all, s.Of)
	}
	return when(slices.Max(values) > usual, span(values, s.Spell))
}

// span gives a setting's value, or the ends of its sweep.
func span[T int | float64](values []T, spell func(T) string) string {
	if len(values) == 0 {
		return ""
	}
	return strings.Join(distinct([]string{spell(slices.Min(values)), spell(slices.Max(values))}), " to ")
}

// serversUsed describes each product once, however many of it the results used.
func (v *view) serversUsed() string {
	all := slices.Concat(mapped(v.all, func(r *result) []results.Server { return r.Servers })...)
	servers := mapped(grouped(all, func(s results.Server) [4]string { return [4]string{s.Product, s.Version, s.Origin, s.Address} }), describeServer)
	return when(len(servers) > 0, "Server"+when(len(servers) > 1, "s")+": "+display.List(servers, 12)+".")
}

func describeServer(uses []results.Server) string {
	s := uses[0]
	nodes := slices.Min(mapped(uses, func(s results.Server) int { return s.Nodes }))
	rtt := stats.Median(mapped(uses, func(s results.Server) float64 { return s.RTTMs }))
	origin := map[string]string{results.OriginPrivate: "started by lockbench", results.OriginGuest: "yours"}[s.Origin]
	return display.Join(" ", cmp.Or(s.Product, s.Kind), s.Version) + inBrackets(display.Join(", ", display.Join(" at ", cmp.Or(origin, s.Origin), s.Address),
		when(nodes > 1, display.Count(nodes, "node")), when(rtt > 0, "round trip "+display.Ms(rtt))))
}
