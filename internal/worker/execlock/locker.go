package execlock

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/lockbench/lockbench/strategies"
)

const (
	pipeSamples = 101
	warmUpWait  = 50 * time.Millisecond
)

// ErrAnswered is in the error of a request that the adapter answered with "error".
var ErrAnswered = errors.New("could not")

// A Locker is one running adapter.
type Locker struct {
	*adapter
	// PipeRoundTrip is the median time of a request that needs no server: what
	// running the lock in another process adds to each acquire and release.
	PipeRoundTrip time.Duration

	ttl, lease time.Duration
	warmUpKey  string
	// busy has a channel for each owner with an open request, closed at its end.
	busy sync.Map
}

// Lease implements [strategies.Leaser]: the lease claimed, or else the one
// measured, or else the one asked for.
func (l *Locker) Lease() time.Duration {
	if ms := l.Claims.LeaseMs; ms != nil {
		return time.Duration(*ms) * time.Millisecond
	}
	return l.lease
}

// Ping returns nil once the adapter has answered a request that needs no server.
func (l *Locker) Ping(ctx context.Context) error {
	_, err := l.await(ctx, l.send(request{Op: "release", Key: l.warmUpKey, Owner: "warmup-" + randomID()}, 0))
	return err
}

func randomID() string { return strings.ToLower(rand.Text()[:12]) }

// Close closes the adapter's input, and kills it unless it exits at once.
func (l *Locker) Close() error {
	l.close()
	<-l.gone
	return nil
}

// Acquire implements [strategies.Locker]. When ctx ends, the request is cancelled if the
// adapter claims "cancel". Either way, a grant that comes after that is released.
func (l *Locker) Acquire(ctx context.Context, req strategies.Request) (strategies.Hold, error) {
	return l.AcquireOrCancel(ctx, req, nil)
}

// AcquireOrCancel is Acquire for a caller that wants to see what a cancel does. Closing
// cancel sends the cancel request, and the call still returns the adapter's own answer to
// the acquire. If that is a grant, the caller releases it.
func (l *Locker) AcquireOrCancel(
	ctx context.Context,
	req strategies.Request,
	cancel <-chan struct{},
) (strategies.Hold, error) {
	endTurn, err := l.turn(ctx, req.Owner)
	if err != nil {
		return strategies.Hold{}, err
	}
	asked := &terms{millis(l.ttl), millis(req.Wait), l.mode(req)}
	acquire := l.send(request{Op: "acquire", Key: req.Key, Owner: req.Owner, terms: asked}, req.Wait)
	// The owner's turn lasts until the cancel is answered, so that it cannot hit a later request.
	awaitCancel := func() {}
	sendCancel := sync.OnceFunc(func() {
		if l.Claims.Cancel {
			cancelling := l.send(request{Op: "cancel", Key: req.Key, Owner: req.Owner, Acquire: acquire.ID}, req.Wait)
			awaitCancel = func() { _, _ = l.await(context.Background(), cancelling) }
		}
	})
	for {
		select {
		case <-cancel:
			sendCancel()
			cancel = nil
		case r := <-acquire.answer:
			awaitCancel()
			endTurn()
			return l.hold(req, r)
		case <-l.gone:
			endTurn()
			return strategies.Hold{}, l.err
		case <-ctx.Done():
			sendCancel()
			go func() {
				defer endTurn()
				late, _ := l.await(context.Background(), acquire)
				awaitCancel()
				if late.ok {
					_ = l.release(req)
				}
			}()
			return strategies.Hold{}, ctx.Err()
		}
	}
}

func (l *Locker) mode(req strategies.Request) string {
	switch {
	case !l.Claims.Model.ReadWrite:
		return ""
	case req.Shared:
		return "shared"
	}
	return "exclusive"
}

// hold turns the answer to an acquire into its result.
func (l *Locker) hold(req strategies.Request, r reply) (strategies.Hold, error) {
	if err := l.verdict(r, "acquire", strategies.ErrNotAcquired); err != nil {
		return strategies.Hold{}, err
	}
	return strategies.Hold{Fence: r.fence, Fenced: r.fenced, Release: func(context.Context) error {
		endTurn, _ := l.turn(context.Background(), req.Owner) // only the end of a context fails it
		defer endTurn()
		return l.release(req)
	}}, nil
}

