// Package setting describes each setting of a run once, in list.go. Its flag and help,
// its key in a plan, its sweep, its saved field, its label and its place in a diff all
// follow from that description.
package setting

// A Use is a set of jobs. A job is one command on one kind of subject: on locks and
// built-in designs, or on the user's own service. Narrow a set with &, as in Sales & Service.
type Use uint8

// The commands, and the kinds of subject.
const (
	Run Use = 0b11 << (2 * iota)
	Faults
	Capacity
	Check

	Sales      = Run | Faults | Capacity
	Everywhere = Sales | Check

	Locks   Use = 0b01010101
	Service Use = 0b10101010
)

// A Setting is one thing that the user can choose about a run.
type Setting struct {
	// Flag is the name of the flag, and of the key in a plan.
	Flag string
	Type Type
	// Default is written as the user would type it.
	Default string
	// Help is a plain phrase. The word in backquotes stands for the value.
	Help string

	// Common puts it in lockbench --help, which has room for about a dozen.
	Common bool
	// DefaultIn and HelpIn have those that differ in some commands.
	DefaultIn, HelpIn ByCommand

	// Use has the jobs that use it. Any other job refuses it.
	Use Use
	// Needs is a flag that must be given too, or this one would have no effect.
	Needs string
	// OnlySome means that only some strategies use it. It is zero in the others' results.
	OnlySome bool

	// Into is the path of its field in campaign.Config, such as "Sale.Threads". It is
	// empty for a setting that the command line reads itself.
	Into string
	// SavedAs is its name in results.Settings, where that differs from [Setting.Field].
	SavedAs string
	// Label, if set, makes a list of values sweep. It is the noun for what is counted, as
	// in "4 threads", or a format such as "hold %s".
	Label string
	// Incidental means that it chooses which trials run, and not how one goes. Two runs
	// that differ in it can still be compared.
	Incidental bool
}

// ByCommand has a text for some of Run, Faults, Capacity and Check.
type ByCommand map[Use]string

// Applies tells whether the setting meant anything to a result that has this value for it.
func (s *Setting) Applies(value float64) bool { return !s.OnlySome || value != 0 }

// Named returns the setting of a flag. Any other flag gets a plain one that no job uses.
func Named(flag string) *Setting {
	for _, s := range All {
		if s.Flag == flag {
			return s
		}
	}
	return &Setting{Flag: flag}
}
