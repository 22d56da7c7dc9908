package servers

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/lockbench/lockbench/internal/conn/sqlconn"
	"github.com/lockbench/lockbench/internal/sys/secret"
	"github.com/lockbench/lockbench/results"
)

// An sqlKind is what the MySQL and PostgreSQL drivers do not share.
type sqlKind struct {
	name    string
	dialect sqlconn.Dialect
	// find returns NotAtHand if the server is not installed.
	find    func(ctx context.Context) (installedSQL, error)
	address func(hostPort, password string) string
	// inspect fills in the service's Info and Spare.
	inspect func(ctx context.Context, session *sqlconn.Session, service *Service) error
	// remedy knows the server's own refusals of a connection.
	remedy func(err error) string
	// schema is the SQL for where new tables go, and quote encloses a name.
	schema, quote string
}

func (k sqlKind) driver() driver {
	return driver{
		check: func(address string) error {
			_, err := k.dialect.Normalize(address, false)
			return err
		},
		join:  k.join,
		start: k.start,
		reroute: func(address string, via func(string) (string, error)) (string, error) {
			rerouted, err := sqlconn.Reroute(address, via)
			if errors.Is(err, sqlconn.ErrNoProxy) {
				return "", NotAtHand(err.Error())
			}
			return rerouted, err
		},
	}
}

func (k sqlKind) join(ctx context.Context, address string, options Options) (*Service, error) {
	address, err := k.dialect.Normalize(address, len(options.TLSCA) > 0)
	if err != nil {
		return nil, err
	}
	service, err := k.connect(ctx, address, options.TLSCA)
	if err != nil {
		return nil, fmt.Errorf("cannot use %s at %s: %w; %s", k.name, secret.ShownAddress(address), err, k.advise(err))
	}
	// A probe that fails, as in a session pool with one place, shows no sharing.
	if service.Pooler, _ = k.dialect.SharesSessions(ctx, sqlconn.Config{Address: address, TLSCA: options.TLSCA}); service.Pooler {
		service.Spare, service.SpareSetting = Unlimited, "" // the server's limits are not the pooler's
	}
	service.Info.Origin, service.Info.Address = results.OriginGuest, secret.ShownAddress(address)
	return service, nil
}

func (k sqlKind) advise(err error) string {
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return "give its authority's certificate with --tls-ca, and use a host name that the certificate covers"
	}
	dial, failed := errors.AsType[*net.OpError](err)
	if _, unknown := errors.AsType[*net.DNSError](err); unknown || failed && dial.Op == "dial" {
		return "start it or correct the address, or leave the flag out to use a private server"
	}
	return k.remedy(err)
}

func (k sqlKind) connect(ctx context.Context, address string, tlsCA []byte) (*Service, error) {
	pool, err := k.dialect.Open(ctx, sqlconn.Config{Address: address, TLSCA: tlsCA})
	if err != nil {
		return nil, err
	}
	briefly := func(ctx context.Context, use func(context.Context, *sqlconn.Session) error) error {
		ctx, cancel := context.WithTimeout(ctx, sqlconn.Timeout)
		defer cancel()
		return pool.With(ctx, func(session *sqlconn.Session) error { return use(ctx, session) })
	}
	service := &Service{
		Addresses: []string{address},
		Info:      results.Server{Product: k.name, Nodes: 1},
		Ping: func(ctx context.Context) error {
			return briefly(ctx, func(ctx context.Context, session *sqlconn.Session) error {
				return session.Row(ctx, "SELECT 1").Scan(new(int))
			})
		},
		Sweep: func(ctx context.Context, run string) error {
			return pool.With(ctx, func(session *sqlconn.Session) error { return k.sweep(ctx, session, run) })
		},
		Close: func() { _ = pool.Close() },
	}
	if err := briefly(ctx, func(ctx context.Context, session *sqlconn.Session) error {
		return k.inspect(ctx, session, service)
	}); err != nil {
		service.Close()
		return nil, err
	}
	return service, nil
}

// sweep compares names here: to LIKE, the underscore in a run's name is a wildcard.
func (k sqlKind) sweep(ctx context.Context, session *sqlconn.Session, run string) error {
	var table string
	var ours []string
	query := "SELECT table_name FROM information_schema.tables WHERE table_name LIKE '%lockbench%' AND table_schema = " + k.schema
	err := session.Each(ctx, query, []any{&table}, func() {
		if run != "" && strings.Contains(table, run) {
			ours = append(ours, k.quote+strings.ReplaceAll(table, k.quote, k.quote+k.quote)+k.quote)
		}
	})
	if err == nil && len(ours) > 0 {
		_, err = session.Exec(ctx, "DROP TABLE IF EXISTS "+strings.Join(ours, ", "))
	}
	return err
}

// limitTo lowers Spare to what one more of the server's limits leaves.
func (s *Service) limitTo(spare int, setting string) {
	if s.SpareSetting == "" || spare < s.Spare {
		s.Spare, s.SpareSetting = max(0, spare), setting
	}
}
