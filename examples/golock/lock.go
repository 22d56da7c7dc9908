package main

import (
	"context"
	"errors"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/strategies"
)

var unlock = redis.NewScript(`return redis.call("GET", KEYS[1]) == ARGV[1] and redis.call("DEL", KEYS[1]) or 0`)

// A lock has its client's Close, which lockbench calls after the sale.
type lock struct {
	*redis.Client
	env strategies.Env
}

func open(ctx context.Context, env strategies.Env) (strategies.Locker, error) {
	options, err := redis.ParseURL(env.Servers[0])
	if err != nil {
		return nil, err
	}
	options.PoolSize, options.MaxRetries = env.Connections(), -1 // a SET NX sent twice refuses its own sender
	client := redis.NewClient(options)
	if err := unlock.Load(ctx, client).Err(); err != nil {
		return nil, errors.Join(err, client.Close())
	}
	return lock{client, env}, nil
}

func (l lock) Acquire(ctx context.Context, req strategies.Request) (strategies.Hold, error) {
	err := l.env.Retry.Poll(ctx, req, func() (bool, error) {
		return l.SetNX(context.WithoutCancel(ctx), req.Key, req.Owner, l.env.TTL).Result()
	})
	if err != nil {
		return strategies.Hold{}, err
	}
	return strategies.Hold{Release: func(ctx context.Context) error {
		deleted, err := unlock.Run(context.WithoutCancel(ctx), l, []string{req.Key}, req.Owner).Bool()
		if err == nil && !deleted {
			return strategies.ErrNotHeld
		}
		return err
	}}, nil
}
