package check

import (
	"strings"

	"github.com/lockbench/lockbench/internal/worker/script"
)

const loneWaiter = "lone-waiter"

// loneWaiters show whether a waiter spins. They run before all others, and have no ending, because
// many spinners at once would slow each other down until none looked like one.
var loneWaiters = script.Scenes{
	loneWaiter:                       "take:X ask:A:700ms await:A",
	"lone-waiter/behind-a-neighbour": "take:B ask:A:700ms await:A",
}

// faulty are the scenes in which a process, its network or the server fails.
var faulty = script.Scenes{
	"dead-holder":                   "take:A kill:1 vacant:X",
	"dead-holder/after-a-long-hold": "if:renewed take:A sleep:3.2 kill:1 vacant:X",
	"dead-holder/after-waiting":     "take:X ask:A:6 sleep:0.5 free:X await:A kill:1 vacant:X",
	"dead-holder/re-entered":        "if:reentrant take:A take:A take:A take:A free:A kill:1 vacant:X",
	"dead-holder/with-a-waiter":     "take:A ask:X:6 kill:1 await:X probe:X free:X",
	"dead-holder/with-many-asking":  "take:A kill:1 " + strings.Repeat("ask:X:0.25 await:X free:X ", 9) + "vacant:X",
	"dead-waiters":                  "take:X ask:A:6 ask:B:6 ask:C:6 ask:Y:6 kill:1 free:X await:Y free:Y",
	"dead-waiters/nobody-behind":    "take:X ask:A:6 ask:B:6 kill:1 free:X vacant:X",
	"dead-holder/after-a-cancel":    "take:X ask:A:3 cancel:A await:A kill:2 vacant:C",
	"dead-successor":                "take:X sleep:0.4 free:X claim:A:1 kill:1 vacant:X",
	"dead-successor/of-a-lost-hold": "unless:leaseless take:X cut:2 claim:A:2 heal sleep:0.2 kill:1 vacant:Y",
	"fraction/over": "unless:leaseless lease:1.4 take:L sleep:0.74 probe:K sleep:0.11 probe:K " +
		"free:L take:A kill:1 vacant:X",
	"fraction/under": "unless:leaseless lease:0.7 take:L sleep:0.4 probe:K sleep:0.4 probe:K free:L take:A kill:1 " +
		"vacant:X",
	// The rival is out of the way whenever the lock changes hands, so it waits for several leases.
	"long-wait/behind-several": "take:X ask:A:5 sleep:0.4 " +
		strings.Repeat("cut:1 free:X take:X heal bear:A:0.6 ", 3) + "free:X await:A probe:Z sleep:0.25 probe:Z free:A",

	"stale-release/other-process": "take:A lapse:1 claim:X:1 free:A probe:Z probe:B outlast:Z free:X",
	"stale-release/same-process":  "take:A lapse:1 claim:B:2 free:A probe:Z outlast:Z free:B",
	"stale-release/re-entered": "if:reentrant take:A take:A lapse:1 claim:X:1 free:A probe:Z free:A " +
		"probe:Z free:X",
	"stale-release/of-a-dead-successor": "unless:leaseless take:X lapse:2 claim:A:1 kill:1 sleep:0.8 free:X vacant:Y",
	"lost-hold/released":                "take:A lapse:1 sleep:0.5 free:A",
	"lost-hold/never-released":          "take:A lapse:1 recover claim:B:1 outlast:X free:B vacant:X",
	"lost-hold/second-key":              "take:K lapse:1 claim:A:1 outlast:X free:K outlast:X free:A",
	"lost-hold/successor-stays": "if:renewed take:A cut:1 claim:X:2 heal outlast:Z free:X vacant:X " +
		"sleep:0.9 vacant:X free:A",
	// A's local mutex would refuse whoever looked from process 1 for the end of a dead successor's lease.
	"lost-hold/successor-cannot-release": "if:renewed if:local-mutex take:A cut:1 claim:X:2 heal sleep:0.4 sever:2 " +
		"free:X heal vacant:Y",
	"failed-release/successor-dies": "unless:leaseless take:A refuse:1:readonly free:A heal claim:X:2 kill:2 vacant:C",
	"paused-waiter": "take:X ask:A:6 pause:1 free:X sleep:1.2 claim:Y:1 heal sleep:0.2 probe:Z " +
		"free:Y await:A free:A",
	"paused-holder/briefly": "take:A sleep:0.25 pause:1 sleep:0.15 heal outlast:X free:A vacant:X",

	"reset/idle":    "take:X ask:A:3 free:X await:A free:A reset:1",
	"reset/holder":  "take:A sleep:0.2 reset:1 outlast:X outlast:X free:A",
	"reset/waiter":  "take:X ask:A:3 reset:1 sleep:0.2 probe:Z free:X await:A probe:Z free:A",
	"reset/often":   strings.Repeat("take:A reset:1 free:A reset:1 ", 8),
	"outage/idle":   "cut:1 cut:2 sleep:1.5 heal",
	"outage/waiter": "take:X ask:A:0.5 cut:1 free:X sleep:1.5 heal await:A probe:Z free:A",
	// Longer than the timeouts of most clients.
	"silence/acquire":    "take:X cut:1 ask:A:0.3 ask:K:0 bear:A:11s heal await:A await:K",
	"silence/release":    "take:A cut:1 leave:A bear:A:6s claim:X:1 heal await:A sleep:0.2 probe:Z free:X",
	"unreachable":        rejected("sever:1"),
	"unreachable/often":  "sever:1 " + strings.Repeat("probe:A ", 20) + "heal",
	"unreachable/holder": "take:A sever:1 sleep:1.5 heal free:A",
	"refusals/readonly":  rejected("refuse:1:readonly"),
	"refusals/oom":       rejected("refuse:1:oom"),
	"refusals/loading":   rejected("refuse:1:loading"),
	"refusals/often":     "refuse:1:readonly " + strings.Repeat("probe:A ", 20) + "heal",

	"restart/idle":              "take:X ask:A:3 free:X await:A free:A restart",
	"restart/holder-and-waiter": "take:A ask:X:3 restart sleep:0.5 free:A await:X probe:Z free:X",
	"scripts-forgotten/idle":    "take:A free:A forget-scripts",
	"scripts-forgotten/holder":  "take:A sleep:0.4 forget-scripts outlast:X free:A vacant:X",
}

