package check

import (
	"fmt"
	"strings"

	"github.com/lockbench/lockbench/internal/audit/promise"
	"github.com/lockbench/lockbench/internal/worker/script"
)

func leased(t promise.Traits) bool { return !t.Leaseless }

// faulty are the scenes in which a process, its network or the server fails.
func faulty() []script.Scene {
	const rejected = "take:X take:K %s probe:A probe:K ask:A:0.3 await:A free:K heal probe:Z free:X"
	scenes := []script.Scene{
		{Name: "dead-holder", Plain: true, Steps: "take:A kill:1 vacant:X"},
		{Name: "dead-holder/after-a-long-hold", When: script.Renewed, Steps: "take:A sleep:3.2 kill:1 vacant:X"},
		{Name: "dead-holder/after-waiting", Steps: "take:X ask:A:6 sleep:0.5 free:X await:A kill:1 vacant:X"},
		{Name: "dead-holder/re-entered", When: script.Reentrant, Steps: "take:A take:A take:A take:A free:A kill:1 vacant:X"},
		{Name: "dead-holder/with-a-waiter", Steps: "take:A ask:X:6 kill:1 await:X probe:X free:X"},
		{Name: "dead-holder/with-many-asking", Steps: "take:A kill:1 " + strings.Repeat("ask:X:0.25 await:X free:X ", 9) + "vacant:X"},
		{Name: "dead-waiters", Steps: "take:X ask:A:6 ask:B:6 ask:C:6 ask:Y:6 kill:1 free:X await:Y free:Y"},
		{Name: "dead-waiters/nobody-behind", Steps: "take:X ask:A:6 ask:B:6 kill:1 free:X vacant:X"},
		{Name: "dead-holder/after-a-cancel", Steps: "take:X ask:A:3 cancel:A await:A kill:2 vacant:C"},
		{Name: "dead-successor", Steps: "take:X sleep:0.4 free:X claim:A:1 kill:1 vacant:X"},
		{Name: "dead-successor/of-a-lost-hold", When: leased, Steps: "take:X cut:2 claim:A:2 heal sleep:0.2 kill:1 vacant:Y"},
		{Name: "fraction/over", Plain: true, Leases: 1.4, When: leased, Steps: "take:L sleep:0.74 probe:K sleep:0.11 probe:K free:L take:A kill:1 vacant:X"},
		{Name: "fraction/under", Leases: 0.7, When: leased, Steps: "take:L sleep:0.4 probe:K sleep:0.4 probe:K free:L take:A kill:1 vacant:X"},
		// The rival is out of the way whenever the lock changes hands, so it waits for several leases.
		{Name: "long-wait/behind-several", Steps: "take:X ask:A:5 sleep:0.4 " + strings.Repeat("cut:1 free:X take:X heal bear:A:0.6 ", 3) + "free:X await:A probe:Z sleep:0.25 probe:Z free:A"},

		{Name: "stale-release/other-process", Steps: "take:A lapse:1 claim:X:1 free:A probe:Z probe:B outlast:Z free:X"},
		{Name: "stale-release/same-process", Steps: "take:A lapse:1 claim:B:2 free:A probe:Z outlast:Z free:B"},
		{Name: "stale-release/re-entered", When: script.Reentrant, Steps: "take:A take:A lapse:1 claim:X:1 free:A probe:Z free:A probe:Z free:X"},
		{Name: "stale-release/of-a-dead-successor", When: leased, Steps: "take:X lapse:2 claim:A:1 kill:1 sleep:0.8 free:X vacant:Y"},
		{Name: "lost-hold/released", Steps: "take:A lapse:1 sleep:0.5 free:A"},
		{Name: "lost-hold/never-released", Steps: "take:A lapse:1 recover claim:B:1 outlast:X free:B vacant:X"},
		{Name: "lost-hold/second-key", Steps: "take:K lapse:1 claim:A:1 outlast:X free:K outlast:X free:A"},
		{Name: "lost-hold/successor-stays", When: script.Renewed, Steps: "take:A cut:1 claim:X:2 heal outlast:Z free:X vacant:X sleep:0.9 vacant:X free:A"},
		// A's local mutex would refuse whoever looked from process 1 for the end of a dead successor's lease.
		{Name: "lost-hold/successor-cannot-release", When: renewedBehindAMutex, Steps: "take:A cut:1 claim:X:2 heal sleep:0.4 sever:2 free:X heal vacant:Y"},
		{Name: "failed-release/successor-dies", When: leased, Steps: "take:A refuse:1:readonly free:A heal claim:X:2 kill:2 vacant:C"},
		{Name: "paused-waiter", Steps: "take:X ask:A:6 pause:1 free:X sleep:1.2 claim:Y:1 heal sleep:0.2 probe:Z free:Y await:A free:A"},
		{Name: "paused-holder/briefly", Steps: "take:A sleep:0.25 pause:1 sleep:0.15 heal outlast:X free:A vacant:X"},

		{Name: "reset/idle", Steps: "take:X ask:A:3 free:X await:A free:A reset:1"},
		{Name: "reset/holder", Steps: "take:A sleep:0.2 reset:1 outlast:X outlast:X free:A"},
		{Name: "reset/waiter", Steps: "take:X ask:A:3 reset:1 sleep:0.2 probe:Z free:X await:A probe:Z free:A"},
		{Name: "reset/often", Steps: strings.Repeat("take:A reset:1 free:A reset:1 ", 8)},
		{Name: "outage/idle", Steps: "cut:1 cut:2 sleep:1.5 heal"},
		{Name: "outage/waiter", Steps: "take:X ask:A:0.5 cut:1 free:X sleep:1.5 heal await:A probe:Z free:A"},
		// Longer than the timeouts of most clients.
		{Name: "silence/acquire", Steps: "take:X cut:1 ask:A:0.3 ask:K:0 bear:A:11s heal await:A await:K"},
		{Name: "silence/release", Steps: "take:A cut:1 leave:A bear:A:6s claim:X:1 heal await:A sleep:0.2 probe:Z free:X"},
		{Name: "unreachable", Steps: fmt.Sprintf(rejected, "sever:1")},
		{Name: "unreachable/often", Steps: "sever:1 " + strings.Repeat("probe:A ", 20) + "heal"},
		{Name: "unreachable/holder", Steps: "take:A sever:1 sleep:1.5 heal free:A"},
		{Name: "restart/idle", Steps: "take:X ask:A:3 free:X await:A free:A restart"},
		{Name: "restart/holder-and-waiter", Steps: "take:A ask:X:3 restart sleep:0.5 free:A await:X probe:Z free:X"},
		{Name: "scripts-forgotten/idle", Steps: "take:A free:A forget-scripts"},
		{Name: "scripts-forgotten/holder", Steps: "take:A sleep:0.4 forget-scripts outlast:X free:A vacant:X"},
	}
	for _, name := range []string{"readonly", "oom", "loading"} {
		scenes = append(scenes, script.Scene{Name: "refusals/" + name, Steps: fmt.Sprintf(rejected, "refuse:1:"+name)})
	}
	return append(scenes, script.Scene{Name: "refusals/often", Steps: "refuse:1:readonly " + strings.Repeat("probe:A ", 20) + "heal"})
}

