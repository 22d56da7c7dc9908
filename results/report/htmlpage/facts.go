package htmlpage

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/results"
)

const (
	maxRemarks = 60
	maxServers = 30
	maxCommand = 32 << 10
)

// facts are what a reader needs to judge the figures and to repeat the run.
type facts struct {
	Warnings, Errors, Servers remarks
	Settings, Host            []pair
	Again                     string
}

type pair struct{ Name, Value string }

type remarks struct {
	// Each of Lines has what it concerns as Name.
	Lines []pair
	Note  string
}

// collect says each text once, with everything that it concerns.
func collect(rows []*results.Result, limit int, subject func(*results.Result) string, texts func(*results.Result) []string) remarks {
	var order []string
	concerns := map[string][]*results.Result{}
	for _, r := range rows {
		for _, text := range texts(r) {
			known := concerns[text]
			if known == nil {
				order = append(order, text)
			} else if known[len(known)-1] == r {
				continue
			}
			concerns[text] = append(known, r)
		}
	}
	var out remarks
	order, out.Note = firstOf(order, limit, "entries")
	for _, text := range order {
		who := strings.Join(shortened(namesOf(concerns[text], subject), 8), "; ")
		if len(rows) > 1 && len(concerns[text]) == len(rows) {
			who = "every result"
		}
		out.Lines = append(out.Lines, pair{who, clip(text, maxText)})
	}
	return out
}

func (s *study) facts() facts {
	f := facts{
		Warnings: collect(s.measured, maxRemarks, s.title, func(r *results.Result) []string { return r.Warnings }),
		Errors:   collect(s.measured, maxRemarks, s.title, errorsOf),
		Servers:  s.servers(),
		Settings: s.settings(),
		Again:    command(s.Settings.Again),
		Host: filled(
			pair{"host", s.Host.Name},
			pair{"system", joined("/", s.Host.OS, s.Host.Arch)},
			pair{"processor", joined(", ", s.Host.CPU, when(s.Host.CPUs > 0, display.Count(s.Host.CPUs, "CPU")))},
			pair{"lockbench", joined(", ", s.Host.Lockbench, s.Host.Go)}),
	}
	general, note := firstOf(s.Warnings, maxRemarks, "warnings about the whole run")
	var lines []pair
	for _, text := range general {
		lines = append(lines, pair{"whole run", clip(text, maxText)})
	}
	f.Warnings = remarks{append(lines, f.Warnings.Lines...), joined(" ", note, f.Warnings.Note)}
	return f
}

// command is whole or absent, since half of one would do something else. It
// keeps the line breaks and tabs of quoted arguments, and hides nothing.
func command(line string) string {
	if len(line) > maxCommand {
		return "# The command is too long to show; it is settings.again in the run saved as JSON."
	}
	var out strings.Builder
	for _, r := range line {
		if r == '\n' || r == '\t' {
			out.WriteRune(r)
		} else {
			out.WriteString(display.Line(string(r)))
		}
	}
	return out.String()
}

func errorsOf(r *results.Result) []string {
	total := map[string]int64{}
	for i := range r.Trials {
		for text, n := range r.Trials[i].Errors {
			total[text] += n
		}
	}
	var texts []string
	for _, text := range slices.Sorted(maps.Keys(total)) {
		texts = append(texts, count(total[text])+" × "+text)
	}
	return texts
}

// servers counts as one those that differ only in their round trip, as the
// servers of a fault matrix do.
func (s *study) servers() remarks {
	trips := map[string][]float64{}
	for _, r := range s.measured {
		for _, server := range r.Servers {
			trips[describeServer(server)] = append(trips[describeServer(server)], server.RTTMs)
		}
	}
	texts := map[string]string{}
	for text, ms := range trips {
		low, high := duration(slices.Min(ms)), duration(slices.Max(ms))
		texts[text] = text + when(slices.Max(ms) > 0, ", round trip "+low+when(high != low, " to "+high))
	}
	return collect(s.measured, maxServers, strategyOf, func(r *results.Result) (out []string) {
		for _, server := range r.Servers {
			out = append(out, texts[describeServer(server)])
		}
		return out
	})
}

func describeServer(server results.Server) string {
	origin := map[string]string{
		results.OriginGuest:    "already running",
		results.OriginPrivate:  "started for this run",
		results.OriginEmbedded: "embedded stand-in",
	}[server.Origin]
	durable := ""
	if server.Durable != nil {
		durable = "writes " + when(!*server.Durable, "not ") + "synced to disk"
	}
	return joined(": ", server.Role, joined(", ",
		joined(" ", cmp.Or(server.Product, server.Kind), server.Version),
		when(server.Nodes > 1, display.Count(server.Nodes, "node")),
		joined(" at ", cmp.Or(origin, server.Origin), server.Address),
		joined(" ", durable, when(server.Durability != "", "("+server.Durability+")"))))
}

