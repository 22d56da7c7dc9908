package servers

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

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
		group.gauges = append(group.gauges, node.gauges...)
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

// reachAny opens each host on its own and returns those that answered. Like the
// servers' own clients, it is content with one.
func reachAny[Client any](hosts []string, open func(host string) (Client, error)) ([]Client, error) {
	clients, errs := make([]Client, len(hosts)), make([]error, len(hosts))
	var opening sync.WaitGroup
	for i, host := range hosts {
		opening.Go(func() { clients[i], errs[i] = open(host) })
	}
	opening.Wait()
	var reached []Client
	for i, err := range errs {
		if err == nil {
			reached = append(reached, clients[i])
		}
	}
	if len(reached) == 0 {
		return nil, errs[0]
	}
	return reached, nil
}

// onEach calls do for all the clients at once.
func onEach[Client any](clients []Client, do func(Client) error) error {
	var all errgroup.Group
	for _, client := range clients {
		all.Go(func() error { return do(client) })
	}
	return all.Wait()
}