// loneWaiters show whether a waiter spins. They run before all others, and have no ending, because
// many spinners at once would slow each other down until none looked like one.
var loneWaiters = []script.Scene{
	{Name: loneWaiter, Plain: true, Steps: "take:X ask:A:700ms await:A"},
	{Name: loneWaiter + "/behind-a-neighbour", Steps: "take:B ask:A:700ms await:A"},
}

const loneWaiter = "lone-waiter"

// lostHolds pairs each way in which A can lose its hold with each thing that the next holder can do.
// A's process does not know of the loss until its fault is healed, and may never find out.
func lostHolds() (scenes []script.Scene) {
	for _, loss := range []script.Scene{
		{Name: "expired", When: func(t promise.Traits) bool { return !t.Renewed && !t.Leaseless }},
		{Name: "reset", When: func(t promise.Traits) bool { return t.Leaseless }, Steps: "reset:1"},
		{Name: "cut-off", When: leased, Steps: "cut:1"},
		{Name: "paused", When: leased, Steps: "pause:1"},
		{Name: "refused", When: script.Renewed, Steps: "refuse:1:readonly"},
		{Name: "unreachable", When: script.Renewed, Steps: "sever:1"},
		{Name: "forgotten", Steps: "forget"},
	} {
		const neighbourTakes = "take:A LOSS claim:X:2 free:X heal recover claim:B:2 "
		for _, next := range [][2]string{
			{"", "take:A LOSS claim:X:2 free:X heal sleep:0.45 vacant:X sleep:0.9 vacant:X free:A"},
			{"/successor-keeps", "take:A LOSS claim:X:2 heal sleep:0.4 probe:Z free:A probe:Z probe:B outlast-if-renewed:Z free:X"},
			{"/successor-dies", "take:A LOSS claim:X:2 heal sleep:0.4 kill:2 vacant:C"},
			{"/neighbour-keeps", neighbourTakes + "outlast:Z free:B vacant:Z"},
			{"/neighbour-keeps-past-the-release", neighbourTakes + "free:A probe:Z outlast-if-renewed:Z free:B vacant:Z"},
			{"/neighbour-waits", "take:A ask:B:4 LOSS claim:X:2 heal free:A sleep:0.2 probe:Z free:X await:B probe:Z free:B"},
		} {
			scenes = append(scenes, script.Scene{Name: "lost-hold/" + loss.Name + next[0], When: loss.When, Steps: strings.Replace(next[1], "LOSS", loss.Steps, 1)})
		}
	}
	return scenes
}

