package servers

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lockbench/lockbench/internal/conn/redisconn"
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
		start: func(ctx context.Context, options Options) (*Service, error) {
			if options.Given[strategies.Redis] != "" {
				return nil, errRedlockNotGiven
			}
			return openGroup(redlockNodes, func(int) (*Service, error) { return startRedis(ctx, options) })
		},
		fragile: fragileRedlock,
		reroute: rerouteRedis,
		chatter: isRedisChatter,
	}
}

func joinRedlockNode(ctx context.Context, address string, options Options) (*Service, error) {
	node, err := joinRedis(ctx, address, options)
	if err != nil {
		return nil, err
	}
	if target, _ := redisconn.Parse(node.Addresses[0], options.TLSCA); target.Cluster() {
		node.Close()
		return nil, fmt.Errorf("%s is a node of a cluster; RedLock needs independent servers", redisconn.Redact(address))
	}
	return node, nil
}

const errRedlockNotGiven = NotAtHand("give its servers with --redlock: figures from loopback do not belong beside those from --redis")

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

// openGroup opens n services side by side and makes them one.
func openGroup(n int, open func(i int) (*Service, error)) (*Service, error) {
	nodes := make([]*Service, n)
	var opening errgroup.Group
	for i := range nodes {
		opening.Go(func() (err error) {
			nodes[i], err = open(i)
			return err
		})
	}
	err := opening.Wait()
	each := func(do func(*Service) error) error {
		var all errgroup.Group
		for _, node := range nodes {
			if node != nil {
				all.Go(func() error { return do(node) })
			}
		}
		return all.Wait()
	}
	closeAll := func() { _ = each(func(node *Service) error { node.Close(); return nil }) }
	if err != nil {
		closeAll()
		return nil, err
	}

	group := &Service{Info: nodes[0].Info, Spare: Unlimited, Close: closeAll}
	group.Info.Nodes = n
	group.Ping = func(ctx context.Context) error { return each(func(node *Service) error { return node.Ping(ctx) }) }
	group.Sweep = func(ctx context.Context, run string) error {
		return each(func(node *Service) error { return node.Sweep(ctx, run) })
	}
	group.CPU = func(ctx context.Context) (time.Duration, error) { return groupCPU(ctx, nodes) }
	for i, node := range nodes {
		group.Addresses = append(group.Addresses, node.Addresses...)
		if i > 0 && node.Info.Address != "" {
			group.Info.Address += "," + node.Info.Address
		}
		if node.Spare < group.Spare {
			group.Spare, group.SpareSetting = node.Spare, node.SpareSetting
		}
	}
	return group, nil
}

func groupCPU(ctx context.Context, nodes []*Service) (total time.Duration, _ error) {
	for _, node := range nodes {
		if node.CPU == nil {
			return 0, errors.New("a server does not tell its CPU time")
		}
		used, err := node.CPU(ctx)
		if err != nil {
			return 0, err
		}
		total += used
	}
	return total, nil
}
