package handofflock

import (
	"context"
	"errors"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/internal/sys/clock"
)

const (
	subscribeTimeout = 10 * time.Second
	// quietLimit is the silence after which the subscription is pinged, and after
	// which a ping counts as unanswered.
	quietLimit = 3 * time.Second
)

// subscribe returns once the server has confirmed the subscription.
func (l *Locker) subscribe(ctx context.Context) (*redis.PubSub, error) {
	subscription := l.client.Subscribe(ctx, l.channel)
	defer context.AfterFunc(ctx, func() { _ = subscription.Close() })()
	if _, err := subscription.ReceiveTimeout(ctx, subscribeTimeout); err != nil {
		_ = subscription.Close()
		return nil, err
	}
	return subscription, nil
}

// listen keeps the Locker subscribed until ctx ends. Messages only save time:
// a heartbeat finds any grant that they miss.
func (l *Locker) listen(ctx context.Context, subscription *redis.PubSub) {
	for {
		l.receive(ctx, subscription)
		for failures := 0; ; failures++ {
			if clock.Sleep(ctx, pause(failures)) != nil {
				return
			}
			var err error
			subscription, err = l.subscribe(ctx)
			if err == nil {
				break
			}
		}
		l.askAgain()
	}
}

// receive handles messages until the connection fails or falls silent.
func (l *Locker) receive(ctx context.Context, subscription *redis.PubSub) {
	defer subscription.Close()
	defer context.AfterFunc(ctx, func() { _ = subscription.Close() })()
	for pinged := false; ; {
		received, err := subscription.ReceiveTimeout(ctx, quietLimit)
		if err != nil && (pinged || !errors.Is(err, os.ErrDeadlineExceeded) || subscription.Ping(ctx) != nil) {
			return
		}
		pinged = err != nil
		if message, ok := received.(*redis.Message); ok {
			if news, ok := parseGrant(message.Payload); ok {
				l.granted(news)
			}
		}
	}
}

// askAgain looks for the grants that were published while nobody listened.
func (l *Locker) askAgain() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, line := range l.lines {
		line.due = 0
		line.advance()
	}
}

// A grant is the news that a ticket has reached the head of its queue. It echoes
// the stamp that its lease counts from, so a late one shows its age.
type grant struct {
	ticket int64
	stamp  time.Duration
	fence  int64
	key    string
}

func parseGrant(payload string) (grant, bool) {
	fields := strings.SplitN(payload, " ", 4)
	if len(fields) != 4 {
		return grant{}, false
	}
	var numbers [3]int64
	for i := range numbers {
		var err error
		numbers[i], err = strconv.ParseInt(fields[i], 10, 64)
		if err != nil || numbers[i] < 0 {
			return grant{}, false
		}
	}
	return grant{ticket: numbers[0], stamp: time.Duration(numbers[1]), fence: numbers[2], key: fields[3]}, true
}

func (l *Locker) granted(news grant) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return
	}
	line := l.lineOf(news.key)
	switch {
	case line.turn != nil:
	case news.ticket != line.ticket || line.idle():
		// Nobody waits for this turn any more: have it passed on.
		line.stale, line.due = true, 0
	case !line.startTurn(news.fence, news.stamp):
		line.due = 0
	}
	line.advance()
}
