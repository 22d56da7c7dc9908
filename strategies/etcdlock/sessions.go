package etcdlock

import (
	"context"
	"maps"
	"slices"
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

// sessions is the Locker. It lends each claim a session that no other has.
type sessions struct {
	client  *clientv3.Client
	asked   int64 // seconds
	granted atomic.Int64

	mu      sync.Mutex
	idle    []*session
	claimed map[claim]*session
}

func (p *sessions) Lease() time.Duration { return time.Duration(p.granted.Load()) * time.Second }

// fill makes n idle sessions.
func (p *sessions) fill(ctx context.Context, n int) error {
	granting, ctx := errgroup.WithContext(ctx)
	granting.SetLimit(leasesAtOnce)
	p.idle = make([]*session, n)
	for i := range n {
		granting.Go(func() (err error) {
			p.idle[i], err = p.grant(ctx)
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
	renewed, err := concurrency.NewSession(p.client, concurrency.WithLease(lease.ID),
		concurrency.WithTTL(int(lease.TTL)))
	if err != nil {
		return nil, err
	}
	return &session{Session: renewed}, nil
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
		if s.Ctx().Err() == nil { // still renewed
			return p.lend(s, c)
		}
	}
	return nil
}

func (p *sessions) lend(s *session, c claim) *session {
	s.claim = c
	p.claimed[c] = s
	s.users++
	return s
}

// giveBack ends one use of a session. Unless the key is surely deleted, the
// lease is revoked once nobody uses it: a deletion could overtake a write that
// is still on its way, but no key can be written under a revoked lease.
func (p *sessions) giveBack(s *session, keyDeleted bool) {
	p.mu.Lock()
	s.spoilt = s.spoilt || !keyDeleted
	s.users--
	unused := s.users == 0
	revoke := unused && s.spoilt
	if unused && p.claimed[s.claim] == s {
		delete(p.claimed, s.claim)
	}
	if unused && !revoke {
		p.idle = append(p.idle, s)
	}
	p.mu.Unlock()
	if revoke {
		_ = s.Close() // it is no longer renewed, so at worst it expires
	}
}

// Close revokes the leases for as long as the server keeps answering. Any that
// are left expire.
func (p *sessions) Close() error {
	p.mu.Lock()
	all := slices.AppendSeq(slices.Clone(p.idle), maps.Values(p.claimed))
	p.mu.Unlock()

	revoking, ctx := errgroup.WithContext(context.Background())
	revoking.SetLimit(leasesAtOnce)
	for _, s := range all {
		if s == nil { // fill failed
			continue
		}
		revoking.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, bounded.Grace)
			defer cancel()
			_, _ = p.client.Revoke(ctx, s.Lease()) // it may have expired
			return ctx.Err()
		})
	}
	_ = revoking.Wait()
	return p.client.Close()
}
