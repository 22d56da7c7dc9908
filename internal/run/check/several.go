package check

import (
	"slices"
	"strings"

	"github.com/lockbench/lockbench/internal/worker/script"
)

// The search of locks with several holders. A semaphore plays every scene of a mutex with all
// permits but one taken. A read-write lock plays each three times: with writers only, with A
// reading, and with A writing among readers. Both also play the scenes in which two hold at once.

var modes = []script.Scene{
	{Name: "reading/", Steps: "read:A read:K "},
	{Name: "against-readers/", Steps: "read:B read:C read:X read:Y read:L "},
}

// sharings open the scenes in which A, B and Y hold together. C and Z never share with a reader.
// Those scenes say FULL where a semaphore should take away the room of a holder that has gone.
var sharings = []script.Scene{
	{Name: "permits/", Steps: "room:2 "},
	{Name: "readers/", Steps: "read:A read:B read:Y "},
}

var sharedScenes = []script.Scene{
	{Name: "together", Plain: true, Steps: "take:A claim:Y:0.8 probe:Z probe:C free:A free:Y vacant:Z"},
	{Name: "together/same-process", Steps: "take:A claim:B:0.8 probe:Z outlast:Z free:A free:B vacant:Z"},
	{Name: "first-leaves", Plain: true, Steps: "take:A take:Y free:A FULL probe:Z free:Y vacant:Z"},
	{Name: "second-leaves", Steps: "take:A take:Y free:Y FULL probe:Z outlast:Z free:A vacant:Z"},
	{Name: "first-neighbour-leaves", Steps: "take:A take:B free:A FULL probe:Z outlast-if-renewed:Z free:B vacant:Z"},
	{Name: "second-neighbour-leaves", Steps: "take:A take:B free:B FULL probe:Z outlast-if-renewed:Z free:A vacant:Z"},
	{Name: "later-lease", Steps: "take:A sleep:0.6 take:Y sleep:0.75 FULL probe:Z free:A probe:Z free:Y vacant:Z"},
	{Name: "later-lease/same-process", Steps: "take:A sleep:0.6 take:B sleep:0.1 free:A sleep:0.65 FULL probe:Z free:B vacant:Z"},
	{Name: "later-lease/first-released", Steps: "take:A sleep:0.6 take:Y sleep:0.1 free:A sleep:0.65 FULL probe:Z free:Y vacant:Z"},
	{Name: "refusal", Steps: "take:A take:Y probe:C ask:C:0.2 await:C probe:Z outlast-if-renewed:Z free:A free:Y vacant:Z"},
	{Name: "stale-release", Steps: "take:A lapse:1 take:Y recover take:B free:A probe:Z free:Y free:B vacant:Z"},
	{Name: "two-waiters", Leases: script.LongLease, Steps: "take:Z take:C ask:A:2 ask:Y:2 leave:Z leave:C await:A await:Y probe:Z"},
	{Name: "two-waiters/same-process", Leases: script.LongLease, Steps: "take:Z take:X ask:A:2 ask:B:2 leave:Z leave:X await:A await:B probe:Z"},
	{Name: "waiter-behind-two", Leases: script.LongLease, Steps: "take:Y take:B ask:C:2 free:Y sleep:0.2 probe:Z free:B await:C probe:Z"},
	{Name: "waiter-gives-up", Leases: script.LongLease, Steps: "take:Y take:B ask:C:0.15 ask:A:2 await:C free:B await:A probe:Z"},
	{Name: "waiter-gives-up/nobody-behind", Leases: script.LongLease, Steps: "take:Y take:B ask:C:0.1 await:C free:B vacant:A"},
	{Name: "waiter-cancels", Leases: script.LongLease, Steps: "take:Y take:B ask:C:2 ask:A:2 cancel:C await:C free:B await:A probe:Z"},
	{Name: "waiter-dies", Steps: "take:Y take:B ask:C:6 kill:1 vacant:Y"},
	{Name: "holder-dies/others-come-and-go", Steps: "take:A kill:1 " + strings.Repeat("probe:Y sleep:0.25 ", 8) + "probe:Y FULL vacant:Z"},
	{Name: "holder-dies/other-stays", Steps: "take:A take:Y kill:1 sleep:2 free:Y FULL vacant:Z"},
	{Name: "holder-dies/both", Steps: "take:A take:B kill:1 FULL vacant:Z"},
	{Name: "reentry", When: script.Reentrant, Steps: "take:A take:Y take:A free:A free:Y FULL probe:Z free:A vacant:Z"},
}

var sharedPoints = []point{
	{script.Scene{Name: "joining", Steps: "take:Y *take:A probe:Z free:A FULL probe:Z free:Y vacant:Z"}, "held reply-held stale reply-late broken reply-lost readonly death"},
	{script.Scene{Name: "joining-a-neighbour", Steps: "take:B *take:A probe:Z free:A FULL probe:Z outlast-if-renewed:Z free:B vacant:Z"}, "held reply-held broken reply-lost readonly"},
	{script.Scene{Name: "racing", Steps: "*take:A take:B probe:Z free:A free:B vacant:Z"}, "moment neighbour"},
	{script.Scene{Name: "leaving", Steps: "take:Y take:A *free:A FULL probe:Z free:Y vacant:Z"}, "held reply-held overtaken-for-a-neighbour stale broken reply-lost readonly death"},
	{script.Scene{Name: "leaving-a-neighbour", Steps: "take:B take:A *free:A FULL probe:Z outlast-if-renewed:Z free:B vacant:Z"}, "held reply-held broken reply-lost readonly"},
	{script.Scene{Name: "last-leaving", Steps: "take:A *free:A vacant:Z"}, "overtaken reply-overtaken stale reply-lost-late"},
}

// variants are the forms in which a scene is played, by a lock of any kind.
func variants(scene script.Scene, shared bool) (all []script.Scene) {
	openings := slices.Concat([]script.Scene{{}}, modes)
	if shared {
		openings = sharings
	}
	for _, opening := range openings {
		v, full := scene, ""
		if strings.HasPrefix(opening.Steps, "room") {
			full = "room:1"
		}
		v.Name, v.Steps = opening.Name+scene.Name, opening.Steps+strings.ReplaceAll(scene.Steps, "FULL", full)
		all = append(all, v)
	}
	return all
}
