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

	"github.com/lockbench/lockbench/internal/audit"
	"github.com/lockbench/lockbench/internal/audit/promise"
	"github.com/lockbench/lockbench/strategies"
)

// Faults are the clock of an experiment, and the record of what has struck so far.
type Faults interface {
	Now() time.Duration
	Strikes() []audit.Strike
}

// A Player plays the steps of one experiment, on one goroutine.
type Player struct {
	Faults
	promise.Traits
	// Interrupts are run by the playing goroutine, whenever it waits.
	Interrupts chan func()

	ctx     context.Context
	lockers [2]strategies.Locker
	keys    []string
	id      string
	// owners has the latest owner of each seat, and named counts those of each letter.
	owners  map[string]*owner
	named   map[string]int
	readers map[string]bool
	all     []*owner
	// fillers hold all but room of a semaphore's permits, for each key.
	fillers [2][]*owner
	room    int

	mu    sync.Mutex
	calls []promise.Call
}

// An owner is used by one goroutine at a time: the player's, once idle is closed.
type owner struct {
	// Call has what all its calls share.
	promise.Call
	holds []strategies.Hold
	idle  chan struct{}
	// began is when its last call began, and due when that call should have ended.
	began, due time.Duration
	cancel     chan struct{}
}

// NewPlayer plays with two processes and two keys.
func NewPlayer(
	ctx context.Context, traits promise.Traits, faults Faults, first, second strategies.Locker, keys ...string,
) *Player {
	return &Player{
		Faults:     faults,
		Interrupts: make(chan func(), 1),
		ctx:        ctx,
		Traits:     traits,
		lockers:    [2]strategies.Locker{first, second},
		keys:       keys,
		id:         strings.ToLower(rand.Text()[:12]),
		owners:     map[string]*owner{},
		named:      map[string]int{},
		readers:    map[string]bool{},
		room:       1,
	}
}

// Dead tells whether a process was killed. Its owners' steps are left out.
func (p *Player) Dead(process int) bool {
	return slices.ContainsFunc(p.Strikes(), func(s audit.Strike) bool {
		return s.Effect == audit.Killed && s.Process == process
	})
}

// struckSince tells whether a fault has been at work in a process after a time.
func (p *Player) struckSince(process int, since time.Duration) bool {
	return slices.ContainsFunc(p.Strikes(), func(s audit.Strike) bool {
		return s.Effect != audit.Stalled && s.End >= since && (s.Process == 0 || s.Process == process)
	})
}

// History is what has happened so far.
func (p *Player) History() promise.History {
	p.mu.Lock()
	defer p.mu.Unlock()
	return promise.History{Calls: slices.Clone(p.calls), Strikes: p.Strikes(), End: p.Now()}
}

// Wait waits for an event, at most for a time, and tells whether it came.
func (p *Player) Wait(event <-chan struct{}, limit time.Duration) bool {
	timeout := time.After(limit)
	for {
		select {
		case <-event:
			return true
		case interrupt := <-p.Interrupts:
			interrupt()
		case <-timeout:
			return isClosed(event)
		case <-p.ctx.Done():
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
func (p *Player) newOwner(letter, seat string) *owner {
	o := &owner{idle: make(chan struct{}), Call: promise.Call{
		Owner: letter, Process: seats[seat].process, Key: p.keys[seats[seat].key],
		Shared: p.readers[seat], Filler: letter == fillerLetter,
	}}
	p.named[letter]++
	if p.named[letter] > 1 {
		o.Owner += strconv.Itoa(p.named[letter])
	}
	close(o.idle)
	p.all = append(p.all, o)
	return o
}

// start lets an idle owner act, unless its process is dead.
func (p *Player) start(o *owner, wait time.Duration, act func()) *owner {
	if p.Dead(o.Process) || p.ctx.Err() != nil {
		return o
	}
	idle := make(chan struct{})
	o.idle = idle
	o.cancel = make(chan struct{})
	o.began = p.Now()
	o.due = o.began + wait
	go func() {
		defer close(idle)
		act()
	}()
	return o
}

// A canceller gives its lock's own answer to an acquire that is cancelled.
type canceller interface {
	AcquireOrCancel(ctx context.Context, req strategies.Request, cancel <-chan struct{}) (strategies.Hold, error)
}

func (p *Player) acquire(o *owner, wait time.Duration) {
	call := o.Call
	call.Wait = wait
	p.record(call, strategies.ErrNotAcquired, func() (hold strategies.Hold, err error) {
		ctx := context.WithoutCancel(p.ctx)
		req := strategies.Request{Key: o.Key, Owner: p.id + "-" + o.Owner, Shared: o.Shared, Wait: wait}
		if locker, can := p.lockers[o.Process-1].(canceller); can {
			hold, err = locker.AcquireOrCancel(ctx, req, o.cancel)
		} else {
			hold, err = p.lockers[o.Process-1].Acquire(ctx, req)
		}
		if err == nil && hold.Release == nil {
			err = errors.New("it returned neither an error nor a Release")
		}
		if err == nil {
			o.holds = append(o.holds, hold)
		}
		return hold, err
	})
}

// cancel cancels the owner's acquire, if it has one open.
func (p *Player) cancel(o *owner) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, c := range p.calls {
		if c.Owner == o.Owner && !c.Release && c.Answer == promise.Unanswered && c.Cancelled == 0 {
			p.calls[i].Cancelled = p.Now()
			close(o.cancel)
		}
	}
}

// release undoes the owner's last grant, if it has one.
func (p *Player) release(o *owner) {
	last := len(o.holds) - 1
	if last < 0 {
		return
	}
	hold := o.holds[last]
	o.holds = o.holds[:last]
	call := o.Call
	call.Release = true
	p.record(call, strategies.ErrNotHeld, func() (strategies.Hold, error) {
		return strategies.Hold{}, hold.Release(context.WithoutCancel(p.ctx))
	})
}

// record makes a call, and notes its answer unless the process has been killed meanwhile.
func (p *Player) record(call promise.Call, no error, do func() (strategies.Hold, error)) {
	if p.Dead(call.Process) {
		return
	}
	p.mu.Lock()
	call.Sent, call.Answered = p.Now(), audit.Never
	i := len(p.calls)
	p.calls = append(p.calls, call)
	p.mu.Unlock()

	hold, err := do()
	p.mu.Lock()
	defer p.mu.Unlock()
	c := &p.calls[i]
	now := p.Now()
	switch {
	case p.Dead(call.Process):
		return
	case err == nil:
		c.Answer = promise.Yes
		c.Fence, c.Fenced = hold.Fence, hold.Fenced
	case errors.Is(err, no):
		c.Answer = promise.No
	default:
		c.Answer, c.Error = promise.Failed, err.Error()
	}
	c.Answered = now
}
