package handofflock

import (
	"container/list"
	"math"
	"time"

	"github.com/lockbench/lockbench/strategies"
)

// maxTurn is the most holders in one turn, and so the size of its block of
// tokens. A small bound would be unfair to callers in crowded processes.
const maxTurn = 4096

const never = time.Duration(math.MaxInt64)

// A line is a process's waiters for one lock, and its entry in that lock's queue
// in Redis. It exists only while the lock is in use. Its methods need the
// Locker's mutex.
type line struct {
	*Locker
	key string

	waiters list.List
	// patient counts the waiters who are willing to queue.
	patient int
	turn    *turn
	// taken is set once the lock is known not to be free for a newcomer. Until
	// then nobody is refused, and waiters also wait for undecided to be closed.
	taken     bool
	undecided chan struct{}

	// ticket names the entry in Redis. It serves for one turn at most, and any
	// request removes the process's entries with lower tickets.
	ticket int64
	// sent and stale tell whether Redis may have this ticket, or a lower one.
	sent, stale bool
	// leavers want to hear that the lower ticket is gone.
	leavers []chan<- error

	inFlight bool
	due      time.Duration // of the next request
	timer    *time.Timer
	// failures counts the requests that failed in a row, the last with err.
	failures     int
	failingSince time.Duration
	err          error
}

// A turn is the time for which a process is at the head of the queue. It always
// has a holder.
type turn struct {
	firstFence int64
	expiry     time.Duration
	lost       chan struct{}
	// left is how many more holders it may serve.
	left int

	owner string
	fence int64
	depth int
}

func (l *line) idle() bool { return l.turn == nil && l.waiters.Len() == 0 }

// enter either answers a request at once or returns its waiter.
func (l *line) enter(req strategies.Request) (*Hold, *waiter, error) {
	changed := l.loseIfExpired()
	if t := l.turn; t != nil && req.Owner != "" && req.Owner == t.owner {
		t.depth++
		return &Hold{line: l, turn: t, fence: t.fence}, nil, nil
	}
	if l.idle() {
		l.taken, l.due = false, 0
		changed = true
	}
	if changed {
		defer l.advance()
	}
	w := &waiter{line: l, owner: req.Owner, once: req.Wait <= 0}
	if w.once && l.taken {
		return nil, nil, l.refusal()
	}
	if !l.taken {
		if l.undecided == nil {
			l.undecided = make(chan struct{})
		}
		w.undecided = l.undecided
	}
	if !w.once {
		l.patient++
	}
	w.place = l.waiters.PushBack(w)
	w.done = make(chan struct{})
	return nil, w, nil
}

// refusal does not call a lock taken when Redis could not be asked.
func (l *line) refusal() error {
	if l.turn == nil && l.err != nil {
		return l.err
	}
	return strategies.ErrNotAcquired
}

// decide turns away those who would not wait, and starts the others' waits.
func (l *line) decide() {
	l.taken = true
	for e := l.waiters.Front(); l.waiters.Len() > l.patient; {
		w := e.Value.(*waiter)
		e = e.Next()
		if w.once {
			w.finish(nil, l.refusal())
		}
	}
	if l.undecided != nil {
		close(l.undecided)
		l.undecided = nil
	}
}

func (l *line) dismissAll(err error) {
	for l.waiters.Len() > 0 {
		l.waiters.Front().Value.(*waiter).finish(nil, err)
	}
}

// startTurn accepts a grant, unless too little of its lease is left. Counting
// the waiters now makes those who come straight back wait for the next turn.
func (l *line) startTurn(fence int64, stamp time.Duration) bool {
	expiry := l.expiry(stamp)
	if !l.worthStarting(expiry) {
		return false
	}
	l.turn = &turn{
		firstFence: fence,
		fence:      fence - 1,
		expiry:     expiry,
		lost:       make(chan struct{}),
		left:       min(l.waiters.Len(), maxTurn),
	}
	l.pass()
	l.decide()
	return true
}

// pass makes the first waiter the holder.
func (l *line) pass() {
	t, w := l.turn, l.waiters.Front().Value.(*waiter)
	t.left--
	t.fence++
	t.owner, t.depth = w.owner, 1
	l.highestFence = max(l.highestFence, t.fence)
	w.finish(&Hold{line: l, turn: t, fence: t.fence}, nil)
}

// loseIfExpired is asked before each use of a turn: after a pause, the timer
// need not be the first to run.
func (l *line) loseIfExpired() bool {
	expired := l.turn != nil && l.now() >= l.turn.expiry
	if expired {
		l.lose()
	}
	return expired
}

func (l *line) lose() {
	close(l.turn.lost)
	l.turn = nil
	l.retireTicket()
}

func (l *line) retireTicket() {
	l.ticket = l.newTicket()
	l.sent, l.stale, l.due = false, true, 0
}

func (l *line) confirmLeaving() <-chan error {
	confirmed := make(chan error, 1)
	l.leavers = append(l.leavers, confirmed)
	return confirmed
}

func (l *line) close() {
	l.dismissAll(ErrClosed)
	if l.turn != nil {
		close(l.turn.lost)
		l.turn, l.sent = nil, false // so that the ticket is not given up
	}
	l.due = 0
	l.advance()
}

// advance follows every change: it sends the request that is due, sets the
// timer for the next, and forgets a line that has nothing left to do.
func (l *line) advance() {
	l.loseIfExpired()
	if l.idle() && l.sent {
		l.retireTicket()
	}
	now := l.now()
	wake := never
	switch {
	case l.inFlight:
	case l.idle() && !l.stale:
		delete(l.lines, l.key)
	case now >= l.due:
		l.send(now)
	default:
		wake = l.due
	}
	if l.turn != nil {
		wake = min(wake, l.turn.expiry)
	}
	switch {
	case wake != never && l.timer == nil:
		l.timer = time.AfterFunc(wake-now, l.wake)
	case wake != never:
		l.timer.Reset(wake - now)
	case l.timer != nil:
		l.timer.Stop()
	}
}

func (l *line) wake() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.lines[l.key] == l {
		l.advance()
	}
}
