package check

import (
	"fmt"
	"strings"

	"github.com/lockbench/lockbench/internal/worker/script"
)

// The search of locks with several holders. A semaphore plays every scene of a mutex with all
// permits but one taken. A read-write lock plays each three times: with writers only, with A
// reading, and with A writing among readers. Both also play the scenes in which two hold at once.

// modes open the scenes of a mutex.
var modes = script.Scenes{
	"":                 "",
	"reading/":         "read:A read:K ",
	"against-readers/": "read:B read:C read:X read:Y read:L ",
}

// sharings open the scenes in which A, B and Y hold together. C and Z never share with a reader.
// With room:1 in those scenes, a semaphore takes away the room of a holder that has gone.
var sharings = script.Scenes{
	"permits/": "room:2 ",
	"readers/": "read:A read:B read:Y ",
}

// opened is a scene in the form for one kind of lock.
func opened(opening, steps string) string {
	if strings.HasPrefix(opening, "read") {
		steps = strings.ReplaceAll(steps, "room:1", "")
	}
	return opening + steps
}

var sharedScenes = script.Scenes{
	"together":                           "take:A claim:Y:0.8 probe:Z probe:C free:A free:Y vacant:Z",
	"together/same-process":              "take:A claim:B:0.8 probe:Z outlast:Z free:A free:B vacant:Z",
	"first-leaves":                       "take:A take:Y free:A room:1 probe:Z free:Y vacant:Z",
	"second-leaves":                      "take:A take:Y free:Y room:1 probe:Z outlast:Z free:A vacant:Z",
	"first-neighbour-leaves":             "take:A take:B free:A room:1 probe:Z outlast-if-renewed:Z free:B vacant:Z",
	"second-neighbour-leaves":            "take:A take:B free:B room:1 probe:Z outlast-if-renewed:Z free:A vacant:Z",
	"outlasting/first-leaves":            outlasting("Y", "A", "Y"),
	"outlasting/second-leaves":           outlasting("Y", "Y", "A"),
	"outlasting/first-neighbour-leaves":  outlasting("B", "A", "B"),
	"outlasting/second-neighbour-leaves": outlasting("B", "B", "A"),
	"later-lease": "take:A sleep:0.6 take:Y sleep:0.75 room:1 probe:Z free:A probe:Z free:Y " +
		"vacant:Z",
	"later-lease/same-process": "take:A sleep:0.6 take:B sleep:0.1 free:A sleep:0.65 room:1 probe:Z free:B " +
		"vacant:Z",
	"later-lease/first-released": "take:A sleep:0.6 take:Y sleep:0.1 free:A sleep:0.65 room:1 probe:Z free:Y " +
		"vacant:Z",
	"refusal": "take:A take:Y probe:C ask:C:0.2 await:C probe:Z outlast-if-renewed:Z free:A " +
		"free:Y vacant:Z",
	"stale-release":                 "take:A lapse:1 take:Y recover take:B free:A probe:Z free:Y free:B vacant:Z",
	"two-waiters":                   "lease:3 take:Z take:C ask:A:2 ask:Y:2 leave:Z leave:C await:A await:Y probe:Z",
	"two-waiters/same-process":      "lease:3 take:Z take:X ask:A:2 ask:B:2 leave:Z leave:X await:A await:B probe:Z",
	"waiter-behind-two":             "lease:3 take:Y take:B ask:C:2 free:Y sleep:0.2 probe:Z free:B await:C probe:Z",
	"waiter-gives-up":               "lease:3 take:Y take:B ask:C:0.15 ask:A:2 await:C free:B await:A probe:Z",
	"waiter-gives-up/nobody-behind": "lease:3 take:Y take:B ask:C:0.1 await:C free:B vacant:A",
	"waiter-cancels":                "lease:3 take:Y take:B ask:C:2 ask:A:2 cancel:C await:C free:B await:A probe:Z",
	"waiter-dies":                   "take:Y take:B ask:C:6 kill:1 vacant:Y",
	"holder-dies/others-come-and-go": "take:A kill:1 " +
		strings.Repeat("probe:Y sleep:0.25 ", 8) + "probe:Y room:1 vacant:Z",
	"holder-dies/other-stays": "take:A take:Y kill:1 sleep:2 free:Y room:1 vacant:Z",
	"holder-dies/both":        "take:A take:B kill:1 room:1 vacant:Z",
	"reentry":                 "if:reentrant take:A take:Y take:A free:A free:Y room:1 probe:Z free:A vacant:Z",
}

// outlasting has A and a second holder outlast a lease together. Then one leaves, and the other outlasts another.
func outlasting(second, leaves, stays string) string {
	const steps = "unless:expiring take:A take:%s watch:Z:1.4 free:%s room:1 probe:Z outlast:Z free:%s vacant:Z"
	return fmt.Sprintf(steps, second, leaves, stays)
}

var sharedPoints = []point{
	{"joining", "take:Y *take:A probe:Z free:A room:1 probe:Z free:Y vacant:Z",
		"held reply-held stale reply-late broken reply-lost readonly death"},
	{"joining-a-neighbour", "take:B *take:A probe:Z free:A room:1 probe:Z outlast-if-renewed:Z free:B vacant:Z",
		"held reply-held broken reply-lost readonly"},
	{"racing", "*take:A take:B probe:Z free:A free:B vacant:Z", "moment neighbour"},
	{"leaving", "take:Y take:A *free:A room:1 probe:Z free:Y vacant:Z",
		"held reply-held overtaken-for-a-neighbour stale broken reply-lost readonly death"},
	{"leaving-a-neighbour", "take:B take:A *free:A room:1 probe:Z outlast-if-renewed:Z free:B vacant:Z",
		"held reply-held broken reply-lost readonly"},
	{"last-leaving", "take:A *free:A vacant:Z", "overtaken reply-overtaken stale reply-lost-late"},
}