// A point is a step whose requests are struck, each in turn. A star marks it in the script.
type point struct {
	script.Scene
	// fates are the families and single fates that it meets. A family's fates for a neighbour
	// count only where the word "neighbour" is there too.
	fates string
}

const (
	everyFate = "moment lease failure death neighbour"
	// mostFates has one of Redis's errors stand for all.
	mostFates = "moment overtaken-for-a-neighbour stale reply-late broken reply-lost readonly death"
)

func renewedBehindAMutex(t promise.Traits) bool { return t.Renewed && t.LocalMutex }

func cancellable(t promise.Traits) bool { return t.Cancellable }

var singleHolderPoints = []point{
	{script.Scene{Name: "acquire", Steps: "*take:A probe:X outlast:X free:A vacant:X"}, everyFate},
	{script.Scene{Name: "release", Steps: "take:A *free:A vacant:X sleep:0.5 vacant:X"}, everyFate},
	{script.Scene{Name: "refusal", Steps: "take:X *take:A probe:Z free:A free:X vacant:X"}, "moment failure stale neighbour"},
	{script.Scene{Name: "refusal-by-a-neighbour", Steps: "take:B *take:A probe:Z outlast:Z free:A free:B vacant:X"}, "broken reply-lost readonly"},
	{script.Scene{Name: "renewal", When: script.Renewed, Steps: "take:A *watch:X:0.95 outlast:X free:A vacant:X"},
		"moment lease failure death held-for-a-neighbour reply-held-for-a-neighbour stale-for-a-neighbour reply-late-for-a-neighbour"},
	{script.Scene{Name: "short-wait", Steps: "*ask:A:100ms await:A free:A vacant:X"}, "held reply-held"},
	{script.Scene{Name: "giving-up", Steps: "take:X *ask:A:100ms await:A free:A free:X vacant:X"}, "held reply-held broken"},
	{script.Scene{Name: "wait", Leases: script.LongLease, Steps: "take:X *ask:A:3 free:X await:A probe:Z free:A vacant:X"}, mostFates},
	{script.Scene{Name: "wake-up", Leases: script.LongLease, Steps: "take:X ask:A:3 visit:B:3 *free:X await:A probe:Z free:A settle vacant:X"}, mostFates},
	{script.Scene{Name: "passing-on", Leases: script.LongLease, Steps: "take:A visit:Z:3 visit:B:3 *free:A settle vacant:X"}, "held reply-held broken reply-lost death"},
	{script.Scene{Name: "entering-again", When: script.Reentrant, Steps: "take:A *take:A probe:X free:A probe:X free:A vacant:X"}, "stale broken reply-lost readonly"},
	{script.Scene{Name: "inner-release", When: script.Reentrant, Steps: "take:A take:A *free:A probe:X outlast:X free:A vacant:X"}, "broken reply-lost readonly"},
	{script.Scene{Name: "slow-refusal", Leases: script.VeryLongLease, Steps: "take:Z *take:A probe:Z"}, timingOut},
	{script.Scene{Name: "slow-release", Leases: script.VeryLongLease, Steps: "take:A *free:A"}, timingOut},
	{script.Scene{Name: "slow-inner-release", Leases: script.VeryLongLease, When: script.Reentrant, Steps: "take:A take:A *free:A probe:X"}, timingOut},

	{script.Scene{Name: "cancel-at-once", Leases: script.LongLease, When: cancellable, Steps: "*ask:A:3 await:A free:A vacant:X"}, cancelling},
	{script.Scene{Name: "cancel-in-line", Leases: script.LongLease, When: cancellable, Steps: "take:X *ask:A:3 cancel:A await:A probe:Z free:X sleep:100ms free:A vacant:X"}, cancelling},
	{script.Scene{Name: "cancel-at-the-wake-up", Leases: script.LongLease, When: cancellable, Steps: "take:X ask:A:3 visit:Y:3 *free:X await:A free:A settle vacant:X"}, cancelling},
	{script.Scene{Name: "cancelling", Leases: script.LongLease, When: cancellable, Steps: "take:X ask:A:3 *cancel:A await:A probe:Z free:X sleep:100ms free:A vacant:X"}, "held reply-held overtaken-for-a-neighbour broken readonly death"},
}
