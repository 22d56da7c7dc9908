package servers

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/lockbench/lockbench/internal/conn"
	"github.com/lockbench/lockbench/internal/sys/secret"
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
	cleanups cleanups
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
	if kind == strategies.Postgres { // the user's own server may need the user's variables
		f.cleanups.add(usePostgres(&postgresClients.given))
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
	service.TLSCA = f.options.TLSCA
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
	defer f.cleanups.run()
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

// Kinds lists every kind of server, in the order of their flags.
var Kinds = []strategies.Server{
	strategies.Redis, strategies.Redlock, strategies.MySQL, strategies.Postgres, strategies.ZooKeeper, strategies.Etcd,
}

// IsSQL tells whether a kind of server is a SQL database.
func IsSQL(kind strategies.Server) bool {
	return kind == strategies.MySQL || kind == strategies.Postgres
}

// IsRedis reports whether a kind of server is made of Redis servers: one, or RedLock's several.
func IsRedis(kind strategies.Server) bool {
	return kind == strategies.Redis || kind == strategies.Redlock
}

// A driver is all that lockbench knows about one kind of server. No error of one quotes a password.
type driver interface {
	// normalize refuses a malformed address without connecting.
	normalize(address string, haveCA bool) (string, error)
	// join connects to the user's server, at a normalized address.
	join(ctx context.Context, address string, tlsCA []byte) (*Service, error)
	// start runs a private service that can undergo the breakages, or returns NotAtHand.
	start(ctx context.Context, options Options, breakages []Breakage) (*Service, error)
	// reroute rewrites an address so that each host:port in it is replaced by what
	// via returns, or returns NotAtHand if a TCP proxy cannot stand in between.
	reroute(address string, via Via) (string, error)
}

// Via puts a proxy before a server, and returns its host:port.
type Via = func(hostPort string) (string, error)

var drivers = map[strategies.Server]driver{
	strategies.Redis:     redisDriver{},
	strategies.Redlock:   redlockDriver{},
	strategies.MySQL:     mysqlDriver,
	strategies.Postgres:  postgresDriver,
	strategies.ZooKeeper: zookeeperDriver,
	strategies.Etcd:      etcdDriver,
}

// asGuest ends a join: it marks the service as the user's, or says which server failed.
func asGuest(product, address string, service *Service, err error) (*Service, error) {
	shown := secret.ShownAddress(address)
	if err != nil {
		return nil, fmt.Errorf("cannot use %s at %s: %w", product, shown, err)
	}
	service.Info.Origin, service.Info.Address = results.OriginGuest, shown
	return service, nil
}

// advise adds a remedy to a failure to connect: the one given, unless the cause is one that all servers share.
func advise(err error, remedy string) error {
	if conn.Is[*tls.CertificateVerificationError](err) {
		remedy = conn.TrustIt
	} else if conn.Unreachable(err) {
		remedy = conn.StartIt
	}
	return fmt.Errorf("%w; %s", err, remedy)
}
