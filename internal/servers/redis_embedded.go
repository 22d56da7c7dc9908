package servers

import (
	"context"
	"time"

	"github.com/alicebob/miniredis/v2"

	"github.com/lockbench/lockbench/internal/sys/clock"
	"github.com/lockbench/lockbench/results"
)

const expiryTick = 5 * time.Millisecond

func startEmbedded(ctx context.Context) (*Service, error) {
	server, err := miniredis.Run()
	if err != nil {
		return nil, err
	}
	service, err := connectRedis(ctx, "redis://"+server.Addr(), nil)
	if err != nil {
		server.Close()
		return nil, err
	}
	life, end := context.WithCancel(context.Background())
	go expireLeases(life, server)
	closing := cleanups{server.Close, end, service.Close}
	service.Close = closing.run
	service.watched = nil
	// It claims to be a Redis version that it is not.
	service.Info = results.Server{
		Product: "miniredis", Origin: results.OriginEmbedded, Nodes: 1, Durable: new(false), Durability: "memory only",
	}
	return service, nil
}

// expireLeases moves the embedded server's time, which otherwise stands still. Its own
// ClockTTL would let keys expire in the middle of a script.
func expireLeases(life context.Context, server *miniredis.Miniredis) {
	last := time.Now()
	pause := expiryTick
	for clock.Sleep(life, pause) == nil {
		now := time.Now()
		server.FastForward(now.Sub(last))
		last = now
		// A step visits every key, so with many items it must leave time for commands.
		pause = min(max(expiryTick, 4*time.Since(now)), 20*expiryTick)
	}
}
