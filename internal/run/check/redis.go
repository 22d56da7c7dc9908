package check

import (
	"context"
	"errors"

	"github.com/lockbench/lockbench/internal/conn/redisconn"
)

// redisErrors are what a Redis answers when it has become a replica, is full, or is starting.
var redisErrors = map[string]string{
	"readonly": "READONLY You can't write against a read only replica.",
	"oom":      "OOM command not allowed when used memory > 'maxmemory'.",
	"loading":  "LOADING Redis is loading the dataset in memory",
}

// tellRedis sends a command to each of the rig's own servers.
func (r *rig) tellRedis(ctx context.Context, command ...any) error {
	for _, address := range r.service.Addresses {
		client, err := redisconn.Open(ctx, redisconn.Config{Address: address})
		if err == nil {
			err = errors.Join(client.Do(ctx, command...).Err(), client.Close())
		}
		if err != nil {
			return err
		}
	}
	return nil
}
