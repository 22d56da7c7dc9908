package script

import (
	"strings"

	"github.com/lockbench/lockbench/internal/audit/promise"
)

// A Scene is a script with a name. A, B and C are owners in process 1 and X, Y and Z
// in process 2; K and L, one in each, ask for a second key.
type Scene struct {
	Name, Steps string
	// Leases is the lease that it asks for, in usual leases. Zero is one.
	Leases float64
	// Plain marks the simplest test of something. What breaks there breaks everywhere.
	Plain bool
	// When, if set, tells whether it applies.
	When func(promise.Traits) bool
}

// LongLease is the lease, in usual leases, of scenes in which an expiry would hide a waiter that is not woken.
const LongLease = 3

// VeryLongLease is a lease that outlasts a client's timeout, and a wait of several seconds.
const VeryLongLease = 18

// Renewed is the When of scenes for locks that renew.
func Renewed(t promise.Traits) bool { return t.Renewed }

// Reentrant is the When of scenes for locks that let their owner in again.
func Reentrant(t promise.Traits) bool { return t.Reentrant }

func lasting(t promise.Traits) bool { return t.Renewed || t.Leaseless }

// Faultless are the scenes in which nothing fails.
func Faultless() []Scene {
	return []Scene{
		{Name: "contention/other-process", Plain: true, Steps: "take:A probe:X probe:X free:A vacant:X"},
		{Name: "contention/same-process", Plain: true, Steps: "take:A probe:A probe:A free:A vacant:A"},
		{Name: "full-lease", Plain: true, Steps: "take:A sleep:0.8 probe:X free:A vacant:X"},
		{Name: "long-hold", Plain: true, When: lasting, Steps: "take:A watch:X:4.2 free:A vacant:X"},
		{Name: "long-hold/ten-seconds", When: Renewed, Steps: "take:A watch:X:10s free:A vacant:X"},
		{Name: "long-hold/after-waiting", When: lasting, Steps: "take:X ask:A:3 free:X await:A outlast:X free:A vacant:X"},
		{Name: "long-hold/after-a-neighbour", Steps: "take:B ask:A:3 sleep:0.4 free:B await:A outlast:X free:A vacant:X"},
		{Name: "long-hold/right-after-another", Steps: "take:B sleep:0.5 free:B take:A outlast:X free:A vacant:X"},
		{Name: "long-hold/beside-a-refusal", Steps: "take:A probe:A ask:B:0.1 await:B outlast:X free:A vacant:X"},
		{Name: "long-hold/asking-again", When: func(t promise.Traits) bool { return !t.Reentrant }, Steps: "take:A take:A probe:X outlast:X free:A vacant:X"},
		{Name: "stays-free", Steps: "take:A sleep:0.4 free:A vacant:X sleep:0.8 vacant:X"},
		{Name: "idle-spell", Steps: "take:A free:A vacant:X sleep:3.2 take:A outlast:X free:A vacant:X"},
		{Name: "many-holds", Steps: strings.Repeat("take:A free:A ", 40) + "vacant:X"},

		{Name: "wait-runs-out", Plain: true, Leases: LongLease, Steps: "take:X ask:A:0.2 await:A probe:A free:X vacant:X"},
		{Name: "wait-runs-out/same-process", Leases: LongLease, Steps: "take:B ask:A:0.2 await:A probe:X free:B vacant:X"},
		{Name: "wait-runs-out/fraction", Leases: LongLease, Steps: "take:X ask:A:0.63 await:A probe:A free:X vacant:X"},
		{Name: "wait-runs-out/after-leases", When: lasting, Steps: "take:X ask:A:2 await:A free:X vacant:X"},
		{Name: "wait-runs-out/often", Leases: LongLease, Steps: "take:X " + strings.Repeat("ask:A:20ms await:A ", 20) + "free:X vacant:X"},
		{Name: "long-wait", Steps: "take:X ask:A:5 bear:A:2.2 free:X await:A probe:X sleep:0.25 probe:X outlast:X free:A vacant:X"},
		{Name: "long-wait/behind-one-hold", Leases: VeryLongLease, Steps: "take:X ask:A:12s bear:A:12s"},
		{Name: "long-wait/behind-a-neighbour", Leases: VeryLongLease, Steps: "take:B ask:A:12s bear:A:12s"},

		{Name: "handover", Plain: true, Leases: LongLease, Steps: "take:X ask:A:2 free:X await:A probe:X free:A vacant:X"},
		{Name: "handover/same-process", Leases: LongLease, Steps: "take:B ask:A:2 free:B await:A probe:X free:A vacant:X"},
		{Name: "handover/often", Leases: LongLease, Steps: strings.Repeat("take:X visit:A:2 free:X settle ", 32) + "vacant:X"},
		{Name: "queue", Leases: LongLease, Steps: "take:X visit:A:2 visit:Y:2 visit:B:2 visit:Z:2 visit:C:2 free:X settle vacant:X"},
		{Name: "queue/one-process", Leases: LongLease, Steps: "take:X visit:A:2 visit:B:2 visit:C:2 free:X settle vacant:X"},
		{Name: "queue/first-gives-up", Leases: LongLease, Steps: "take:X ask:A:0.15 visit:Y:2 await:A sleep:100ms free:X settle vacant:X"},
		{Name: "queue/neighbour-gives-up", Leases: LongLease, Steps: "take:X ask:A:0.15 visit:B:2 await:A sleep:100ms free:X settle vacant:X"},
		{Name: "queue/last-gives-up", Leases: LongLease, Steps: "take:X visit:B:2 ask:A:0.05 await:A free:X settle vacant:X"},

		{Name: "cancel", Plain: true, Leases: LongLease, Steps: "take:X ask:A:2 cancel:A await:A probe:Z free:X sleep:0.1 vacant:X"},
		{Name: "cancel/same-process", Leases: LongLease, Steps: "take:B ask:A:2 cancel:A await:A probe:Z free:B sleep:0.1 vacant:X"},
		{Name: "cancel/holder-stays", Steps: "take:B ask:A:2 cancel:A await:A outlast:Z free:B vacant:X"},
		{Name: "cancel/first-in-line", Leases: LongLease, Steps: "take:X ask:A:2 visit:Y:2 cancel:A await:A free:X settle vacant:X"},
		{Name: "cancel/neighbour-waits-on", Leases: LongLease, Steps: "take:X ask:A:2 visit:B:2 cancel:A await:A sleep:100ms free:X settle vacant:X"},
		{Name: "cancel/last-in-line", Leases: LongLease, Steps: "take:X visit:B:2 ask:A:2 cancel:A await:A free:X settle sleep:0.1 vacant:X"},
		{Name: "cancel/at-the-release", Leases: LongLease, Steps: strings.Repeat("take:X ask:A:2 leave:X cancel:A settle vacant:X ", 6)},
		{Name: "cancel/often", Leases: LongLease, Steps: "take:X " + strings.Repeat("ask:A:2 cancel:A await:A ", 8) + "free:X sleep:0.1 vacant:X"},

		{Name: "second-key/released", Steps: "take:A claim:K:1 probe:L free:K vacant:L outlast:X free:A vacant:X"},
		{Name: "second-key/taken-first", Steps: "take:K sleep:0.2 claim:A:1 free:K outlast:X free:A vacant:X vacant:L"},
		{Name: "second-key/both-held", Steps: "take:K claim:A:1 outlast:X probe:L free:A probe:L free:K vacant:X vacant:L"},
		{Name: "second-key/both-awaited", Leases: LongLease, Steps: "take:X claim:L:1 ask:A:2 ask:K:2 free:L await:K free:K free:X await:A free:A vacant:X"},

		{Name: "reentry", Plain: true, When: Reentrant, Steps: "take:A take:A free:A probe:X probe:A free:A vacant:X"},
		{Name: "reentry/deep", When: Reentrant, Steps: "take:A take:A take:A free:A take:A free:A free:A probe:X free:A vacant:X"},
		{Name: "reentry/long-hold", When: Reentrant, Steps: "take:A take:A free:A outlast:X free:A vacant:X sleep:0.7 vacant:X"},
		{Name: "reentry/late", When: Reentrant, Steps: "take:A outlast:X take:A free:A probe:X free:A vacant:X"},
		{Name: "reentry/with-waiters", When: Reentrant, Steps: "take:A visit:X:3 visit:B:3 take:A free:A sleep:0.2 free:A settle vacant:X"},
		{Name: "reentry/second-key", When: Reentrant, Steps: "take:A take:K take:A free:K free:A probe:X free:A vacant:X vacant:L"},
	}
}
