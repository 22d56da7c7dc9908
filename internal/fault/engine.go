package fault

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/lockbench/lockbench/internal/audit"
	"github.com/lockbench/lockbench/internal/sys/clock"
	"github.com/lockbench/lockbench/workload"
)

// An Injection is one fault: an action on a target, with a trigger.
type Injection struct {
	Action Action
	Target Target
	// Trigger is nil for a fault that strikes at once.
	Trigger Trigger
	// Story tells the strike, unless the action tells its own. {process} and {server}
	// stand for the target's names.
	Story string
	// Kind and Length go into the record as they are.
	Kind   string
	Length time.Duration
}

// A Trigger waits for the moment at which a fault strikes. It may complete the target,
// for example with the process that holds the lock at that moment.
type Trigger func(context.Context, *Target) error

// At is the trigger of a time, which is a reading of [clock.Now].
func At(reading int64) Trigger {
	return func(ctx context.Context, _ *Target) error { return clock.SleepUntil(ctx, reading) }
}

// InTurn waits for each trigger after the one before.
func InTurn(triggers ...Trigger) Trigger {
	return func(ctx context.Context, target *Target) error {
		for _, trigger := range triggers {
			if err := trigger(ctx, target); err != nil {
				return err
			}
		}
		return nil
	}
}

// An Engine injects the faults of one trial or experiment, and keeps the record of what
// struck. Any goroutine may use it.
type Engine struct {
	// Stamp, if set, is told as each strike begins and ends, for a history that is
	// audited while it is written.
	Stamp  func(audit.Event)
	origin int64

	mu     sync.Mutex
	struck []*Active
	notes  []audit.Note
}

// NewEngine starts a history now.
func NewEngine() *Engine { return &Engine{origin: clock.Now()} }

// Now is the time in the history.
func (e *Engine) Now() time.Duration { return e.Time(clock.Now()) }

// Time is the time in the history of a reading of [clock.Now].
func (e *Engine) Time(reading int64) time.Duration { return time.Duration(reading - e.origin) }

// An Active is a fault that has struck.
type Active struct {
	// Began is a reading of [clock.Now].
	Began int64
	// End undoes the action, if it is one that lasts. It may be called again.
	End func() error

	engine *Engine
	record audit.Strike
}

// Inject waits for the trigger, strikes, and records it. After an error there is
// nothing to end.
func (e *Engine) Inject(ctx context.Context, in Injection) (*Active, error) {
	action := in.Action
	target := in.Target
	if in.Trigger != nil {
		if err := in.Trigger(ctx, &target); err != nil {
			return nil, errors.Join(err, target.letGo())
		}
	}
	a := &Active{engine: e, Began: cmp.Or(target.HeldSince, clock.Now())}
	a.record = audit.Strike{
		Effect: action.Effect, Process: target.Number, Begin: e.Time(a.Began), End: audit.Never,
		Kind: in.Kind, Length: in.Length, Server: target.Server, KeepsStock: target.KeepsStock,
	}
	// Heal may come while the action is still beginning.
	begun := make(chan error, 1)
	var number int
	stamp := func(step workload.Step) {
		if e.Stamp != nil {
			e.Stamp(audit.Event{
				Step: step, Buyer: int32(number), Value: int64(action.Effect), Worker: int32(target.Number - 1),
			})
		}
	}
	a.End = sync.OnceValue(func() (err error) {
		if <-begun == nil && action.End != nil {
			err = action.End(target)
		}
		err = errors.Join(err, target.letGo())
		a.Amend(func(s *audit.Strike) {
			s.End = e.Now()
			if target.Catch != nil && target.Catch.HungUpAt() != 0 {
				s.HungUp = e.Time(target.Catch.HungUpAt())
			}
		})
		stamp(audit.StrikeOver)
		return err
	})
	number = e.add(a)
	stamp(audit.Struck)
	a.tell(strings.NewReplacer("{process}", target.Name, "{server}", target.Server).Replace(in.Story))

	var story string
	var err error
	if action.Begin != nil {
		story, err = action.Begin(ctx, target)
	}
	begun <- err
	a.tell(story)
	if err != nil || action.End == nil {
		err = errors.Join(err, a.End())
	}
	return a, err
}

func (e *Engine) add(a *Active) (number int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.struck = append(e.struck, a)
	return len(e.struck) - 1
}

func (a *Active) tell(story string) {
	if story != "" {
		a.Amend(func(s *audit.Strike) { s.Story = story })
		a.engine.Note(story)
	}
}

// Amend changes the record, for what only the caller knows.
func (a *Active) Amend(change func(*audit.Strike)) {
	a.engine.mu.Lock()
	defer a.engine.mu.Unlock()
	change(&a.record)
}

// Heal ends every fault that still lasts.
func (e *Engine) Heal() (err error) {
	e.mu.Lock()
	struck := slices.Clone(e.struck)
	e.mu.Unlock()
	for _, a := range struck {
		err = errors.Join(err, a.End())
	}
	return err
}

// WatchStalls records each stall of this process as a strike, until stop has returned.
// The proxies and the clock of the history are in this process, and what stalls it is
// likely to stall the others.
func (e *Engine) WatchStalls() (stop func()) {
	return clock.WatchStalls(func(from, to int64) {
		record := audit.Strike{Effect: audit.Stalled, Begin: e.Time(from), End: e.Time(to)}
		e.add(&Active{engine: e, End: func() error { return nil }, record: record})
	})
}

// Strikes are the records so far, in the order in which they were made.
func (e *Engine) Strikes() (strikes []audit.Strike) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, a := range e.struck {
		strikes = append(strikes, a.record)
	}
	return strikes
}

// Note adds a line to the trial's story.
func (e *Engine) Note(text string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.notes = append(e.notes, audit.Note{At: clock.Now(), Text: text})
}

// Notes are the lines of the story so far.
func (e *Engine) Notes() []audit.Note {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(e.notes)
}
