package view

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/analysis/label"
	"github.com/lockbench/lockbench/internal/analysis/stats"
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
)

const httpStrategy = "http"

// headline tells the sale and its servers, in one line where they fit.
func (v *view) headline() document.Paragraph {
	all := slices.Concat(mapped(v.all, func(r *result) []results.Server { return r.Servers })...)
	// Each product is described once, however many of it the results used.
	servers := mapped(grouped(all, func(s results.Server) [4]string { return [4]string{s.Product, s.Version, s.Origin, s.Address} }), describeServer)
	servers = display.Shortened(servers, 12)
	if line := display.Join(" | ", v.sale(), strings.Join(servers, " | ")); len(line) <= document.MaxWidth {
		return document.Paragraph{line}
	}
	if line := strings.Join(servers, " | "); len(line) <= document.Width {
		return document.Paragraph{v.sale(), line}
	}
	return append(document.Paragraph{v.sale()}, servers...)
}

func (v *view) sale() string {
	s := v.Settings
	if v.Command == results.CommandCheck {
		return fmt.Sprintf("The promises of %s, seed %d", display.Count(len(v.all), "lock"), s.Seed)
	}
	// A user's service has its own hold and retries.
	own := !slices.Equal(strategiesOf(v.all), []string{httpStrategy})
	items, units := v.swept(label.Items, float64(s.Items), 1), display.Count(s.Stock, "unit")
	segments, threads, rtt := v.swept(label.Segments, 0, 1), v.swept(label.Threads, 0, 0), v.swept(label.AddRTT, s.AddRTTMs, 0)
	return display.Join(", ", v.buyers(),
		when(s.Instances > 0, display.Count(s.Instances, "instance")),
		when(threads != "", threads+" threads each"),
		when(s.Clicks > 1, whole(s.Clicks)+" clicks each"),
		when(s.RampMs > 0, "arriving over "+display.ExactMs(s.RampMs)),
		when(s.DurationMs > 0, "for "+display.ExactMs(s.DurationMs)),
		when(s.WarmupMs > 0, "warm-up "+display.ExactMs(s.WarmupMs)),
		display.Join(" of ", when(items != "", items+" items"), when(s.Stock > 0, units)),
		when(segments != "", segments+" segments"),
		when(items != "" && s.Skew > 0, "skew "+display.Number(s.Skew)),
		when(own && len(s.HoldMs) > 0, "hold "+span(s.HoldMs, display.ExactMs)),
		when(own && s.WaitMs > 0, "retry "+strings.Join(distinct([]string{display.ExactMs(s.RetryMinMs), display.ExactMs(s.RetryMaxMs)}), "..")),
		when(own && s.WaitMs == 0, "no waiting"),
		when(s.Precheck != "" && s.Precheck != "off", "precheck "+s.Precheck),
		when(s.Pipeline, "pipelined"),
		when(rtt != "", rtt+" added to RTT"),
		when(len(s.AddRTTByServerMs) > 0, "added to RTT: "+byServer(s.AddRTTByServerMs)),
		when(s.During != "", "during "+s.During),
		when(s.Repeat > 1, whole(s.Repeat)+" trials each"))
}

func byServer(ms map[string]float64) string {
	return strings.Join(mapped(slices.Sorted(maps.Keys(ms)), func(server string) string { return server + " " + display.ExactMs(ms[server]) }), " and ")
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

func (v *view) buyers() string {
	s := v.Settings
	clients, procs := span(s.Clients, whole), v.swept(label.Procs, float64(s.Procs), 0)
	where := when(procs != "", " in "+procs+" process"+when(procs != "1", "es"))
	if s.Remote > 0 {
		where = " in " + display.Count(s.Remote, "remote worker")
	}
	switch {
	case v.isSearch() && s.Search == "clients":
		return "One rush of buyers" + where
	case v.isSearch():
		return fmt.Sprintf("Arrivals (%s), up to %s at once%s", s.Arrivals, clients, where)
	case len(s.Rates) > 0 && slices.Max(s.Rates) > 0:
		return fmt.Sprintf("%s buyers/s (%s), up to %s at once%s", span(s.Rates, label.Rate.Spell), s.Arrivals, clients, where)
	}
	return clients + " buyer" + when(clients != "1", "s") + where
}

// span gives a setting's value, or the ends of its sweep.
func span[T int | float64](values []T, spell func(T) string) string {
	if len(values) == 0 {
		return ""
	}
	return strings.Join(distinct([]string{spell(slices.Min(values)), spell(slices.Max(values))}), " to ")
}

func describeServer(uses []results.Server) string {
	s := uses[0]
	nodes := slices.Min(mapped(uses, func(s results.Server) int { return s.Nodes }))
	rtt := stats.Median(mapped(uses, func(s results.Server) float64 { return s.RTTMs }))
	return display.Join(", ", display.Join(" ", cmp.Or(s.Product, s.Kind), s.Version), display.Join(" at ", s.Origin, s.Address),
		when(nodes > 1, display.Count(nodes, "node")), when(rtt > 0, "RTT "+display.Ms(rtt)))
}
