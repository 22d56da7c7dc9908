package script

import (
	"slices"
	"time"

	"github.com/lockbench/lockbench/internal/audit"
)

const (
	// queueTime lets an acquire take its place among the waiters.
	queueTime = 150 * time.Millisecond
	// tryPause is the time between a newcomer's tries.
	tryPause = 60 * time.Millisecond
	// visitTime is how long a visitor keeps the lock.
	visitTime = 5 * time.Millisecond
	// longestClientTimeout outlasts the timeouts and retries of a client whose request was lost.
	longestClientTimeout = 15 * time.Second

	fillerLetter = "F"
)

// Do plays a step, unless it is a fault.
func (p *Player) Do(step Step) (played bool) {
	var seat string
	if len(step.Arguments) > 0 {
		seat = step.Arguments[0]
	}
	lease := p.Lease
	switch step.Verb {
	case "take":
		p.await(p.ask(seat, 0))
	case "ask":
		p.Wait(p.ask(seat, step.Time(lease)).idle, queueTime)
	case "visit":
		p.Wait(p.visit(seat, step.Time(lease)).idle, queueTime/2)
	case "claim":
		p.repeat(seat, step.Time(lease), tryPause, func() bool {
			o := p.ask(seat, 0)
			return !p.await(o) || len(o.holds) > 0
		})
	case "await":
		p.await(p.owner(seat))
	case "bear":
		p.Wait(p.owner(seat).idle, step.Time(lease))
	case "cancel":
		p.cancel(p.owner(seat))
	case "leave":
		p.leave(p.owner(seat))
	case "free":
		p.await(p.leave(p.owner(seat)))
	case "probe":
		p.probe(seat)
	case "watch":
		p.watch(seat, step.Time(lease))
	case "outlast", "outlast-if-renewed":
		if p.Renewed {
			p.watch(seat, lease*7/5+p.Sweep)
		} else if step.Verb == "outlast" {
			p.Wait(nil, lease*11/20)
			p.probe(seat)
		}
	case "vacant":
		p.repeat(seat, p.patience(), tryPause, func() bool { return p.probe(seat) })
	case "sleep":
		p.Wait(nil, step.Time(lease))
	case "read":
		p.readers[seat] = true
	case "room":
		p.room = step.Number()
	case "lease", "if", "unless":
	case "drop":
		p.drop()
	case "settle":
		p.settle()
	default:
		return false
	}
	return true
}

// Finish ends every hold, also the fillers', and waits for every call.
func (p *Player) Finish() {
	p.fillers = [2][]*owner{}
	p.settle()
}

// patience is how long past its time something is waited for: enough to prove it late.
func (p *Player) patience() time.Duration {
	return 2*p.Lease + p.Sweep + 4*p.Slack()
}

func (p *Player) owner(seat string) *owner {
	if p.owners[seat] == nil {
		p.owners[seat] = p.newOwner(seat, seat)
	}
	return p.owners[seat]
}

func (p *Player) await(o *owner) bool { return p.Wait(o.idle, o.due+p.patience()-p.Now()) }

// overdue finds an owner in a living process whose call is late by at least one time, and less than another.
func (p *Player) overdue(least, most time.Duration) *owner {
	for _, o := range p.all {
		late := p.Now() - o.due
		if !isClosed(o.idle) && least <= late && late < most && !p.Dead(o.Process) {
			return o
		}
	}
	return nil
}

// ask starts an acquire: a re-entry if the seat's owner holds, and otherwise a new owner's.
func (p *Player) ask(seat string, wait time.Duration) *owner {
	p.fill(seat)
	o := p.owners[seat]
	if o != nil && (!isClosed(o.idle) || len(o.holds) > 0 && !p.mayAskAgain(o)) {
		return o
	}
	if o == nil || len(o.holds) == 0 {
		o = p.newOwner(seat, seat)
		p.owners[seat] = o
	}
	return p.start(o, wait, func() { p.acquire(o, wait) })
}

