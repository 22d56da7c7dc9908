package runtest

import (
	"github.com/lockbench/lockbench/results"
)

// Event is a step of a buyer, each in a process of its own, or with none of the fault.
func Event(ms float64, buyer, kind, result string) results.Event {
	e := results.Event{AtMs: ms, Buyer: buyer, Step: kind, Result: result}
	if buyer != "" {
		e.Process = int(buyer[0]-'A') + 1
	}
	return e
}

// PausedHolder is the overlap of a holder that was stopped for longer than its lease.
func PausedHolder() results.Violation {
	return results.Violation{
		Kind: "overlap",
		AtMs: 1003.4,
		Text: "B took the lock while A held it, and both read 97",
		Events: []results.Event{
			Event(2.1, "A", results.EventAcquire, ""), Event(2.3, "A", results.EventRead, "stock 97"),
			Event(2.6, "", results.EventFault, "A's process is stopped, as by a long garbage collection"),
			Event(1003.4, "B", results.EventAcquire, ""), Event(1003.6, "B", results.EventRead, "stock 97"),
			Event(1004.8, "B", results.EventWrite, "stock 96"), Event(1004.9, "B", results.EventRelease, ""),
			Event(1005.5, "", results.EventFault, "A's process goes on"),
			Event(1006.1, "A", results.EventWrite, "stock 96"), Event(1006.2, "A", results.EventRelease, ""),
			Event(1006.4, "A", results.EventReleased, "no longer its own"),
		},
	}
}

// Struck makes a trial a steady sale of six seconds, with none during a strike in
// its third. Sales come back unless recoveredMs is nil.
func Struck(kind string, recoveredMs *float64) Change {
	return func(t *results.Trial) {
		t.During = kind + "@2s+1s"
		t.LostOrders = new(int64)
		t.Struck = []results.Strike{
			{Kind: kind, AtMs: 2000, ForMs: 1000, NoSalesMs: 1010, RecoveredMs: recoveredMs, Text: "process 2"},
		}
		for ms := 0.0; ms < 6000; ms += 50 {
			slice := results.Slice{
				StartMs:  ms,
				LengthMs: 50,
				Sales:    int64(t.SalesPerSec / 20),
				P99Ms:    4000 / t.SalesPerSec,
			}
			if ms >= 2000 && ms < 3000 {
				slice.Sales = 0
				slice.Errors = 2
				slice.P99Ms = ms - 1900
			} else if ms >= 3000 && (recoveredMs == nil || ms < 2000+*recoveredMs) {
				slice.Sales /= 2
				slice.P99Ms = 1000
			}
			t.Course = append(t.Course, slice)
		}
	}
}
