// Package fault breaks a lock on demand. Each fault is a script that waits on
// events, not on luck. No script knows what should come of it: that is the audit's.
package fault

import (
	"context"
	"time"

	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/sys/process"
	"github.com/lockbench/lockbench/internal/worker/catalog"
	"github.com/lockbench/lockbench/strategies"
)

// NotApplicable is the error of a fault that cannot reach a strategy.
type NotApplicable string

func (e NotApplicable) Error() string { return string(e) }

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

	// Play runs the script. Its error, unless NotApplicable, says why the trial
	// shows nothing.
	Play func(context.Context, *Stage) error
}

// Check tells, without running anything, why the fault cannot strike a strategy.
func (f *Fault) Check(entry catalog.Entry) error {
	switch {
	case entry.Service:
		return NotApplicable("lockbench cannot reach inside a service")
	case f.Pauses && !process.CanPause:
		return NotApplicable(process.ErrCannotPause.Error())
	case f.Reach > AnyBuyer && !entry.HasLocker():
		return NotApplicable("there is no lock to strike")
	case f.Reach > Release && entry.Needs == strategies.NoServer:
		return NotApplicable("this lock has no server")
	}
	return nil
}
