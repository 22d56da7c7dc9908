package servers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/strategies"
)

// Options say where a run's servers come from.
type Options struct {
	// Given has the addresses of the user's own servers, as typed.
	Given map[strategies.Server]string
	TLSCA []byte
	// Embedded asks for the embedded Redis even where a real one is installed.
	Embedded bool
	// SQLConnections, unless zero, replaces the default limit of a private SQL server.
	SQLConnections int
}

// CheckAddress refuses a malformed address without connecting to it.
func CheckAddress(kind strategies.Server, address string) error {
	_, err := drivers[kind].normalize(address, false)
	return err
}

// A Fleet holds a run's shared servers, each started when first asked for.
type Fleet struct {
	options Options
	run     string

	services map[strategies.Server]*slot
}

type slot struct {
	once    sync.Once
	service *Service
	err     error
}

// NewFleet returns an empty Fleet. Close removes all that is named after run.
func NewFleet(run string, options Options) *Fleet {
	f := &Fleet{options: options, run: run, services: map[strategies.Server]*slot{}}
	for _, kind := range Kinds {
		f.services[kind] = &slot{}
	}
	return f
}

// Get returns the shared service of a kind. The error may be NotAtHand.
func (f *Fleet) Get(ctx context.Context, kind strategies.Server) (*Service, error) {
	s := f.services[kind]
	s.once.Do(func() { s.service, s.err = f.describe(ctx, kind, nil) })
	return s.service, s.err
}

// Breakable starts a service for one trial, which can undergo the breakages in any
// order and any number of times. The caller closes it. The error may be NotAtHand.
func (f *Fleet) Breakable(ctx context.Context, kind strategies.Server, breakages ...Breakage) (*Service, error) {
	if f.options.Given[kind] != "" {
		return nil, NotAtHand("lockbench never kills or restarts your server; leave out --" + kind +
			" to use a private one")
	}
	return f.describe(ctx, kind, breakages)
}

func (f *Fleet) open(ctx context.Context, kind strategies.Server, breakages []Breakage) (*Service, error) {
	driver, typed := drivers[kind], f.options.Given[kind]
	if typed == "" {
		return driver.start(ctx, f.options, breakages)
	}
	address, err := driver.normalize(typed, len(f.options.TLSCA) > 0)
	if err != nil {
		return nil, err
	}
	return driver.join(ctx, address, f.options.TLSCA)
}

// describe opens a service and measures its median round trip.
func (f *Fleet) describe(ctx context.Context, kind strategies.Server, breakages []Breakage) (*Service, error) {
	service, err := f.open(ctx, kind, breakages)
	if err != nil {
		return nil, err
	}
	service.Kind, service.Info.Kind = kind, string(kind)
	service.tlsCA = f.options.TLSCA
	trips := make([]time.Duration, 9)
	for i := range trips {
		start := time.Now()
		if err := service.Ping(ctx); err != nil {
			service.Close()
			return nil, fmt.Errorf("%s stopped answering: %w", service.Info.Product, err)
		}
		trips[i] = time.Since(start)
	}
	slices.Sort(trips)
	service.Info.RTTMs = results.Ms(trips[len(trips)/2])
	return service, nil
}

// sweepTimeout is generous: finding keys in a large database takes a full SCAN.
const sweepTimeout = 5 * time.Minute

// Close cleans up the user's servers and stops the private ones. No call of Get
// may be under way.
func (f *Fleet) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), sweepTimeout)
	defer cancel()
	return errors.Join(inParallel(Kinds, func(kind strategies.Server) error {
		service := f.services[kind].service
		if service == nil {
			return nil
		}
		defer service.Close()
		if service.Info.Origin != results.OriginGuest {
			return nil
		}
		if err := service.Sweep(ctx, f.run); err != nil {
			return fmt.Errorf(
				"could not clean up --%s; remove the keys or tables there that have %s in their names: %w",
				kind, f.run, err)
		}
		return nil
	})...)
}
