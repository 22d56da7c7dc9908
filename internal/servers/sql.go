package servers

import (
	"context"
	"errors"
	"strings"

	"github.com/lockbench/lockbench/internal/conn/sqlconn"
	"github.com/lockbench/lockbench/results"
)

// An sqlDriver has what MySQL and PostgreSQL do not share.
type sqlDriver struct {
	name    string
	dialect sqlconn.Dialect
	// privateURL is the format of a private server's address, given its password and host:port.
	privateURL string
	// find returns NotAtHand if the server is not installed.
	find func(ctx context.Context, login sqlLogin, replicated bool) (sqlServer, error)
	// inspect fills in the service's Info, and lowers its Spare.
	inspect func(ctx context.Context, session *sqlconn.Session, service *Service) error
	// remedy knows the server's own refusals of a connection.
	remedy func(err error) string
	// schema is the SQL for where new tables go, and quote encloses a name.
	schema, quote string
}

func (k sqlDriver) normalize(address string, haveCA bool) (string, error) {
	return k.dialect.Normalize(address, haveCA)
}

func (sqlDriver) reroute(address string, via Via) (string, error) {
	return sqlconn.Reroute(address, via)
}

func (k sqlDriver) join(ctx context.Context, address string, tlsCA []byte) (*Service, error) {
	config := sqlconn.Config{Address: address, TLSCA: tlsCA}
	service, err := k.connect(ctx, config)
	if err != nil {
		return asGuest(k.name, address, nil, advise(err, k.remedy(err)))
	}
	// A probe that fails, as in a session pool with one place, shows no sharing.
	service.Pooler = errors.Is(k.dialect.RequireOwnSessions(ctx, config), sqlconn.ErrSharedSessions)
	if service.Pooler {
		service.Spare, service.SpareSetting = Unlimited, "" // the server's limits are not the pooler's
	}
	return asGuest(k.name, address, service, nil)
}

func (k sqlDriver) connect(ctx context.Context, config sqlconn.Config) (*Service, error) {
	pool, err := k.dialect.Open(ctx, config)
	if err != nil {
		return nil, err
	}
	service := &Service{
		Addresses: []string{config.Address},
		Info:      results.Server{Product: k.name, Nodes: 1},
		Spare:     Unlimited,
		Ping: func(ctx context.Context) error {
			ctx, cancel := context.WithTimeout(ctx, sqlconn.Timeout)
			defer cancel()
			return pool.Run(ctx, "SELECT 1")
		},
		Sweep: func(ctx context.Context, run string) error {
			return pool.With(ctx, func(session *sqlconn.Session) error { return k.sweep(ctx, session, run) })
		},
		Close: func() { _ = pool.Close() },
	}
	ctx, cancel := context.WithTimeout(ctx, sqlconn.Timeout)
	defer cancel()
	err = pool.With(ctx, func(session *sqlconn.Session) error { return k.inspect(ctx, session, service) })
	if err != nil {
		service.Close()
		return nil, err
	}
	return service, nil
}

// sweep compares names here: to LIKE, the underscore in a run's name is a wildcard.
func (k sqlDriver) sweep(ctx context.Context, session *sqlconn.Session, run string) error {
	var table string
	var ours []string
	query := "SELECT table_name FROM information_schema.tables " +
		"WHERE table_name LIKE '%lockbench%' AND table_schema = " + k.schema
	err := session.Each(ctx, query, []any{&table}, func() {
		if run != "" && strings.Contains(table, run) {
			ours = append(ours, k.quote+strings.ReplaceAll(table, k.quote, k.quote+k.quote)+k.quote)
		}
	})
	if err == nil && len(ours) > 0 {
		return session.Run(ctx, "DROP TABLE IF EXISTS "+strings.Join(ours, ", "))
	}
	return err
}
