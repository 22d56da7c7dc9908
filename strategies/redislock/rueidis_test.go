package redislock_test

import (
	"crypto/tls"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/alicebob/miniredis/v2/server"

	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/testutil/servertest"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/strategies/redislock"
)

func rueidisKey(key string) string { return "rueidislock:0:" + key }

func TestRueidis(t *testing.T) {
	server := servertest.StartReal(t, strategies.Redis).Addresses[0]
	client := inspect(t, server)

	t.Run("a release in another process wakes a waiter that does not poll", func(t *testing.T) {
		// The library's race can leave any waiter asleep, though rarely, so one success in three will do.
		for range 3 {
			env, key := newEnv(server), newKey()
			hold := take(t, open(t, redislock.Rueidis(), newEnv(server)), key)
			sent := countFromNow(env)
			req := request(key, patience/3)
			req.OnWait = func() { time.AfterFunc(100*time.Millisecond, func() { _ = hold.Release(t.Context()) }) }
			_, err := open(t, redislock.Rueidis(), env).Acquire(t.Context(), req)
			if errors.Is(err, strategies.ErrNotAcquired) {
				continue
			}
			must(t, err)
			if got := sent(); got != 2 {
				t.Errorf("sent %d commands, want a try before the release and one after", got)
			}
			return
		}
		t.Error("no waiter was woken")
	})

	t.Run("a lost reply ends the wait with an error", func(t *testing.T) {
		relay := startRelay(t, server)
		locker := open(t, redislock.Rueidis(), newEnv(relay.url))
		relay.catch(func(_ bool, chunk string) bool { return strings.Contains(chunk, "+OK") }).deliver <- false
		expectFailure(t, startWaiter(t, locker, newKey()).result(t))
	})

	t.Run("release reports a loss that the library has noticed", func(t *testing.T) {
		locker := open(t, redislock.Rueidis(), newEnv(server))
		eventually(t, "ErrNotHeld", func() bool {
			key := newKey()
			hold := take(t, locker, key)
			must(t, client.Del(t.Context(), rueidisKey(key)).Err())
			time.Sleep(20 * time.Millisecond)
			return errors.Is(hold.Release(t.Context()), strategies.ErrNotHeld)
		})
	})

	t.Run("it takes every form of address", func(t *testing.T) {
		must(
			t,
			client.Do(t.Context(), "acl", "setuser", "guest", "on", ">p@ss", "~*lockbench*", "+@all",
				"-@dangerous").Err(),
		)
		const user = "guest:p%40ss@"

		certified := httptest.NewTLSServer(nil)
		certified.Close()
		secure, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: certified.TLS.Certificates})
		must(t, err)
		startRelayOn(t, secure, server)

		dir, err := os.MkdirTemp("", "lock") // t.TempDir is too long for a socket
		must(t, err)
		defer func() { _ = os.RemoveAll(dir) }()
		socket, err := net.Listen("unix", filepath.Join(dir, "s"))
		must(t, err)
		startRelayOn(t, socket, server)

		for _, address := range []string{
			strings.Replace(server, "//", "//"+user, 1) + "/3",
			"rediss://" + user + secure.Addr().String() + "/3",
			"unix://" + user + socket.Addr().String() + "?db=3",
		} {
			env, key := newEnv(address), newKey()
			env.TLSCA = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certified.Certificate().Raw})
			take(t, open(t, redislock.Rueidis(), env), key)
			if inspect(t, server+"/3").Exists(t.Context(), rueidisKey(key)).Val() != 1 {
				t.Errorf("%s: the lock is not in database 3", address)
			}
		}
	})
}

func TestRueidisIsSkippedOnAServerTooOldForItsTracking(t *testing.T) {
	old := miniredis.RunT(t)
	old.Server().SetPreHook(func(peer *server.Peer, command string, _ ...string) bool {
		if command == "HELLO" {
			peer.WriteRaw("*2\r\n+version\r\n+7.0.4\r\n")
		}
		return command == "HELLO"
	})
	err := redislock.Rueidis().Prepare(t.Context(), newEnv("redis://"+old.Addr()))
	if !errors.As(err, new(servers.NotAtHand)) || !strings.Contains(err.Error(), "7.0.5 or later, and this is 7.0.4") {
		t.Errorf("got %v", err)
	}
}

func TestRueidisIsSkippedOnAServerWhoseClockIsOff(t *testing.T) {
	for ahead, want := range map[time.Duration]string{time.Hour: "ahead of this host's",
		-time.Hour: "behind this host's", 0: "<nil>"} {
		skewed := miniredis.RunT(t)
		if ahead != 0 {
			skewed.SetTime(time.Now().Add(ahead))
		}
		err := redislock.Rueidis().Prepare(t.Context(), newEnv("redis://"+skewed.Addr()))
		if errors.As(err, new(servers.NotAtHand)) != (ahead != 0) || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s ahead: got %v", ahead, err)
		}
	}
}
