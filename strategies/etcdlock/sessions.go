package etcdlock

import (
	"context"
	"math"
	"sync"
	"sync/atomic"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/concurrency"
	"golang.org/x/sync/errgroup"

	"github.com/lockbench/lockbench/internal/conn/bounded"
)

// leasesAtOnce lets many grants or revocations share one sync to disk.
const leasesAtOnce = 64

// A claim is one owner's interest in one lock. Its requests share a session, as
// the nested calls of an application would.
type claim struct{ key, owner string }

type session struct {
	*concurrency.Session
	claim claim
	users int
	// spoilt is set when a key may be left under its lease.
	spoilt bool
}

// sessions lends each claim a session that no other has.
type sessions struct {
	client  *clientv3.Client
	asked   int64 // seconds
	granted atomic.Int64

	mu      sync.Mutex
	all     map[*session]struct{}
	idle    []*session
	claimed map[claim]*session
}

func newSessions(client *clientv3.Client, ttl time.Duration) *sessions {
	return &sessions{
		client: client, asked: max(1, int64(math.Ceil(ttl.Seconds()))),
		all: map[*session]struct{}{}, claimed: map[claim]*session{},
	}
}

func (p *sessions) lease() time.Duration { return time.Duration(p.granted.Load()) * time.Second }

// fill makes n idle sessions.
func (p *sessions) fill(ctx context.Context, n int) error {
	granting, ctx := errgroup.WithContext(ctx)
	granting.SetLimit(leasesAtOnce)
	for range n {
		granting.Go(func() error {
			s, err := p.grant(ctx)
			if err == nil {
				p.mu.Lock()
				defer p.mu.Unlock()
				p.idle = append(p.idle, s)
			}
			return err
		})
	}
	return granting.Wait()
}

// grant asks for the lease itself, since a Session does not tell what it got.
func (p *sessions) grant(ctx context.Context) (*session, error) {
	ctx, cancel := context.WithTimeout(ctx, bounded.Timeout)
	defer cancel()
	lease, err := p.client.Grant(ctx, p.asked)
	if err != nil {
		return nil, err
	}
	p.granted.Store(lease.TTL)
	s := &session{}
	if s.Session, err = concurrency.NewSession(p.client, concurrency.WithLease(lease.ID), concurrency.WithTTL(int(lease.TTL))); err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.all[s] = struct{}{}
	return s, nil
}

// take returns the claim's session, or else an idle one, or else a new one.
func (p *sessions) take(ctx context.Context, c claim, fresh bool) (*session, error) {
	if !fresh {
		if s := p.reuse(c); s != nil {
			return s, nil
		}
	}
	s, err := p.grant(ctx)
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.lend(s, c), nil
}

func (p *sessions) reuse(c claim) *session {
	p.mu.Lock()
	defer p.mu.Unlock()
	if s := p.claimed[c]; s != nil {
		return p.lend(s, c)
	}
	for len(p.idle) > 0 {
		s := p.idle[len(p.idle)-1]
		p.idle = p.idle[:len(p.idle)-1]
		if s.Ctx().Err() == nil {
			return p.lend(s, c)
		}
		delete(p.all, s) // no longer renewed
	}
	return nil
}

func (p *sessions) lend(s *session, c claim) *session {
	s.claim, p.claimed[c] = c, s
	s.users++
	return s
}

// giveBack ends one use of a session. Unless the key is surely deleted, the
// lease is revoked once nobody uses it: a deletion could overtake a write that
// is still on its way, but no key can be written under a revoked lease.
func (p *sessions) giveBack(s *session, keyDeleted bool) {
	if !p.endUse(s, keyDeleted) {
		return
	}
	_ = s.Close() // it is no longer renewed, so at worst it expires
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.all, s)
}

func (p *sessions) endUse(s *session, keyDeleted bool) (revoke bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s.spoilt = s.spoilt || !keyDeleted
	if s.users--; s.users > 0 {
		return false
	}
	if p.claimed[s.claim] == s {
		delete(p.claimed, s.claim)
	}
	if !s.spoilt {
		p.idle = append(p.idle, s)
	}
	return s.spoilt
}

// close revokes the leases for as long as the server keeps answering. Any that
// are left expire.
func (p *sessions) close() error {
	var leases []clientv3.LeaseID
	p.mu.Lock()
	for s := range p.all {
		leases = append(leases, s.Lease())
	}
	clear(p.all)
	p.mu.Unlock()

	revoking, ctx := errgroup.WithContext(context.Background())
	revoking.SetLimit(leasesAtOnce)
	for _, lease := range leases {
		revoking.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, bounded.Grace)
			defer cancel()
			_, _ = p.client.Revoke(ctx, lease) // it may have expired
			return ctx.Err()
		})
	}
	_ = revoking.Wait()
	return p.client.Close()
}
