// Package described describes each figure of a trial once. Its place in a result's
// summary, its name in --require and --max-regress, its column and its field in the CSV
// all follow from that description. It is apart from package figure so that package
// results can read it.
package described

import "cmp"

// A Unit is what a figure's values are.
type Unit int

// A Count is taken from the worst trial, and the others from the median.
const (
	Count Unit = iota
	Ratio
	PerSecond
	Milliseconds
	Seconds
)

// Shown says when the table of results has a figure's column. A count that has a
// column is also shown whenever it is not zero.
type Shown int

// The conditions.
const (
	NoColumn Shown = iota
	Always
	IfMeasured
	IfNotZero
	IfStockEnds
	IfClicks
	IfStruck
	IfImpatient
)

// A Figure is one number of a trial.
type Figure struct {
	// Name is what --require calls it.
	Name string
	// SavedAs is its path in a saved trial, where that is not its name (with _ms for a time).
	SavedAs        string
	Unit           Unit
	HigherIsBetter bool
	// Harm marks a count that should be zero, and is the noun for what it counts.
	Harm string

	Shown Shown
	// Heading is its column's, where that is not its name. Meaning explains it to the reader.
	Heading, Meaning string
}

// Field is the figure's path in results.Trial. It is summed up in results.Summary if
// that has a field of the same name.
func (f Figure) Field() string {
	if f.Unit == Milliseconds {
		return cmp.Or(f.SavedAs, f.Name+"_ms")
	}
	return cmp.Or(f.SavedAs, f.Name)
}

// Figures are in the order of their columns. Of two trials with the same verdict, the
// worse is the one with more of the first harm in which they differ.
var Figures = []Figure{
	{Name: "sold", HigherIsBetter: true, Shown: Always, Meaning: "orders in the store afterwards"},
	{
		Name:           "looked",
		SavedAs:        "outcomes.looked",
		HigherIsBetter: true,
		Shown:          IfNotZero,
		Meaning:        "attempts that only read the stock (--readers)",
	},
	{Name: "stock_left", Shown: IfStockEnds, Heading: "left", Meaning: "stock in the store afterwards"},
	{Name: "oversold", Harm: "oversold unit", Shown: IfStockEnds, Meaning: "orders beyond the stock"},
	{
		Name:    "lost_updates",
		Harm:    "lost update",
		Shown:   Always,
		Heading: "lost",
		Meaning: "lost updates: orders minus the fall in stock",
	},
	{Name: "duplicates", Harm: "duplicate order", Shown: IfClicks, Meaning: "orders beyond one for each person"},
	{
		Name:    "lost_orders",
		Harm:    "lost order",
		Shown:   IfStruck,
		Meaning: "buyers who were told that they had bought, and have no order",
	},
	{Name: "leaked", Harm: "leaked unit", Shown: IfNotZero, Meaning: "units that left the stock with no order"},
	{Name: "overlaps", Harm: "overlap", Shown: Always, Meaning: "holds that began while another owner held the lock"},
	{
		Name:    "fence_refusals",
		Shown:   IfNotZero,
		Heading: "fenced",
		Meaning: "reads and writes that the store turned away for a stale fence",
	},
	{Name: "unserved", Shown: Always, Meaning: "attempts that gave up, failed or got no answer in time"},
	{
		Name:    "abandoned",
		Shown:   IfNotZero,
		Meaning: "buyers who walked away: by a step's leave, or unserved after --patience",
	},
	{Name: "retries", Shown: IfNotZero, Meaning: "attempts that repeated one which got no answer"},
	{Name: "undersold"},
	{Name: "attempts", HigherIsBetter: true},
	{Name: "outcomes.sold", HigherIsBetter: true},
	{Name: "sold_out", SavedAs: "outcomes.sold_out"},
	{Name: "limit", SavedAs: "outcomes.limit"},
	{Name: "gave_up", SavedAs: "outcomes.gave_up"},
	{Name: "failed", SavedAs: "outcomes.failed"},
	{Name: "unknown", SavedAs: "outcomes.unknown"},
	{Name: "backlog"},

	// the table places it, with its confidence interval
	{Name: "sales_per_sec", Unit: PerSecond, HigherIsBetter: true, Heading: "sales/s"},
	{Name: "answers_per_sec", Unit: PerSecond, HigherIsBetter: true, Heading: "answers/s"},
	{
		Name:           "goodput",
		SavedAs:        "goodput_per_sec",
		Unit:           PerSecond,
		HigherIsBetter: true,
		Shown:          IfImpatient,
		Meaning:        "answers a second that reached a buyer who was still waiting",
	},

	{
		Name:           "fairness",
		Unit:           Ratio,
		HigherIsBetter: true,
		Shown:          IfMeasured,
		Meaning:        "Jain's index of sales per buyer: 1 is even, near 0 means that most starve",
	},
	{
		Name:    "commands_per_attempt",
		Unit:    Ratio,
		Shown:   Always,
		Heading: "cmds/buyer",
		Meaning: "requests that lockbench sent for each attempt",
	},
	{Name: "server_cpu", Unit: Ratio},
	{Name: "worker_cpu", Unit: Ratio},
	{Name: "other_cpu_share", Unit: Ratio},
	{Name: "seconds", Unit: Seconds},
	{Name: "pool_wait", Unit: Milliseconds},
	{Name: "resumed", Unit: Milliseconds},
	{
		Name:    "no_sales",
		Unit:    Milliseconds,
		Shown:   IfMeasured,
		Meaning: "the longest time without a sale after a strike",
	},
	{
		Name:    "recovered",
		Unit:    Milliseconds,
		Shown:   IfMeasured,
		Meaning: "the longest time from a strike until nine in ten buyers were answered again",
	},
	{Name: "drain", Unit: Milliseconds, Shown: IfMeasured, Meaning: "from the last answer to the last order"},
}
