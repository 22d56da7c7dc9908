package script

import "strings"

// Scenes are scripts by their names. A, B and C are owners in process 1 and X, Y and Z in process 2; K and L,
// one in each, ask for a second key.
//
// A scene has lease:3 where an expiry would hide a waiter that is not woken, and lease:18
// where the lease must outlast a client's timeout or a wait of several seconds.
type Scenes map[string]string

// Faultless are the scenes in which nothing fails.
var Faultless = Scenes{
	"contention/other-process":      "take:A probe:X probe:X free:A vacant:X",
	"contention/same-process":       "take:A probe:A probe:A free:A vacant:A",
	"full-lease":                    "take:A sleep:0.8 probe:X free:A vacant:X",
	"long-hold":                     "unless:expiring take:A watch:X:4.2 free:A vacant:X",
	"long-hold/ten-seconds":         "if:renewed take:A watch:X:10s free:A vacant:X",
	"long-hold/after-waiting":       "unless:expiring take:X ask:A:3 free:X await:A outlast:X free:A vacant:X",
	"long-hold/after-a-neighbour":   "take:B ask:A:3 sleep:0.4 free:B await:A outlast:X free:A vacant:X",
	"long-hold/right-after-another": "take:B sleep:0.5 free:B take:A outlast:X free:A vacant:X",
	"long-hold/beside-a-refusal":    "take:A probe:A ask:B:0.1 await:B outlast:X free:A vacant:X",
	"long-hold/asking-again":        "unless:reentrant take:A take:A probe:X outlast:X free:A vacant:X",
	"stays-free":                    "take:A sleep:0.4 free:A vacant:X sleep:0.8 vacant:X",
	"idle-spell":                    "take:A free:A vacant:X sleep:3.2 take:A outlast:X free:A vacant:X",
	"many-holds":                    strings.Repeat("take:A free:A ", 40) + "vacant:X",

	"wait-runs-out":              "lease:3 take:X ask:A:0.2 await:A probe:A free:X vacant:X",
	"wait-runs-out/same-process": "lease:3 take:B ask:A:0.2 await:A probe:X free:B vacant:X",
	"wait-runs-out/fraction":     "lease:3 take:X ask:A:0.63 await:A probe:A free:X vacant:X",
	"wait-runs-out/after-leases": "unless:expiring take:X ask:A:2 await:A free:X vacant:X",
	"wait-runs-out/often":        "lease:3 take:X " + strings.Repeat("ask:A:20ms await:A ", 20) + "free:X vacant:X",
	"long-wait": "take:X ask:A:5 bear:A:2.2 free:X await:A probe:X sleep:0.25 probe:X outlast:X " +
		"free:A vacant:X",
	"long-wait/behind-one-hold":    "lease:18 take:X ask:A:12s bear:A:12s",
	"long-wait/behind-a-neighbour": "lease:18 take:B ask:A:12s bear:A:12s",

	"handover":              "lease:3 take:X ask:A:2 free:X await:A probe:X free:A vacant:X",
	"handover/same-process": "lease:3 take:B ask:A:2 free:B await:A probe:X free:A vacant:X",
	"handover/often":        "lease:3 " + strings.Repeat("take:X visit:A:2 free:X settle ", 32) + "vacant:X",
	"queue": "lease:3 take:X visit:A:2 visit:Y:2 visit:B:2 visit:Z:2 visit:C:2 free:X settle " +
		"vacant:X",
	"queue/one-process":        "lease:3 take:X visit:A:2 visit:B:2 visit:C:2 free:X settle vacant:X",
	"queue/first-gives-up":     "lease:3 take:X ask:A:0.15 visit:Y:2 await:A sleep:100ms free:X settle vacant:X",
	"queue/neighbour-gives-up": "lease:3 take:X ask:A:0.15 visit:B:2 await:A sleep:100ms free:X settle vacant:X",
	"queue/last-gives-up":      "lease:3 take:X visit:B:2 ask:A:0.05 await:A free:X settle vacant:X",

	"cancel":                    "lease:3 take:X ask:A:2 cancel:A await:A probe:Z free:X sleep:0.1 vacant:X",
	"cancel/same-process":       "lease:3 take:B ask:A:2 cancel:A await:A probe:Z free:B sleep:0.1 vacant:X",
	"cancel/holder-stays":       "take:B ask:A:2 cancel:A await:A outlast:Z free:B vacant:X",
	"cancel/first-in-line":      "lease:3 take:X ask:A:2 visit:Y:2 cancel:A await:A free:X settle vacant:X",
	"cancel/neighbour-waits-on": "lease:3 take:X ask:A:2 visit:B:2 cancel:A await:A sleep:100ms free:X settle vacant:X",
	"cancel/last-in-line":       "lease:3 take:X visit:B:2 ask:A:2 cancel:A await:A free:X settle sleep:0.1 vacant:X",
	"cancel/at-the-release":     "lease:3 " + strings.Repeat("take:X ask:A:2 leave:X cancel:A settle vacant:X ", 6),
	"cancel/often": "lease:3 take:X " +
		strings.Repeat("ask:A:2 cancel:A await:A ", 8) + "free:X sleep:0.1 vacant:X",

	// K shares a process with the waiters, and L shows how long the same calls take without them.
	"beside-waiters": "lease:3 take:X ask:A:2 ask:B:2 ask:C:2 " + strings.Repeat("take:K free:K take:L free:L ", 10),

	"second-key/released":    "take:A claim:K:1 probe:L free:K vacant:L outlast:X free:A vacant:X",
	"second-key/taken-first": "take:K sleep:0.2 claim:A:1 free:K outlast:X free:A vacant:X vacant:L",
	"second-key/both-held":   "take:K claim:A:1 outlast:X probe:L free:A probe:L free:K vacant:X vacant:L",
	"second-key/both-awaited": "lease:3 take:X claim:L:1 ask:A:2 ask:K:2 free:L await:K free:K free:X await:A " +
		"free:A vacant:X",

	"reentry":              "if:reentrant take:A take:A free:A probe:X probe:A free:A vacant:X",
	"reentry/deep":         "if:reentrant take:A take:A take:A free:A take:A free:A free:A probe:X free:A vacant:X",
	"reentry/long-hold":    "if:reentrant take:A take:A free:A outlast:X free:A vacant:X sleep:0.7 vacant:X",
	"reentry/outlasting":   "if:reentrant take:A take:A outlast:X free:A probe:X outlast:X free:A vacant:X",
	"reentry/late":         "if:reentrant take:A outlast:X take:A free:A probe:X free:A vacant:X",
	"reentry/with-waiters": "if:reentrant take:A visit:X:3 visit:B:3 take:A free:A sleep:0.2 free:A settle vacant:X",
	"reentry/second-key":   "if:reentrant take:A take:K take:A free:K free:A probe:X free:A vacant:X vacant:L",
}
