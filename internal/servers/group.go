package servers

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/lockbench/lockbench/internal/conn"
)

// inParallel calls do for all the items at once, and returns its errors in their order.
func inParallel[Item any](items []Item, do func(Item) error) []error {
	all := make([]error, len(items))
	var running sync.WaitGroup
	for i, item := range items {
		running.Go(func() { all[i] = do(item) })
	}
	running.Wait()
	return all
}

// onEach is inParallel that returns the first error.
func onEach[Item any](items []Item, do func(Item) error) error {
	return cmp.Or(inParallel(items, do)...)
}

// openEach opens a service for each place, side by side, and returns those that opened. The error is that
// of a server which answered, if any did.
func openEach[Place any](places []Place, open func(Place) (*Service, error)) (opened []*Service, failure error) {
	services, errs := make([]*Service, len(places)), make([]error, len(places))
	var opening sync.WaitGroup
	for i, place := range places {
		opening.Go(func() { services[i], errs[i] = open(place) })
	}
	opening.Wait()
	for i, err := range errs {
		if err == nil {
			opened = append(opened, services[i])
		} else if failure == nil || conn.Unreachable(failure) {
			failure = err
		}
	}
	return opened, failure
}

// openGroup opens a service for every place, and makes them one.
func openGroup[Place any](places []Place, open func(Place) (*Service, error)) (*Service, error) {
	members, err := openEach(places, open)
	if err != nil {
		closeAll(members)
		return nil, err
	}
	return group(members), nil
}

func closeAll(members []*Service) {
	inParallel(members, func(member *Service) error {
		member.Close()
		return nil
	})
}

// group makes one service of several.
func group(members []*Service) *Service {
	if len(members) == 1 {
		return members[0] // whose round trip a goroutine would lengthen
	}
	whole := &Service{
		Info:  members[0].Info,
		Spare: Unlimited,
		Ping: func(ctx context.Context) error {
			return onEach(members, func(member *Service) error { return member.Ping(ctx) })
		},
		Sweep: func(ctx context.Context, run string) error {
			return onEach(members, func(member *Service) error { return member.Sweep(ctx, run) })
		},
		CPU: func(ctx context.Context) (total time.Duration, _ error) {
			for _, member := range members {
				used, err := member.CPU(ctx)
				if err != nil {
					return 0, err
				}
				total += used
			}
			return total, nil
		},
		Close: func() { closeAll(members) },
	}
	whole.Info.Nodes = len(members)
	for i, member := range members {
		whole.watched = append(whole.watched, member.watched...)
		whole.Addresses = append(whole.Addresses, member.Addresses...)
		whole.limitTo(member.Spare, member.SpareSetting)
		if i > 0 && member.Info.Address != "" {
			whole.Info.Address += "," + member.Info.Address
		}
		if member.CPU == nil {
			whole.CPU = nil
		}
	}
	return whole
}
