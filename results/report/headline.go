package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/analysis/stats"
	"github.com/lockbench/lockbench/internal/render/document"
	"github.com/lockbench/lockbench/results"
)

// headline tells the sale and its servers, in one line where they fit.
func headline(run *results.Run) document.Block {
	parts := append([]string{strings.Join(sale(run), ", ")}, servers(run)...)
	if line := strings.Join(parts, " | "); len(line) <= document.MaxWidth {
		return document.Paragraph{line}
	}
	if line := strings.Join(parts[1:], " | "); len(line) <= document.Width && line != "" {
		return document.Paragraph{parts[0], line}
	}
	return document.Paragraph(parts)
}

func sale(run *results.Run) []string {
	s := run.Settings
	parts := []string{buyers(run)}
	add := func(applies bool, format string, args ...any) {
		if applies {
			parts = append(parts, fmt.Sprintf(format, args...))
		}
	}
	add(s.Clicks > 1, "%d clicks each", s.Clicks)
	add(s.RampMs > 0, "arriving over %s", display.ExactMs(s.RampMs))
	add(s.DurationMs > 0, "for %s", display.ExactMs(s.DurationMs))
	add(s.WarmupMs > 0, "warm-up %s", display.ExactMs(s.WarmupMs))
	add(s.Items > 1 && s.Stock > 0, "%d items of %s", s.Items, display.Count(s.Stock, "unit"))
	add(s.Items > 1 && s.Stock == 0, "%d items", s.Items)
	add(s.Items <= 1 && s.Stock > 0, "%s", display.Count(s.Stock, "unit"))
	add(s.Items > 1 && s.Skew > 0, "skew %s", display.Exact(s.Skew))
	if !isOwnService(run) {
		add(len(s.HoldMs) > 0, "hold %s", span(s.HoldMs, display.ExactMs))
		add(s.WaitMs > 0, "retry %s", strings.Join(distinct([]string{display.ExactMs(s.RetryMinMs), display.ExactMs(s.RetryMaxMs)}), ".."))
		add(s.WaitMs == 0, "no waiting")
	}
	add(s.Precheck != "" && s.Precheck != "off", "precheck %s", s.Precheck)
	add(s.Pipeline, "pipelined")
	add(s.AddRTTMs > 0, "%s added to RTT", display.ExactMs(s.AddRTTMs))
	add(s.Repeat > 1, "%d trials each", s.Repeat)
	return parts
}

func buyers(run *results.Run) string {
	s := run.Settings
	clients := span(s.Clients, func(n int) string { return whole(int64(n)) })
	where := " in " + display.Count(s.Procs, "process")
	if s.Remote > 0 {
		where = " in " + display.Count(s.Remote, "remote worker")
	}
	switch {
	case run.Command == results.CommandCapacity && s.Search == "clients":
		return "One rush of buyers" + where
	case run.Command == results.CommandCapacity:
		return fmt.Sprintf("Arrivals (%s), up to %s at once%s", s.Arrivals, clients, where)
	case len(s.Rates) > 0 && slices.Max(s.Rates) > 0:
		return fmt.Sprintf("%s buyers/s (%s), up to %s at once%s", span(s.Rates, display.Exact), s.Arrivals, clients, where)
	case clients == "1":
		return "1 buyer" + where
	}
	return clients + " buyers" + where
}

// span gives a setting's value, or the ends of its sweep.
func span[T int | float64](values []T, spell func(T) string) string {
	if len(values) == 0 {
		return null
	}
	return strings.Join(distinct([]string{spell(slices.Min(values)), spell(slices.Max(values))}), " to ")
}

// isOwnService tells whether the buyers called a user's endpoint, which has its
// own hold and retries.
func isOwnService(run *results.Run) bool {
	return len(run.Results) > 0 && !slices.ContainsFunc(run.Results, func(r results.Result) bool { return r.Strategy != httpStrategy })
}

const httpStrategy = "http"

// servers describes each product once, however many of it the results used.
func servers(run *results.Run) []string {
	all := slices.Concat(mapped(run.Results, func(r results.Result) []results.Server { return r.Servers })...)
	return mapped(grouped(all, func(s results.Server) [4]string {
		return [4]string{s.Product, s.Version, s.Origin, s.Address}
	}), describeServer)
}

func describeServer(uses []results.Server) string {
	s := uses[0]
	parts := []string{strings.TrimSpace(s.Product + " " + s.Version), s.Origin}
	if s.Address != "" {
		parts[1] += " at " + s.Address
	}
	if nodes := slices.Min(mapped(uses, func(s results.Server) int { return s.Nodes })); nodes > 1 {
		parts = append(parts, display.Count(nodes, "node"))
	}
	if rtt := stats.Median(mapped(uses, func(s results.Server) float64 { return s.RTTMs })); rtt > 0 {
		parts = append(parts, "RTT "+display.Ms(rtt))
	}
	return strings.Join(parts, ", ")
}
