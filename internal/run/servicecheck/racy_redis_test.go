package servicecheck

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// The designs of a shop on Redis alone, beside sound, which sells in one script.
const (
	// checksThenActs asks whether the person has ordered, and then sells.
	checksThenActs = "checks-then-acts"
	// beatsSlowly is sound, with a heartbeat that does not come twice in a short idle spell.
	beatsSlowly = "beats-slowly"
	// cancelsTwice gives the unit back, whether or not it was the one to remove the order.
	cancelsTwice = "cancels-twice"
	// queues answers at once. A consumer on either instance stores the order, at most once, and
	// then acknowledges it.
	queues = "queue"
	// acksEarly acknowledges an order before storing it.
	acksEarly = "acks-early"
	// storesTwice stores an order each time that it is delivered.
	storesTwice = "stores-twice"
)

type redisShop struct {
	*redis.Client
	design string
	// sellsTo is the list that gets each buyer.
	sellsTo string
}

var (
	sellScript = redis.NewScript(`
		if ARGV[2] == 'check' and redis.call('sismember', KEYS[2], ARGV[1]) == 1 then return 'one each' end
		if tonumber(redis.call('get', KEYS[1])) < 1 then return 'sold out' end
		redis.call('decr', KEYS[1]) redis.call('sadd', KEYS[2], ARGV[1]) redis.call('lpush', KEYS[3], ARGV[1])
		return 'bought'`)
	cancelScript = redis.NewScript(`
		if redis.call('lrem', KEYS[1], 1, ARGV[1]) == 1 or ARGV[2] == 'blindly' then
			redis.call('incr', KEYS[2]) end return 0`)
	storeScript = redis.NewScript(`
		if ARGV[2] == 'again' or not redis.call('lpos', KEYS[1], ARGV[1]) then
			redis.call('lpush', KEYS[1], ARGV[1]) end return 0`)
)

func newRedisShop(design, port string, client *redis.Client) *redisShop {
	s := &redisShop{Client: client, design: design, sellsTo: "orders"}
	if design == queues || design == acksEarly || design == storesTwice {
		s.sellsTo = "queue"
		go s.consume(context.Background(), "working:"+port)
	}
	if design == beatsSlowly {
		go func() {
			for range time.Tick(1600 * time.Millisecond) {
				s.Incr(context.Background(), "beats")
			}
		}()
	}
	return s
}

func (s *redisShop) poll(ctx context.Context) { s.Get(ctx, "stock") }

func (s *redisShop) mode(design, mode, otherwise string) string {
	if s.design == design {
		return mode
	}
	return otherwise
}

func (s *redisShop) answer(ctx context.Context, path, value string) (string, error) {
	switch path {
	case "/buy":
		s.Incr(ctx, "visits:"+value) // a person's name in a key, which no finding may show
		if s.design == checksThenActs && s.SIsMember(ctx, "buyers", value).Val() {
			return saysOneEach, nil
		}
		return sellScript.Run(ctx, s, []string{"stock", "buyers", s.sellsTo}, value,
			s.mode(checksThenActs, "", "check")).Text()
	case "/cancel":
		if err := s.LPos(ctx, "orders", value, redis.LPosArgs{}).Err(); err != nil {
			return "", err
		}
		return "cancelled", cancelScript.Run(ctx, s, []string{"orders", "stock"}, value,
			s.mode(cancelsTwice, "blindly", "")).Err()
	case "/reset":
		s.FlushDB(ctx)
		return "", s.Set(ctx, "stock", value, 0).Err()
	case "/orders":
		orders, err := s.LRange(ctx, "orders", 0, -1).Result()
		return strings.Join(orders, "\n"), err
	}
	units, err := s.Get(ctx, "stock").Int()
	return fmt.Sprint(units), err
}

// consume starts with what it had not acknowledged, also after an error.
func (s *redisShop) consume(ctx context.Context, working string) {
	for ; ; time.Sleep(10 * time.Millisecond) {
		for s.LMove(ctx, working, "queue", "LEFT",
			"RIGHT").Err() == nil { //nolint:revive // the condition does the work
		}
		for s.storeNext(ctx, working) == nil { //nolint:revive // as above
		}
	}
}

func (s *redisShop) storeNext(ctx context.Context, working string) error {
	user, err := s.BLMove(ctx, "queue", working, "RIGHT", "LEFT", 0).Result()
	if err == nil && s.design == acksEarly {
		err = s.LRem(ctx, working, 1, user).Err()
	}
	if err == nil {
		err = storeScript.Run(ctx, s, []string{"orders"}, user, s.mode(storesTwice, "again", "")).Err()
	}
	if err == nil && s.design != acksEarly {
		err = s.LRem(ctx, working, 1, user).Err()
	}
	return err
}
