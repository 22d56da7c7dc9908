package servers

import (
	"context"
	"sync"
	"time"

	"github.com/alicebob/miniredis/v2"

	"github.com/lockbench/lockbench/results"
)

const expiryTick = 5 * time.Millisecond

func startEmbedded(ctx context.Context) (*Service, error) {
	server, err := miniredis.Run()
	if err != nil {
		return nil, err
	}
	stopped := make(chan struct{})
	var expiring sync.WaitGroup
	expiring.Go(func() { expireLeases(server, stopped) })
	stop := func() {
		close(stopped)
		expiring.Wait()
		server.Close()
	}
	service, err := connectRedis(ctx, "redis://"+server.Addr(), nil)
	if err != nil {
		stop()
		return nil, err
	}
	disconnect := service.Close
	service.Close = func() {
		disconnect()
		stop()
	}
	service.Info.Origin, service.gauges = results.OriginEmbedded, nil
	// It claims to be a Redis version that it is not.
	service.Info.Product, service.Info.Version = "miniredis", ""
	service.Info.Durable, service.Info.Durability = new(false), "memory only"
	return service, nil
}

// expireLeases moves the embedded server's time, which otherwise stands still. Its own
// ClockTTL would let keys expire in the middle of a script.
func expireLeases(server *miniredis.Miniredis, stopped <-chan struct{}) {
	pause := expiryTick
	for last := time.Now(); ; {
		select {
		case <-stopped:
			return
		case <-time.After(pause):
		}
		now := time.Now()
		server.FastForward(now.Sub(last))
		last = now
		// A step visits every key, so with many items it must leave time for commands.
		pause = min(max(expiryTick, 4*time.Since(now)), 20*expiryTick)
	}
}