// mayAskAgain is false where a lock that is not reentrant could rightly give the owner a
// second hold, which nothing promises to keep apart from the first.
func (p *Player) mayAskAgain(o *owner) bool {
	return p.Reentrant || p.Permits == 0 && !o.Shared && !p.struckSince(o.Process, 0)
}

func (p *Player) leave(o *owner) *owner {
	if isClosed(o.idle) && len(o.holds) > 0 {
		p.start(o, 0, func() { p.release(o) })
	}
	return o
}

func (p *Player) visit(seat string, wait time.Duration) *owner {
	p.fill(seat)
	o := p.newOwner(seat, seat)
	return p.start(o, wait, func() {
		p.acquire(o, wait)
		if len(o.holds) > 0 {
			time.Sleep(visitTime)
			p.release(o)
		}
	})
}

// try has a new owner beside the seat try once. It tells whether the answer came.
func (p *Player) try(letter, seat string) (*owner, bool) {
	o := p.newOwner(letter, seat)
	// A client without a timeout hangs for as long as its fault lasts. One such call shows that.
	hung := p.overdue(p.patience(), audit.Never)
	if hung != nil && hung.Process == o.Process {
		return o, false
	}
	return o, p.await(p.start(o, 0, func() { p.acquire(o, 0) }))
}

// probe has a newcomer beside the seat try once, and leave at once. It tells
// whether there is no more to learn: the lock was granted, or no answer came.
func (p *Player) probe(seat string) bool {
	p.fill(seat)
	o, answered := p.try("N", seat)
	if !answered {
		return true
	}
	granted := len(o.holds) > 0
	p.await(p.leave(o))
	return granted
}

// fill keeps all but room of a semaphore's permits taken. With room for one, the other
// owners compete as they do for a mutex, so that every scene applies. A filler is replaced
// only once it may have lost its permit, because its release could hide or cause a symptom.
func (p *Player) fill(seat string) {
	if p.Permits <= 1 {
		return
	}
	key := seats[seat].key
	process := 2
	if p.Dead(2) {
		process = 1
	}
	if p.struckSince(process, audit.Never) {
		return // it cannot reach the server now
	}
	wanted := p.Permits - p.room
	var kept []*owner
	for _, o := range p.fillers[key] {
		expired := p.Expiring() && p.Now()-o.began > p.Lease
		if len(kept) >= wanted || p.struckSince(o.Process, o.began) || expired {
			p.await(p.leave(o))
		} else {
			kept = append(kept, o)
		}
	}
	for len(kept) < wanted {
		o, answered := p.try(fillerLetter, [2][2]string{{"C", "K"}, {"Z", "L"}}[process-1][key])
		if !answered || len(o.holds) == 0 {
			break
		}
		kept = append(kept, o)
	}
	p.fillers[key] = kept
}

func (p *Player) repeat(seat string, limit, pause time.Duration, done func() bool) {
	end := p.Now() + limit
	for !p.Dead(seats[seat].process) && p.ctx.Err() == nil && !done() && p.Now() < end {
		p.Wait(nil, min(pause, end-p.Now()))
	}
}

func (p *Player) watch(seat string, length time.Duration) {
	p.repeat(seat, length, p.Lease/6, func() bool { return p.probe(seat) })
}

// drop has all holders release, but for the fillers and those who are busy.
func (p *Player) drop() (released bool) {
	fillers := slices.Concat(p.fillers[:]...)
	for _, o := range p.all {
		for isClosed(o.idle) && len(o.holds) > 0 && !slices.Contains(fillers, o) && !p.Dead(o.Process) &&
			p.ctx.Err() == nil {
			p.await(p.leave(o))
			released = true
		}
	}
	return released
}

// settle ends every hold, and waits for every call.
func (p *Player) settle() {
	for p.ctx.Err() == nil {
		p.drop()
		open := p.overdue(-audit.Never, p.patience()+longestClientTimeout)
		if open != nil {
			p.Wait(open.idle, visitTime*4)
		} else if !p.drop() {
			return
		}
	}
}
