package servers

import (
	"context"
	"crypto/tls"
	"fmt"

	"github.com/lockbench/lockbench/internal/conn"
	"github.com/lockbench/lockbench/internal/sys/secret"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/strategies"
)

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
	strategies.Postgres:  postgresDriver{postgresSQL},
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
