package label_test

import (
	"testing"

	"github.com/lockbench/lockbench/internal/analysis/label"
	"github.com/lockbench/lockbench/results"
)

func TestALabelNamesOnlyWhatVaries(t *testing.T) {
	type r = results.Result
	for want, all := range map[string][]r{
		"lua": {{Strategy: "lua", Clients: 5, Procs: 4},
			{Strategy: "none", Clients: 5, Procs: 4}},
		"lua (pause)":                    {{Strategy: "lua", Fault: "pause"}},
		"lua (1 buyer)":                  {{Strategy: "lua", Clients: 1, Procs: 1}, {Clients: 48, Procs: 4}},
		"lua (2 processes)":              {{Strategy: "lua", Clients: 48, Procs: 2}, {Clients: 48, Procs: 4}},
		"lua (hold 0.5ms, 20/s, crash)":  {{Strategy: "lua", HoldMs: 0.5, Rate: 20, Fault: "crash"}, {}},
		"lua (2 items, 8 segments)":      {{Strategy: "lua", Items: 2, Segments: 8}, {Items: 1, Segments: 1}},
		"lua (9 threads, 3 connections)": {{Strategy: "lua", Threads: 9, Pool: 3}, {Threads: 10, Pool: 4}},
		"lua (RTT +0ms)":                 {{Strategy: "lua"}, {AddRTTMs: 2}},
	} {
		if got := label.For(all).Name(&all[0]); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