func (l *Locker) release(req strategies.Request) error {
	r, err := l.await(context.Background(), l.send(request{Op: "release", Key: req.Key, Owner: req.Owner}, 0))
	if err != nil {
		return err
	}
	return l.verdict(r, "release", strategies.ErrNotHeld)
}

// turn waits until the owner has no open request.
func (l *Locker) turn(ctx context.Context, owner string) (end func(), err error) {
	mine := make(chan struct{})
	for ctx.Err() == nil {
		earlier, busy := l.busy.LoadOrStore(owner, mine)
		if !busy {
			return func() {
				l.busy.Delete(owner)
				close(mine)
			}, nil
		}
		select {
		case <-earlier.(chan struct{}):
		case <-ctx.Done():
		}
	}
	return nil, ctx.Err()
}

// AwaitIdle returns once the acquires that callers have abandoned are over too.
func (l *Locker) AwaitIdle() {
	for _, turn := range l.busy.Range {
		<-turn.(chan struct{})
	}
}

func (l *Locker) await(ctx context.Context, req sent) (reply, error) {
	select {
	case r := <-req.answer:
		return r, nil
	case <-l.gone:
		return reply{}, l.err
	case <-ctx.Done():
		return reply{}, ctx.Err()
	}
}

func (l *Locker) verdict(r reply, op string, refusal error) error {
	switch {
	case r.problem != "":
		return fmt.Errorf("adapter %s %w %s: %s", l.name, ErrAnswered, op, l.mask.Quote(r.problem))
	case !r.ok:
		return refusal
	}
	return nil
}

// warm waits for the adapter, and takes it once through a grant, a wait and a
// release, so that connecting and loading code are not timed.
func (l *Locker) warm(ctx context.Context, namespace string) error {
	select {
	case <-l.ready:
	case <-l.gone:
		return l.err
	case <-ctx.Done():
		return ctx.Err()
	}
	l.warmUpKey = namespace + ":warmup:" + randomID()
	err := l.Contend(ctx, l, l.warmUpKey)
	if closed(l.gone) {
		return cmp.Or(err, l.err)
	}
	if err != nil {
		_ = l.Close() // so that all of its standard error has arrived
		return fmt.Errorf("%w; %s", err, l.mask.Stderr(&l.stderr))
	}
	err = l.timePipe(ctx)
	l.stall = 2 * max(l.ttl, l.Lease())
	return err
}

// Contend takes a lock, has an owner in waiter's process wait for it briefly, and releases it.
func (l *Locker) Contend(ctx context.Context, waiter *Locker, key string) error {
	owner := "warmup-" + randomID()
	first, err := l.Acquire(ctx, strategies.Request{Key: key, Owner: owner + "-a"})
	if err != nil && !errors.Is(err, strategies.ErrNotAcquired) {
		return err
	}
	// From here an "error" shows nothing: a cold library may time out in so short a
	// wait, and a short lease may be over by its release.
	second, _ := waiter.Acquire(ctx, strategies.Request{Key: key, Owner: owner + "-b", Wait: warmUpWait})
	for _, hold := range []strategies.Hold{first, second} {
		if hold.Release != nil {
			_ = hold.Release(ctx)
		}
	}
	return nil
}

// timePipe releases for owners that hold nothing, which an adapter can refuse
// without asking its server.
func (l *Locker) timePipe(ctx context.Context) error {
	var samples []time.Duration
	deadline := time.Now().Add(l.limits.pipe)
	for len(samples) == 0 || len(samples) < pipeSamples && time.Now().Before(deadline) {
		start := time.Now()
		if err := l.Ping(ctx); err != nil {
			return fmt.Errorf(
				`%w (it was asked to release for an owner that holds nothing, and should answer "ok": false)`, err)
		}
		samples = append(samples, time.Since(start))
	}
	slices.Sort(samples)
	l.PipeRoundTrip = samples[len(samples)/2]
	return nil
}
