package state

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"pgregory.net/rapid"

	"github.com/lockbench/lockbench/internal/testutil/servertest"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/strategies"
)

// A redisRig has a client for each of the first two databases.
type redisRig struct {
	rig
	clients [2]*redis.Client
}

func newRedisRig(t testing.TB) redisRig {
	r := newRig(t, strategies.Redis)
	if r.Info.Origin == results.OriginEmbedded {
		servertest.Missing(t, "redis-server")
	}
	return emptied(t, r)
}

func emptied(t testing.TB, r rig) redisRig {
	rr := redisRig{rig: r}
	for database := range rr.clients {
		options, err := redis.ParseURL(fmt.Sprint(r.Addresses[0], "/", database, "?read_timeout=1m&max_retries=-1"))
		check(t, err)
		rr.clients[database] = redis.NewClient(options)
		t.Cleanup(func() { _ = rr.clients[database].Close() })
	}
	rr.do(t, "FLUSHALL")
	return rr
}

func (r redisRig) send(database int, command string) *redis.Cmd {
	var words []any
	for word := range strings.FieldsSeq(command) {
		words = append(words, word)
	}
	return r.clients[database].Do(context.Background(), words...)
}

func (r redisRig) do(t fataler, commands ...string) {
	t.Helper()
	for _, command := range commands {
		check(t, r.send(0, command).Err())
	}
}

func (r redisRig) dumpKeys() (lines []string) {
	ctx := context.Background()
	for database, c := range r.clients {
		for _, key := range c.Keys(ctx, "*").Val() {
			var entries []any
			for _, entry := range c.XRange(ctx, key, "-", "+").Val() {
				entries = append(entries, entry.Values)
			}
			lines = append(lines, fmt.Sprint(database, key, c.Get(ctx, key).Val(), c.HGetAll(ctx, key).Val(),
				c.LRange(ctx, key, 0, -1).Val(), c.SMembersMap(ctx, key).Val(),
				c.ZRangeWithScores(ctx, key, 0, -1).Val(), entries, c.TTL(ctx, key).Val() > 0))
		}
	}
	slices.Sort(lines)
	return lines
}

func TestAnyWritesToKeysAreSeenAndUndone(t *testing.T) {
	r := newRedisRig(t)
	writes := []string{
		"SET s{a} {b}", "SET \xff\x00{a} \xfe{b}", "INCR s{a}", "HSET h{a} f{b} {a}", "HDEL h{a} f{b}",
		"SADD set{a} m{b}",
		"ZADD z{a} 0.{b} m{b}", "RPUSH l{a} {b}", "LPOP l{a}", "XADD x{a} * f {b}", "DEL s{a} h{a} x{a}",
		"RENAME s{a} s{b}",
		"EXPIRE s{a} 1000", "FLUSHDB",
	}
	small := rapid.IntRange(1, 3)
	for _, tracked := range []bool{true, false} {
		r.do(t, "SET s1 7", "HSET h1 f1 1", "RPUSH l1 a b", "XADD x1 * f 1")
		s := r.open(t, tracked)
		base := save(t, s)
		rapid.Check(t, func(t *rapid.T) {
			history(t, s, base, func() {
				write := rapid.SampledFrom(writes).Draw(t, "write")
				fill := strings.NewReplacer("{a}", fmt.Sprint(small.Draw(t, "a")), "{b}",
					fmt.Sprint(small.Draw(t, "b")))
				r.send(rapid.IntRange(0, 1).Draw(t, "database"), fill.Replace(write))
			}, r.dumpKeys)
		})
	}
}

func TestAKeysChangeHasItsContent(t *testing.T) {
	private := newRedisRig(t)
	embedded := emptied(t, rig{Service: servertest.StartEmbedded(t, strategies.Redis)})
	for _, r := range []redisRig{private, {private.asGuest(), private.clients}, embedded} {
		r.do(t, "FLUSHALL", "SET s 1", "SET gone 1", "SET same 1")
		s := r.open(t, true)
		saved := save(t, s)
		r.do(t, "INCR s", "DEL gone", "SET same 1", "HSET h f v", "ZADD z 1.5 m", "SADD set m", "RPUSH l a b",
			"XADD x * f v g w")
		wantChanges(t, saved, "s[] [value:1]>[value:2]", "gone[] [value:1]>[]", "h[] []>[f:v]", "z[] []>[m:1.5]",
			"set[] []>[m:]", "l[] []>[0:a 1:b]", "x[] []>[0:f v g w]")
		if r.Info.Origin != results.OriginPrivate {
			wantError(t, s.Restorable(), "--before")
			wantError(t, saved.Restore(t.Context()), "--before")
			if got, _ := r.send(0, "GET s").Text(); got != "2" {
				t.Errorf("a refused restore left %q", got)
			}
		}
	}
}

