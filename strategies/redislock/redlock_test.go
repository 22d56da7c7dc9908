package redislock_test

import (
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/internal/testutil/servertest"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/strategies/redislock"
)

// A quorum is a RedLock client with a relay before each of its servers.
type quorum struct {
	*testing.T
	locker strategies.Locker
	relays []*relay
	nodes  []redis.UniversalClient
	key    string
}

func openQuorum(t *testing.T, servers []string, lease time.Duration) quorum {
	q, env := quorum{T: t, key: newKey()}, newEnv()
	for _, server := range servers {
		relay := startRelay(t, server)
		q.relays, q.nodes = append(q.relays, relay), append(q.nodes, inspect(t, server))
		env.Servers = append(env.Servers, relay.url)
	}
	env.TTL = lease
	q.locker = open(t, redislock.Redlock(), env)
	return q
}

// arrange takes a letter for each server: taken by another, down or free.
func (q quorum) arrange(states string) {
	for i, state := range states {
		q.relays[i].down.Store(state == 'd')
		if state == 't' {
			must(q.T, q.nodes[i].Set(q.Context(), q.key, "another", 0).Err())
		} else {
			must(q.T, q.nodes[i].Del(q.Context(), q.key).Err())
		}
	}
}

func (q quorum) try() error {
	_, err := q.locker.Acquire(q.Context(), request(q.key, 0))
	return err
}

func (q quorum) warnings() []string { return q.locker.(strategies.Warner).Warnings() }

func TestRedlock(t *testing.T) {
	servers := servertest.Start(t, strategies.Redlock).Addresses

	t.Run("a majority grants it and anything less is a refusal", func(t *testing.T) {
		q := openQuorum(t, servers, forever)
		for states, want := range map[string]error{
			"ttfff": nil, "ddfff": nil, "dtfff": nil,
			"tttff": strategies.ErrNotAcquired, "dttff": strategies.ErrNotAcquired, "ddtff": strategies.ErrNotAcquired,
		} {
			q.arrange(states)
			expectError(t, q.try(), want)
			if kept := q.nodes[4].Exists(t.Context(), q.key).Val() == 1; kept != (want == nil) {
				t.Errorf("%s: the last server's vote was kept: %v", states, kept)
			}
		}
	})

	t.Run("it fails at once when a majority is down", func(t *testing.T) {
		q := openQuorum(t, servers, forever)
		q.arrange("dddff")
		expectFailure(t, startWaiter(t, q.locker, q.key).result(t))
	})

	t.Run("a majority that never answers is a failure and not a refusal", func(t *testing.T) {
		q := openQuorum(t, servers, 150*time.Millisecond)
		for _, relay := range q.relays[:3] {
			relay.catch(anyReply)
		}
		expectFailure(t, q.try())
	})

	t.Run("release tells a lost lock from a lost majority", func(t *testing.T) {
		q := openQuorum(t, servers, forever)
		hold := take(t, q.locker, q.key)
		q.relays[0].down.Store(true)
		must(t, hold.Release(t.Context()))
		for _, states := range []string{"fffff", "ttttt", "dtfff", "ddttf"} {
			q.arrange(states)
			expectError(t, hold.Release(t.Context()), strategies.ErrNotHeld)
		}
		q.arrange("dddff")
		expectFailure(t, hold.Release(t.Context()))
	})

	t.Run("it warns of split votes and not of a holder with a bare majority", func(t *testing.T) {
		q := openQuorum(t, servers, forever)
		refuse := func(arrangements ...string) {
			for range 3 {
				for _, states := range arrangements {
					q.arrange(states)
					expectError(t, q.try(), strategies.ErrNotAcquired)
				}
			}
		}
		refuse("tttff", "ttttf")
		if got := q.warnings(); got != nil {
			t.Errorf("a steady holder caused %q", got)
		}
		refuse("tttff", "ffttt")
		if got := q.warnings(); len(got) != 1 || !strings.Contains(got[0], "split votes") ||
			!strings.Contains(got[0], "longer --retry") {
			t.Errorf("split votes caused %q", got)
		}
		q.arrange("fffff")
		must(t, q.try())
		if got := q.warnings(); got != nil {
			t.Errorf("splits that do not dominate caused %q", got)
		}
	})
}
