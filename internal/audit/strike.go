package audit

import (
	"math"
	"time"
)

// Never is the time of what did not happen. Sums with it do not overflow.
const Never = time.Duration(math.MaxInt64 / 4)

// An Effect is what a fault does to a process and its requests.
type Effect int

// The effects.
const (
	// NoEffect is that of a fault that only changes what buyers do.
	NoEffect Effect = iota
	// Withheld means that one request, or its reply, arrives when the fault ends.
	Withheld
	// CutOff means that all of the process's traffic arrives when the fault ends.
	CutOff
	// Paused means that the process does not run until the fault ends.
	Paused
	// Refused requests fail: with an error, or with the one connection that breaks.
	Refused
	// Disconnected is the loss of several connections, some of which may be idle.
	Disconnected
	// Forgotten is Disconnected, and the server may also have lost its data.
	Forgotten
	Killed
	// Stalled is the machine's own doing: lockbench did not get to run.
	Stalled
)

// Delays tells whether requests are late, but not lost.
func (e Effect) Delays() bool { return e == Withheld || e == CutOff || e == Paused }

// Breaks tells whether requests fail.
func (e Effect) Breaks() bool { return e == Refused || e == Disconnected || e == Forgotten }

// A Strike is the record of a fault as it happened. Sales and checks all keep this one.
type Strike struct {
	Effect Effect
	// Process counts from 1. It is 0 when a server was struck, and so every process.
	Process int
	// Begin and End count from the start of the history. End is Never while it lasts.
	Begin, End time.Duration
	// HungUp, unless zero, is when the client closed the connection of a withheld request.
	HungUp time.Duration
	// Idle is set where the one connection that broke may not have been in use.
	Idle bool
	// Story is a clause, such as "process 1 was paused".
	Story string

	// Kind is its name in --during, and Length what was asked for there, if anything.
	Kind   string
	Length time.Duration
	// Server is the product's name, where a server or the way to it was struck.
	// KeepsStock means that stock or orders can be lost with that server.
	Server     string
	KeepsStock bool
}
