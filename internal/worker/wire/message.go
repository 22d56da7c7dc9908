// Package wire is what a coordinator and a worker say to each other, over any
// reader and writer. Both ends are the same build, so it has no versions.
//
// A trial is: Prepare, Ready; perhaps a script's Rehearse, Buy and Resume; Open;
// perhaps a strike's Aim and Disarm; then Done, or Failed at any point. Batches flow from Ready to Done.
// Against a service, Prepared and Connect come between Prepare and Ready.
package wire

import (
	"time"

	"github.com/lockbench/lockbench/internal/audit/lockmodel"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/workload"
)

// InstructionKind says what an Instruction asks.
type InstructionKind int

// The instructions.
const (
	Prepare  InstructionKind = iota + 1 // connect, as Plan says
	Connect                             // connect to the service, now that all have prepared their people
	Rehearse                            // take the lock within Wait, or release it if held, outside the sale
	Buy                                 // start one scripted Buyer, who waits up to Wait and halts at Point
	Resume                              // let the halted Buyer take Action
	Open                                // let the crowd in at At, on the worker's clock, but for Skip arrivals
	Aim                                 // halt the next attempt between its read and its write, and report it as Buyer
	Disarm                              // end that Aim, and let its attempt go on
	Withdraw                            // end all waits, but stay until Stop; report Withdrawn once no request is open
	TryAlone                            // ask for Lock within Wait, outside the sale, and report RefusedAlone
	Stop                                // end all waits; writes under way finish
)

// An Instruction goes from the coordinator to a worker.
type Instruction struct {
	Kind   InstructionKind
	Plan   *Plan
	At     int64
	Skip   int64
	Buyer  int
	Wait   time.Duration
	Point  workload.Point
	Action workload.Action
	// Fill has a Rehearse take all of a semaphore's permits.
	Fill bool
	// Lock is a lock's number, as in strategies.Env.Key.
	Lock int
}

// A Report goes from a worker to the coordinator. One of its parts is set,
// except that a batch of events may come with any.
type Report struct {
	// Events is a batch for DecodeEvents. No later event is before Watermark.
	Events    []byte
	Watermark int64

	Prepared *Prepared
	Ready    *Ready
	Progress *Progress
	Done     *Done
	// Withdrawn answers Withdraw, and RefusedAlone answers TryAlone.
	Withdrawn    bool
	RefusedAlone *bool
	// Failed ends the worker's part in the trial.
	Failed string
}

// Prepared says that a worker's people have been through a flow's steps before the one that races.
type Prepared struct {
	People, Failed int
	Steps          []results.FlowStep
	// Exchanges are set under --trace if all have failed, since there may then be no Done.
	Exchanges []results.Exchange
}

// Ready says that a worker is connected.
type Ready struct {
	Host string
	PID  int
	// Lease is the lease granted, and zero for a lock without one.
	Lease time.Duration
	// Model says who may hold the lock together.
	Model lockmodel.Model
	// Pipe is the round trip to an adapter.
	Pipe time.Duration
}

// A BuyerState is how far a scripted buyer has come.
type BuyerState int

// The states.
const (
	Waiting BuyerState = iota + 1
	Halted
	Finished
)

// Rehearser is the Buyer in the Progress that answers a Rehearse.
const Rehearser = -1

// Progress is news of a scripted buyer.
type Progress struct {
	Buyer int
	State BuyerState
	// Outcome, Admitted and Err are set when it has finished. Admitted means that
	// it got the lock, or that there is none and it was answered.
	Outcome  workload.Outcome
	Admitted bool
	Err      string
}

// Done says that every attempt has been answered.
type Done struct {
	LockCommands, StoreCommands int64
	LockPoolWait, StorePoolWait time.Duration
	// CPU is the processor time used in Elapsed, of which Threads could run at once
	// on a host with Cores.
	CPU, Elapsed   time.Duration
	Threads, Cores int
	PeakRSS        int64
	Errors         map[string]int64
	// LastOrder is when it stored its last, for a seller that does so after answering.
	LastOrder int64
	Warnings  []string
	Unmatched []results.Unmatched
	Steps     []results.FlowStep
	Exchanges []results.Exchange
	// Queued counts the arrivals that found every one of the worker's clients at work.
	Queued int64
	// OutOfSockets means that a request could not connect, for lack of a port or a file descriptor.
	OutOfSockets bool
}
