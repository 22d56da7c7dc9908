package redislock_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/lockbench/lockbench/internal/testutil/servertest"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/strategies/redislock"
)

func listeningLocks() []strategies.Strategy {
	return []strategies.Strategy{redislock.PubSub(), redislock.Watchdog()}
}

func redissonChannel(key string) string { return "redisson_lock__channel:{" + key + "}" }

func TestAReleaseBeforeTheSubscriptionIsLiveIsNotMissed(t *testing.T) {
	server := startRedis(t)
	sideBySide(t, listeningLocks(), func(t *testing.T, lock strategies.Strategy) {
		relay, key := startRelay(t, server), newKey()
		hold := take(t, open(t, lock, newEnv(server)), key)
		locker := open(t, lock, newEnv(relay.url))
		subscribe := relay.catch(func(_ bool, chunk string) bool { return strings.Contains(chunk, "subscribe") })
		w := startWaiter(t, locker, key)
		await(t, "SUBSCRIBE", subscribe.caught)
		must(t, hold.Release(t.Context()))
		subscribe.deliver <- true
		must(t, w.result(t))
	})
}

func TestAMessageLostWithItsConnectionIsMadeUpFor(t *testing.T) {
	server := startRedis(t)
	sideBySide(t, listeningLocks(), func(t *testing.T, lock strategies.Strategy) {
		relay, key := startRelay(t, server), newKey()
		hold := take(t, open(t, lock, newEnv(server)), key)
		w := startSleeper(t, open(t, lock, newEnv(relay.url)), key)
		message := relay.catch(anyReply)
		message.deliver <- false
		must(t, hold.Release(t.Context()))
		await(t, "the message", message.caught)
		must(t, w.result(t))
	})
}

func TestWaitersShareOneSubscriptionAndAMessageWakesOne(t *testing.T) {
	server := startRedis(t)
	sideBySide(t, listeningLocks(), func(t *testing.T, lock strategies.Strategy) {
		env, key, client := newEnv(server), newKey(), inspect(t, server)
		take(t, open(t, lock, newEnv(server)), key)
		locker := open(t, lock, env)
		sent := countFromNow(env)
		waiters := make([]*waiter, 5)
		for i := range waiters {
			waiters[i] = startSleeper(t, locker, key)
		}
		const asleep = 2*5 + 1 // two tries each, and SUBSCRIBE
		if listeners := client.Publish(t.Context(), redissonChannel(key), "0").Val(); listeners != 1 {
			t.Errorf("the message reached %d subscriptions", listeners)
		}
		eventually(t, "a try", func() bool { return sent() > asleep })

		for _, w := range waiters {
			w.cancel()
			expectError(t, w.result(t), context.Canceled)
		}
		if got := sent() - asleep; got != 2 {
			t.Errorf("%d commands followed the message, want one try and UNSUBSCRIBE", got)
		}
		eventually(t, "the subscription to end", func() bool {
			subscribers, err := client.PubSubNumSub(t.Context(), redissonChannel(key)).Result()
			return err == nil && subscribers[redissonChannel(key)] == 0
		})
	})
}

func TestAWokenWaiterThatFailsWakesTheNext(t *testing.T) {
	server := startRedis(t)
	relay, key := startRelay(t, server), newKey()
	hold := take(t, open(t, redislock.PubSub(), newEnv(server)), key)
	locker := open(t, redislock.PubSub(), newEnv(relay.url))
	first, second := startSleeper(t, locker, key), startSleeper(t, locker, key)
	relay.catch(func(_ bool, chunk string) bool { return strings.Contains(chunk, "evalsha") }).deliver <- false
	must(t, hold.Release(t.Context()))
	if a, b := first.result(t), second.result(t); (a == nil) == (b == nil) {
		t.Errorf("got %v and %v, want one failure and one grant", a, b)
	}
}

func TestTheHashAndTheMessageAreRedissons(t *testing.T) {
	server := startRedis(t)
	client, locker := inspect(t, server), open(t, redislock.PubSub(), newEnv(server))
	for key, channel := range map[string]string{"plain": "redisson_lock__channel:{plain}",
		"{tag}ged": "redisson_lock__channel:{tag}ged"} {
		listener := client.Subscribe(t.Context(), channel)
		_, err := listener.ReceiveTimeout(t.Context(), patience)
		must(t, err)
		req := request(key, 0)
		var holds [2]strategies.Hold
		for i := range holds {
			holds[i], err = locker.Acquire(t.Context(), req)
			must(t, err)
		}
		if hash := client.HGetAll(t.Context(), key).Val(); len(hash) != 1 || hash[req.Owner] != "2" {
			t.Errorf("the lock is %v", hash)
		}
		must(t, holds[1].Release(t.Context()))
		must(t, client.Publish(t.Context(), channel, "still held").Err())
		must(t, holds[0].Release(t.Context()))
		for _, want := range []string{"still held", "0"} {
			if got := await(t, "a message", listener.Channel()).Payload; got != want {
				t.Errorf("%s carried %q, want %q", channel, got, want)
			}
		}
		must(t, listener.Close())
	}
}

func TestARefusedSubscriptionIsAnErrorAndNotALongWait(t *testing.T) {
	server := servertest.StartReal(t, strategies.Redis).Addresses[0]
	must(
		t,
		inspect(t,
			server).Do(t.Context(), "acl", "setuser", "deaf", "on", ">secret", "~*", "+@all", "resetchannels").Err(),
	)
	locker, key := open(t, redislock.PubSub(), newEnv(strings.Replace(server, "//", "//deaf:secret@", 1))), newKey()
	take(t, locker, key)
	if err := startWaiter(t, locker, key).result(t); err == nil || !strings.Contains(err.Error(), "NOPERM") {
		t.Errorf("got %v, want the server's refusal", err)
	}
}

func TestTheWatchdogRenewsNothingThatItsCallerDoesNotHold(t *testing.T) {
	server := startRedis(t)
	for name, abandon := range map[string]func(*testing.T, *relay, strategies.Locker, string){
		"after a grant was lost": func(t *testing.T, relay *relay, locker strategies.Locker, key string) {
			relay.catch(anyReply).deliver <- false
			expectFailure(t, startWaiter(t, locker, key).result(t))
		},
		"after a cancelled acquire's release was lost": func(t *testing.T, relay *relay, locker strategies.Locker,
			key string) {
			grant := relay.catch(anyReply)
			w := startWaiter(t, locker, key)
			await(t, "the grant", grant.caught)
			w.cancel()
			grant.deliver <- true
			must(t, w.result(t))
			relay.catch(func(_ bool,
				chunk string) bool {
				return strings.Contains(chunk, redissonChannel(key))
			}).deliver <- false
			expectFailure(t, w.hold.Release(t.Context()))
		},
	} {
		t.Run(name, func(t *testing.T) {
			relay, key := startRelay(t, server), newKey()
			env := newEnv(relay.url)
			env.TTL = 200 * time.Millisecond
			abandon(t, relay, open(t, redislock.Watchdog(), env), key)
			must(t, startWaiter(t, open(t, redislock.Watchdog(), newEnv(server)), key).result(t))
		})
	}
}