// filled leaves out the pairs without a value.
func filled(pairs ...pair) []pair {
	var out []pair
	for _, p := range pairs {
		if p.Value != "" {
			out = append(out, pair{p.Name, clip(p.Value, maxText)})
		}
	}
	return out
}

func spelt[T any](values []T, spell func(T) string) string {
	words := make([]string, len(values))
	for i, v := range values {
		words[i] = spell(v)
	}
	return list(words, 24)
}

func (s *study) settings() []pair {
	set := s.Settings
	ifSet := func(ms float64) string { return when(ms != 0, setting(ms)) }
	return filled(
		pair{"strategies", spelt(set.Strategies, name)},
		pair{"faults", spelt(set.Faults, name)},
		pair{"search", set.Search},
		pair{"requirement", set.Require},
		pair{"buyers", spelt(set.Clients, count)},
		pair{"processes", joined(", ", when(set.Procs > 0, count(set.Procs)), when(set.Remote > 0, count(set.Remote)+" joined from elsewhere"))},
		pair{"arrivals", when(s.openLoop(), joined(", ", when(set.Search == "", spelt(set.Rates, exact)+" a second"), set.Arrivals))},
		pair{"stock of each item", cmp.Or(when(set.Stock > 0, count(set.Stock)), "unlimited or not known")},
		pair{"items", joined(", ", when(set.Items > 0, count(set.Items)), when(set.Skew != 0, "skew "+number(set.Skew)))},
		pair{"clicks of each person", when(set.Clicks > 1, count(set.Clicks))},
		pair{"hold", spelt(set.HoldMs, setting)},
		pair{"lease asked for", ifSet(set.TTLMs)},
		pair{"leases granted", when(slices.ContainsFunc(s.measured, func(r *results.Result) bool { return r.LeaseMs != 0 && r.LeaseMs != set.TTLMs }), s.leases())},
		pair{"longest wait", setting(set.WaitMs)},
		pair{"retry pause", setting(set.RetryMinMs) + when(set.RetryMaxMs != set.RetryMinMs, " to "+setting(set.RetryMaxMs))},
		pair{"connection pool", cmp.Or(when(set.Pool > 0, count(set.Pool)), "default") + when(set.Pipeline, ", pipelined")},
		pair{"ramp", ifSet(set.RampMs)},
		pair{"duration", ifSet(set.DurationMs)},
		pair{"warm-up", ifSet(set.WarmupMs)},
		pair{"precheck", set.Precheck},
		pair{"added round trip", ifSet(set.AddRTTMs)},
		pair{"store", set.Store},
		pair{"trials of each result", when(set.Repeat > 0, count(set.Repeat))},
		pair{"seed", strconv.FormatInt(set.Seed, 10)})
}

func (s *study) leases() string {
	return list(namesOf(s.measured, func(r *results.Result) string { return when(r.LeaseMs != 0, duration(r.LeaseMs)) }), 8)
}

func (s *study) openLoop() bool {
	return s.Settings.Search == "rate" || slices.ContainsFunc(s.rows, func(r *results.Result) bool { return r.Rate > 0 })
}

// subtitle is the sale in one line.
func (s *study) subtitle() string {
	set := s.Settings
	buyers := ""
	if len(set.Clients) > 0 && set.Search != "clients" {
		buyers = fmt.Sprintf("%s%s buyers", when(s.openLoop(), "at most "), spelt(set.Clients, count))
	}
	product := func(r *results.Result) string {
		if len(r.Servers) == 0 {
			return ""
		}
		return joined(" ", r.Servers[0].Product, r.Servers[0].Version)
	}
	return joined(" · ",
		when(s.openLoop() && set.Search == "", spelt(set.Rates, exact)+" arrivals a second"),
		joined(" in ", buyers, when(set.Procs > 0, display.Count(set.Procs, "process"))),
		when(set.Stock > 0, display.Count(set.Stock, "unit")),
		when(set.Items > 1, display.Count(set.Items, "item")),
		when(len(set.HoldMs) > 0, "hold "+spelt(set.HoldMs, setting)),
		when(set.DurationMs > 0 && set.Search == "", "for "+setting(set.DurationMs)),
		list(namesOf(s.measured, product), 5),
		when(!s.Started.IsZero(), s.Started.UTC().Format("2\u00a0Jan\u00a02006, 15:04\u00a0UTC")))
}
