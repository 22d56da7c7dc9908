// Package sessionlock is the client of any lock that belongs to a SQL session.
// A holder keeps one connection to itself from acquire to release: sent through
// a pool, the release would reach a session that holds nothing, and the next
// caller to get the holder's session would be let in.
package sessionlock

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockbench/lockbench/internal/conn/sqlconn"
	"github.com/lockbench/lockbench/strategies"
)

// A Primitive is one kind of lock, as SQL. Each statement takes one argument,
// the result of Name. The queries answer with one true or false value.
type Primitive struct {
	Dialect sqlconn.Dialect
	// Setup runs on every new session.
	Setup []string
	Name  func(key string) any
	// Try asks without waiting, and Wait waits on the server for at most limit.
	Try  string
	Wait func(limit time.Duration) string
	// Refused recognises the errors that only mean "taken".
	Refused func(error) bool
	// Unlock gives up one hold. If it is empty the lock ends with the
	// transaction, which the first query began.
	Unlock string
	// Evict ends the session whose running statement matches a LIKE pattern.
	Evict func(ctx context.Context, session *sqlconn.Session, pattern string) error
}

// Connections is the pool, and one connection that evicts cancelled waiters.
func Connections(env strategies.Env) int { return env.Connections() + 1 }

// Open returns a Locker whose connections are made.
func Open(ctx context.Context, env strategies.Env, primitive Primitive) (strategies.Locker, error) {
	config := sqlconn.Config{Address: env.Servers[0], TLSCA: env.TLSCA, Meter: env.Meter}
	evictor, err := primitive.Dialect.Open(ctx, config)
	if err != nil {
		return nil, err
	}
	config.Connections, config.Setup = env.Connections(), primitive.Setup
	pool, err := primitive.Dialect.Open(ctx, config)
	if err != nil {
		return nil, errors.Join(err, evictor.Close())
	}
	return &locker{Primitive: primitive, pool: pool, evictor: evictor, size: config.Connections}, nil
}

type locker struct {
	Primitive
	pool, evictor *sqlconn.Pool
	size          int

	holders sync.Map // claim to *holder
	starved atomic.Bool
}

type claim struct{ key, owner string }

// tryOnceGrace is how long a request with no wait may queue for a connection.
// Without one it would be refused a free lock, and never have tried.
const tryOnceGrace = time.Second

func (l *locker) Acquire(ctx context.Context, req strategies.Request) (strategies.Hold, error) {
	if err := ctx.Err(); err != nil {
		return strategies.Hold{}, err
	}
	id := claim{req.Key, req.Owner}
	if found, ok := l.holders.Load(id); ok {
		if hold, err := found.(*holder).reenter(ctx); !errors.Is(err, errEnded) {
			return hold, err
		}
	}

	deadline := time.Now().Add(req.Wait)
	waiting := sync.OnceFunc(func() {
		if req.Wait > 0 {
			req.Waiting()
		}
	})
	session, err := l.pool.TakeWithin(ctx, cmp.Or(req.Wait, tryOnceGrace), waiting)
	if errors.Is(err, sqlconn.ErrBusy) {
		l.starved.Store(true)
		return strategies.Hold{}, strategies.ErrNotAcquired
	}
	if err != nil {
		return strategies.Hold{}, cmp.Or(ctx.Err(), err)
	}

	h := &holder{locker: l, claim: id, name: l.Name(req.Key), session: session}
	// The server does not say that a statement has begun to wait; a refused try does.
	granted, err := h.try(ctx)
	waited := err == nil && !granted && time.Until(deadline) > 0
	if waited {
		waiting()
		granted, err = h.wait(ctx, time.Until(deadline))
	}
	switch {
	case err != nil:
		session.Disconnect() // the lock may have been granted unheard
		session.Return()
		return strategies.Hold{}, cmp.Or(ctx.Err(), err)
	case !granted:
		// A time limit can strike just after the grant, and leave the lock held.
		if waited || l.Unlock == "" {
			_ = h.unlock(ctx)
		}
		session.Return()
		return strategies.Hold{}, strategies.ErrNotAcquired
	}
	hold := h.enter()
	l.holders.Store(id, h)
	return hold, nil
}

// ask runs one of the primitive's queries.
func (h *holder) ask(ctx context.Context, query string) (bool, error) {
	var granted sql.NullBool
	err := h.session.Row(ctx, query, h.name).Scan(&granted)
	if errors.Is(err, sql.ErrNoRows) {
		return false, fmt.Errorf("the lock %q has no row in the lock table", h.key)
	}
	if err != nil && h.Refused(err) {
		return false, nil
	}
	return granted.Bool, err
}

func (h *holder) try(ctx context.Context) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, sqlconn.Timeout)
	defer cancel()
	return h.ask(ctx, h.Try)
}

// Lease is zero: the lock lasts as long as the session.
func (*locker) Lease() time.Duration { return 0 }

func (l *locker) Warnings() []string {
	if !l.starved.Load() {
		return nil
	}
	return []string{
		fmt.Sprintf("some buyers gave up before they reached the server: every holder and waiter of this lock "+
			"occupies a connection, and a process has %d; raise --pool, within the server's limit, or --wait", l.size),
	}
}

// Close also ends the sessions of holders, which frees their locks.
func (l *locker) Close() error {
	err := errors.Join(l.pool.Close(), l.evictor.Close())
	for _, found := range l.holders.Range {
		found.(*holder).disconnect()
	}
	return err
}
