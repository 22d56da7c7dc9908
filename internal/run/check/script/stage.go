package script

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/lockbench/lockbench/internal/audit/promise"
	"github.com/lockbench/lockbench/strategies"
)

// A Stage is one experiment. One goroutine plays its steps, and any may note a fault.
type Stage struct {
	// Interrupts are run by the playing goroutine, whenever it waits.
	Interrupts chan func()

	ctx     context.Context
	traits  promise.Traits
	lockers [2]strategies.Locker
	keys    [2]string
	id      string
	began   time.Time
	stalls  *stallWatch
	owners  map[string]*owner
	named   map[string]int
	all     []*owner

	mu      sync.Mutex
	history promise.History
	dead    [2]bool
}

// An owner is used by one goroutine at a time: the player's, once idle is closed.
type owner struct {
	name    string
	process int
	key     string
	holds   []strategies.Hold
	idle    chan struct{}
	// due is when its open call should have ended.
	due time.Time
}

// New sets a stage with two processes and two keys. History ends it.
func New(ctx context.Context, traits promise.Traits, lockers [2]strategies.Locker, keys [2]string) *Stage {
	return &Stage{
		Interrupts: make(chan func(), 1),
		ctx:        ctx, traits: traits, lockers: lockers, keys: keys, id: strings.ToLower(rand.Text()[:12]),
		began: time.Now(), stalls: watchStalls(), owners: map[string]*owner{}, named: map[string]int{},
	}
}

// Now is the time in the history.
func (s *Stage) Now() time.Duration { return time.Since(s.began) }

// Note adds a fault that begins now, and returns a way to amend it.
func (s *Stage) Note(f promise.Fault) (amend func(func(*promise.Fault))) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f.Begin, f.End = s.Now(), promise.Never
	i := len(s.history.Faults)
	s.history.Faults = append(s.history.Faults, f)
	if f.Effect == promise.Killed {
		s.dead[f.Process-1] = true
	}
	return func(change func(*promise.Fault)) {
		s.mu.Lock()
		defer s.mu.Unlock()
		change(&s.history.Faults[i])
	}
}

// Dead tells whether a process was killed. Its owners' steps are left out.
func (s *Stage) Dead(process int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.dead[process-1]
}

func (s *Stage) disturbed() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.history.Faults) > 0
}

// History ends the experiment.
func (s *Stage) History() promise.History {
	stalls := s.stalls.stop(s.began)
	s.mu.Lock()
	defer s.mu.Unlock()
	return promise.History{Calls: slices.Clone(s.history.Calls), Faults: slices.Concat(s.history.Faults, stalls), End: s.Now()}
}

// Wait waits for an event, at most for a time, and tells whether it came.
func (s *Stage) Wait(event <-chan struct{}, limit time.Duration) bool {
	timer := time.NewTimer(limit)
	defer timer.Stop()
	for {
		select {
		case <-event:
			return true
		case interrupt := <-s.Interrupts:
			interrupt()
		case <-timer.C:
			return isClosed(event)
		case <-s.ctx.Done():
			return false
		}
	}
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// newOwner names those who share a letter A, A2, A3.
func (s *Stage) newOwner(letter, seat string) *owner {
	o := &owner{name: letter, process: seats[seat].process, key: s.keys[seats[seat].key], idle: make(chan struct{})}
	if s.named[letter]++; s.named[letter] > 1 {
		o.name += strconv.Itoa(s.named[letter])
	}
	close(o.idle)
	s.all = append(s.all, o)
	return o
}

// start lets an idle owner act, unless its process is dead.
func (s *Stage) start(o *owner, wait time.Duration, act func()) {
	if s.Dead(o.process) || s.ctx.Err() != nil {
		return
	}
	idle := make(chan struct{})
	o.idle, o.due = idle, time.Now().Add(wait)
	go func() {
		defer close(idle)
		act()
	}()
}

func (s *Stage) acquire(o *owner, wait time.Duration) {
	s.record(promise.Call{Owner: o.name, Process: o.process, Key: o.key, Wait: wait}, strategies.ErrNotAcquired, func(c *promise.Call) error {
		hold, err := s.lockers[o.process-1].Acquire(context.WithoutCancel(s.ctx), strategies.Request{Key: o.key, Owner: s.id + "-" + o.name, Wait: wait})
		if err == nil && hold.Release == nil {
			err = errors.New("it returned neither an error nor a Release")
		}
		if err == nil {
			o.holds, c.Fence, c.Fenced = append(o.holds, hold), hold.Fence, hold.Fenced
		}
		return err
	})
}

// release undoes the owner's last grant, if it has one.
func (s *Stage) release(o *owner) {
	last := len(o.holds) - 1
	if last < 0 {
		return
	}
	hold := o.holds[last]
	o.holds = o.holds[:last]
	s.record(promise.Call{Owner: o.name, Process: o.process, Key: o.key, Release: true}, strategies.ErrNotHeld, func(*promise.Call) error {
		return hold.Release(context.WithoutCancel(s.ctx))
	})
}

func (s *Stage) record(c promise.Call, no error, call func(*promise.Call) error) {
	s.mu.Lock()
	if s.dead[c.Process-1] {
		s.mu.Unlock()
		return
	}
	c.Sent, c.Answered = s.Now(), promise.Never
	i := len(s.history.Calls)
	s.history.Calls = append(s.history.Calls, c)
	s.mu.Unlock()

	switch err := call(&c); {
	case err == nil:
		c.Outcome = promise.Yes
	case errors.Is(err, no):
		c.Outcome = promise.No
	default:
		c.Outcome, c.Error = promise.Failed, err.Error()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if c.Answered = s.Now(); !s.dead[c.Process-1] {
		s.history.Calls[i] = c
	}
}
