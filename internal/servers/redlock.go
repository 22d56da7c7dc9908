package servers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/internal/conn/redisconn"
	"github.com/lockbench/lockbench/strategies"
)

const redlockNodes = 5

// A redlockDriver's address is a list, with commas.
type redlockDriver struct{ redisDriver }

func (redlockDriver) normalize(list string, _ bool) (string, error) {
	seen := map[string]bool{}
	for _, part := range splitRedlock(list) {
		address, err := redisconn.Normalize(part)
		if err != nil {
			return "", err
		}
		target, _ := redisconn.Parse(address, nil) // as Normalize did
		server := strings.Replace(target.Addr, "localhost", "127.0.0.1", 1)
		if seen[server] {
			return "", fmt.Errorf("%s is listed twice; RedLock needs independent servers", server)
		}
		seen[server] = true
	}
	if len(seen) < 3 {
		return "", errors.New(
			"RedLock needs at least three independent servers, and usually five; separate them with commas")
	}
	return list, nil
}

func splitRedlock(list string) []string {
	return slices.DeleteFunc(strings.Split(list, ","), func(part string) bool { return strings.TrimSpace(part) == "" })
}

func (d redlockDriver) join(ctx context.Context, list string, tlsCA []byte) (*Service, error) {
	return openGroup(splitRedlock(list), func(part string) (*Service, error) {
		address, _ := redisconn.Normalize(part) // normalize has checked it
		node, err := d.redisDriver.join(ctx, address, tlsCA)
		if err != nil {
			return nil, err
		}
		if target, _ := redisconn.Parse(node.Addresses[0], tlsCA); target.Cluster() {
			node.Close()
			return nil, fmt.Errorf("%s is a node of a cluster; RedLock needs independent servers", node.Info.Address)
		}
		return node, nil
	})
}

// start runs independent servers. Under a failover they die in turn, and
// under a restart it is always the first.
func (redlockDriver) start(ctx context.Context, options Options, breakages []Breakage) (*Service, error) {
	if len(breakages) == 0 && options.Given[strategies.Redis] != "" {
		return nil, NotAtHand("give its servers with --redlock, since private ones on loopback cannot be compared " +
			"with the server of --redis")
	}
	program := realRedis(options)
	if program == "" && len(breakages) == 0 {
		return openGroup(make([]int, redlockNodes), func(int) (*Service, error) { return startEmbedded(ctx) })
	}
	d, err := deployRedis(ctx, program, redlockNodes, breakages)
	if err != nil {
		return nil, err
	}
	d.restart = func(ctx context.Context) (string, error) {
		story, err := restartRedis(ctx, d, nil)
		return "of the five nodes, " + story, err
	}
	deaths := 0
	d.failOver = func(ctx context.Context) (string, error) {
		dying := d.nodes[deaths%redlockNodes]
		deaths++
		// It will come back with its keys: back empty within a lease, it would
		// undergo a restart that nobody asked for.
		_ = dying.tell(ctx, "SHUTDOWN", "SAVE") // it hangs up
		dying.Kill()
		return "of the five nodes, one server was killed and stays down", d.reconnect(ctx)
	}
	return &d.Service, nil
}