func rejected(fault string) string {
	return "take:X take:K " + fault + " probe:A probe:K ask:A:0.3 await:A free:K heal probe:Z free:X"
}

// losses are the ways in which A can lose its hold. Its process does not know of the loss until its fault
// is healed, and may never find out.
var losses = script.Scenes{
	"expired":     "if:expiring",
	"reset":       "if:leaseless reset:1",
	"cut-off":     "unless:leaseless cut:1",
	"paused":      "unless:leaseless pause:1",
	"refused":     "if:renewed refuse:1:readonly",
	"unreachable": "if:renewed sever:1",
	"forgotten":   "forget",
}

const neighbourTakes = "take:A LOSS claim:X:2 free:X heal recover claim:B:2 "

// successions are what the next holder can do after each of the losses.
var successions = script.Scenes{
	"": "take:A LOSS claim:X:2 free:X heal sleep:0.45 vacant:X sleep:0.9 vacant:X " +
		"free:A",
	"/successor-keeps": "take:A LOSS claim:X:2 heal sleep:0.4 probe:Z free:A probe:Z probe:B " +
		"outlast-if-renewed:Z free:X",
	"/successor-dies":                   "take:A LOSS claim:X:2 heal sleep:0.4 kill:2 vacant:C",
	"/neighbour-keeps":                  neighbourTakes + "outlast:Z free:B vacant:Z",
	"/neighbour-keeps-past-the-release": neighbourTakes + "free:A probe:Z outlast-if-renewed:Z free:B vacant:Z",
	"/neighbour-waits": "take:A ask:B:4 LOSS claim:X:2 heal free:A sleep:0.2 probe:Z free:X " +
		"await:B probe:Z free:B",
}

// A point is a step whose requests are struck, each in turn. A star marks it in the script.
type point struct {
	name, steps string
	// fates are the families and single fates that it meets. A family's fates for a neighbour
	// count only where the word "neighbour" is there too.
	fates string
}

const (
	everyFate = "moment lease failure death neighbour"
	// mostFates has one of Redis's errors stand for all.
	mostFates = "moment overtaken-for-a-neighbour stale reply-late broken reply-lost readonly death"
)

var singleHolderPoints = []point{
	{"acquire", "*take:A probe:X outlast:X free:A vacant:X", everyFate},
	{"release", "take:A *free:A vacant:X sleep:0.5 vacant:X", everyFate},
	{"refusal", "take:X *take:A probe:Z free:A free:X vacant:X", "moment failure stale neighbour"},
	{"refusal-by-a-neighbour", "take:B *take:A probe:Z outlast:Z free:A free:B vacant:X", "broken reply-lost readonly"},
	{
		"renewal",
		"if:renewed take:A *watch:X:0.95 outlast:X free:A vacant:X",
		"moment lease failure death held-for-a-neighbour reply-held-for-a-neighbour stale-for-a-neighbour " +
			"reply-late-for-a-neighbour",
	},
	{"short-wait", "*ask:A:100ms await:A free:A vacant:X", "held reply-held"},
	{"giving-up", "take:X *ask:A:100ms await:A free:A free:X vacant:X", "held reply-held broken"},
	{"wait", "lease:3 take:X *ask:A:3 free:X await:A probe:Z free:A vacant:X", mostFates},
	{"wake-up", "lease:3 take:X ask:A:3 visit:B:3 *free:X await:A probe:Z free:A settle vacant:X", mostFates},
	{"passing-on", "lease:3 take:A visit:Z:3 visit:B:3 *free:A settle vacant:X",
		"held reply-held broken reply-lost death"},
	{"entering-again", "if:reentrant take:A *take:A probe:X free:A probe:X free:A vacant:X",
		"stale broken reply-lost readonly"},
	{"inner-release", "if:reentrant take:A take:A *free:A probe:X outlast:X free:A vacant:X",
		"broken reply-lost readonly"},
	{"slow-refusal", "lease:18 take:Z *take:A probe:Z", timingOut},
	{"slow-release", "lease:18 take:A *free:A", timingOut},
	{"slow-inner-release", "if:reentrant lease:18 take:A take:A *free:A probe:X", timingOut},

	{"cancel-at-once", "lease:3 *ask:A:3 await:A free:A vacant:X", cancelling},
	{"cancel-in-line", "lease:3 take:X *ask:A:3 cancel:A await:A probe:Z free:X sleep:100ms free:A vacant:X",
		cancelling},
	{"cancel-at-the-wake-up", "lease:3 take:X ask:A:3 visit:Y:3 *free:X await:A free:A settle vacant:X", cancelling},
	{"cancelling", "lease:3 take:X ask:A:3 *cancel:A await:A probe:Z free:X sleep:100ms free:A vacant:X",
		"held reply-held overtaken-for-a-neighbour broken readonly death"},
}
