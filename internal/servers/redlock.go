package servers

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/internal/conn/redisconn"
	"github.com/lockbench/lockbench/internal/sys/secret"
	"github.com/lockbench/lockbench/strategies"
)

const redlockNodes = 5

func redlockDriver() driver {
	return driver{
		check: func(list string) error {
			_, err := splitRedlock(list)
			return err
		},
		join: func(ctx context.Context, list string, options Options) (*Service, error) {
			addresses, err := splitRedlock(list)
			if err != nil {
				return nil, err
			}
			return openGroup(len(addresses), func(i int) (*Service, error) { return joinRedlockNode(ctx, addresses[i], options) })
		},
		start:   startRedlock,
		reroute: rerouteRedis,
	}
}

func joinRedlockNode(ctx context.Context, address string, options Options) (*Service, error) {
	node, err := joinRedis(ctx, address, options)
	if err != nil {
		return nil, err
	}
	if target, _ := redisconn.Parse(node.Addresses[0], options.TLSCA); target.Cluster() {
		node.Close()
		return nil, fmt.Errorf("%s is a node of a cluster; RedLock needs independent servers", secret.ShownAddress(address))
	}
	return node, nil
}

const errRedlockNotGiven = NotAtHand("give its servers with --redlock, since private ones on loopback cannot be compared with the server of --redis")

func splitRedlock(list string) ([]string, error) {
	var addresses []string
	seen := map[string]bool{}
	for part := range strings.SplitSeq(list, ",") {
		if strings.TrimSpace(part) == "" {
			continue
		}
		address, err := redisconn.Normalize(part)
		if err != nil {
			return nil, err
		}
		u, err := url.Parse(address)
		if err != nil {
			return nil, err
		}
		server := strings.Replace(u.Host, "localhost", "127.0.0.1", 1)
		if u.Scheme == "unix" {
			server = u.Path
		}
		if seen[server] {
			return nil, fmt.Errorf("%s is listed twice; RedLock needs independent servers", server)
		}
		seen[server] = true
		addresses = append(addresses, address)
	}
	if len(addresses) < 3 {
		return nil, errors.New("RedLock needs at least three independent servers, and usually five; separate them with commas")
	}
	return addresses, nil
}

// startRedlock runs independent servers. Under a failover they die in turn, and
// under a restart it is always the first.
func startRedlock(ctx context.Context, options Options, breakages []Breakage) (*Service, error) {
	if len(breakages) == 0 && options.Given[strategies.Redis] != "" {
		return nil, errRedlockNotGiven
	}
	program, err := realRedis(options)
	if err != nil && len(breakages) == 0 {
		return openGroup(redlockNodes, func(int) (*Service, error) { return startEmbedded(ctx) })
	}
	if err != nil {
		return nil, err
	}
	d, err := deploy(ctx, redisRecipe(program), redlockNodes)
	if err != nil {
		return nil, err
	}
	deaths := 0
	return d.service(breakages, func(ctx context.Context, breakage Breakage) (string, error) {
		if breakage == Restart {
			story, err := restartRedis(ctx, d, d.nodes[0], nil)
			return "of the five nodes, " + story, err
		}
		// It will come back with its keys: back empty within a lease, it would
		// undergo a restart that nobody asked for.
		dying := d.nodes[deaths%redlockNodes]
		deaths++
		_ = withRedis(dying, func(client *redis.Client) error { return client.ShutdownSave(ctx).Err() }) // it hangs up
		dying.kill()
		return "of the five nodes, one server was killed and stays down", d.reconnect(ctx)
	}), nil
}