func TestAKeyThatMovesToAnotherDatabaseHasChanged(t *testing.T) {
	r := newRedisRig(t)
	r.do(t, "SET s 1")
	saved := save(t, r.open(t, true))
	r.do(t, "MOVE s 1")
	wantChanges(t, saved, "s[] [value:1]>[(database):1 value:1]")
	wantRestored(t, saved)
}

func TestEveryKeyOfManyIsSaved(t *testing.T) {
	r := newRedisRig(t)
	const fill = "for i = 1, 12000 do redis.call('SET', i, i) end return 0"
	check(t, r.clients[0].Eval(t.Context(), fill, nil).Err())
	check(t, r.send(1, "SET last 1").Err())
	saved := save(t, r.open(t, true))
	r.do(t, "FLUSHALL")
	if changes, err := saved.Changes(t.Context()); len(changes) != 12001 {
		t.Errorf("%d keys went (%v)", len(changes), err)
	}
}

func TestExpiryIsRestoredAndOnlyHavingOneIsAChange(t *testing.T) {
	r := newRedisRig(t)
	r.do(t, "SET deleted 1 EX 50", "SET persisted 1 EX 1000", "SET lasting 1", "SET renewed 1 EX 1000")
	s := r.open(t, true)
	save(t, s)
	r.do(t, "SET brief 1 PX 500")
	saved := save(t, s)
	r.do(t, "DEL deleted", "PERSIST persisted", "EXPIRE lasting 100", "EXPIRE renewed 2000")
	eventually(t, "the key expired", func() bool { return r.send(0, "GET brief").Err() != nil })
	wantChanges(t, saved, "deleted[] [(expires):yes value:1]>[]", "lasting[] [value:1]>[(expires):yes value:1]",
		"persisted[] [(expires):yes value:1]>[value:1]")
	wantRestored(t, saved)
	for key, want := range map[string][2]int{"deleted": {1, 50}, "persisted": {900, 1000}, "lasting": {-1, -1}} {
		if ttl, _ := r.send(0, "TTL "+key).Int(); ttl < want[0] || ttl > want[1] {
			t.Errorf("%s has the TTL %d, want it within %d", key, ttl, want)
		}
	}
}

func TestBlockedConsumersOutliveARestore(t *testing.T) {
	r := newRedisRig(t)
	r.do(t, "XGROUP CREATE early g $ MKSTREAM", "XADD early * n 0", "XREADGROUP GROUP g c STREAMS early >")
	saved := save(t, r.open(t, true))
	r.do(t, "XGROUP CREATE late g $ MKSTREAM")
	for _, stream := range []string{"early", "late"} {
		r.do(t, "XADD "+stream+" * n 1", "XREADGROUP GROUP g c STREAMS "+stream+" >")
	}
	subscription := r.clients[0].Subscribe(t.Context(), "news")
	defer func() { _ = subscription.Close() }()
	_, err := subscription.Receive(t.Context())
	check(t, err)
	waits := []string{
		"XREADGROUP GROUP g c BLOCK 0 STREAMS early >", "XREADGROUP GROUP g c BLOCK 0 STREAMS late >",
		"XREAD BLOCK 0 STREAMS early $", "BLPOP list 0",
	}
	replies := make(chan string, len(waits))
	for _, wait := range waits {
		go func() { replies <- r.send(0, wait).String() }()
	}
	eventually(t, "all were blocked", func() bool {
		return strings.Contains(r.clients[0].Info(t.Context(), "clients").Val(), "blocked_clients:4")
	})
	wantRestored(t, saved)
	for _, stream := range []string{"early", "late"} {
		if pending := r.clients[0].XPending(t.Context(), stream, "g").Val(); pending == nil || pending.Count != 0 {
			t.Errorf("%s has %+v pending", stream, pending)
		}
	}
	time.Sleep(2 * time.Millisecond) // an entry's id is the time
	r.do(t, "XADD early * n fresh", "XADD late * n fresh", "RPUSH list fresh", "PUBLISH news fresh")
	for range waits {
		if reply := <-replies; !strings.Contains(reply, "fresh") {
			t.Errorf("a consumer got %s", reply)
		}
	}
	_, err = subscription.ReceiveMessage(t.Context())
	check(t, err)
}

func TestABacklogIsDeliveredAgainAfterARestore(t *testing.T) {
	r := newRedisRig(t)
	r.do(t, "XGROUP CREATE jobs g $ MKSTREAM", "XADD jobs * n 1")
	saved := save(t, r.open(t, true))
	for range 3 {
		r.do(t, "XREADGROUP GROUP g c NOACK STREAMS jobs >")
		wantRestored(t, saved)
	}
}

func TestWritesAreSeenAfterTheNoticesWereCutOff(t *testing.T) {
	r := newRedisRig(t)
	saved := save(t, r.open(t, true))
	r.do(t, "CLIENT KILL TYPE pubsub", "SET a 1")
	wantChanges(t, saved, "a[] []>[value:1]")
	r.do(t, "SET a 2")
	wantChanges(t, saved, "a[] []>[value:2]")
}
