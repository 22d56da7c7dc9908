// Package fault breaks a lock on demand. A fault is an action on a target, with a
// trigger: a time, a point in a purchase, or a request. One [Engine] injects them all,
// and records what struck. A script strikes one holder before the crowd comes, a schedule
// strikes during the sale, and check strikes in its experiments. None of them knows what
// should come of it: that is for the audit to say.
package fault

import (
	"errors"
	"time"

	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/sys/process"
	"github.com/lockbench/lockbench/internal/worker/catalog"
	"github.com/lockbench/lockbench/strategies"
)

// NotApplicable is the error of a fault that has nothing to strike in a strategy.
type NotApplicable string

func (e NotApplicable) Error() string { return string(e) }

// OutOfReach is the error of a fault that another server, flag or platform would let strike.
type OutOfReach string

func (e OutOfReach) Error() string { return string(e) }

// Hopeless is the error of a script that the lock itself keeps from playing, so
// that another try would fare no better.
type Hopeless string

func (e Hopeless) Error() string { return string(e) }

// Skips tells whether an error is one of a fault that cannot strike at all.
func Skips(err error) bool {
	_, inapplicable := errors.AsType[NotApplicable](err)
	_, unreached := errors.AsType[OutOfReach](err)
	return inapplicable || unreached
}

// Reach is what a fault needs in order to strike.
type Reach int

// The reaches, each needing more than the one before.
const (
	AnyBuyer Reach = iota // any seller, with or without a lock
	Holder                // a lock
	Release               // a lock, best through a proxy
	Network               // a lock through a proxy
	Server                // a lock through a proxy, on a server of its own
)

// A Fault is one value of --fault.
type Fault struct {
	Name        string
	Summary     string
	Explanation strategies.Explanation

	Reach Reach
	// Breakage applies when the reach is Server.
	Breakage servers.Breakage
	// Pauses and Kills say what it does to the victim's process.
	Pauses, Kills bool
	// MinLease keeps expiry from being the cause of what is seen.
	MinLease time.Duration

	// steps are what [Fault.Play] plays.
	steps string
}

// Check tells, without running anything, why the fault cannot strike a strategy.
func (f *Fault) Check(entry catalog.Entry) error {
	switch {
	case entry.Service:
		return OutOfReach("lockbench cannot reach inside a service")
	case f.Reach > AnyBuyer && !entry.HasLocker():
		return NotApplicable("there is no lock to strike")
	case f.Reach > Release && entry.Needs == strategies.NoServer:
		return NotApplicable("this lock has no server")
	case f.Pauses && !process.CanPause:
		return OutOfReach(process.ErrCannotPause.Error())
	}
	return nil
}
