package sqlconn

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"math"
	"strings"
	"sync/atomic"
	"time"

	"github.com/lockbench/lockbench/strategies"
)

// Timeout is the longest wait for a connection to be made, or for the reply to
// a statement that has nothing to wait for.
const Timeout = 10 * time.Second

// Config describes a pool.
type Config struct {
	Address     string
	TLSCA       []byte
	Connections int
	Meter       *strategies.Meter
	// Setup runs on every new session. With it Open may fail with ErrSharedSessions.
	Setup []string
}

// A Pool lends sessions in the order in which they were asked for.
// database/sql alone gives a freed connection to a random waiter.
type Pool struct {
	dialect Dialect
	db      *sql.DB
	turns   turns
	meter   *strategies.Meter
	waited  atomic.Int64
}

// Open returns a pool whose every connection is made.
func (d Dialect) Open(ctx context.Context, config Config) (*Pool, error) {
	connector, err := d.connectorOf(config)
	if err == nil && len(config.Setup) > 0 {
		err = d.RequireOwnSessions(ctx, config)
	}
	if err != nil {
		return nil, err
	}
	size := max(1, config.Connections)
	p := &Pool{
		dialect: d,
		db:      sql.OpenDB(preparing{connector, d.setup, config.Setup}),
		turns:   turns{free: size},
		meter:   config.Meter,
	}
	p.db.SetMaxIdleConns(size)
	for range size {
		session, err := p.Take(ctx)
		if err != nil {
			_ = p.Close()
			return nil, err
		}
		defer session.Return()
	}
	p.meter.WatchPool(func() time.Duration { return time.Duration(p.waited.Load()) })
	return p, nil
}

func (d Dialect) connectorOf(config Config) (driver.Connector, error) {
	address, err := d.Normalize(config.Address, false)
	if err != nil {
		return nil, err
	}
	return d.connector(address, config.TLSCA)
}

// DB returns an ordinary pool, for work that is not measured. Its sessions keep the server's defaults.
func (d Dialect) DB(config Config) (*sql.DB, error) {
	connector, err := d.connectorOf(config)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
}

// Close disconnects. A session that is out is disconnected when it comes back.
func (p *Pool) Close() error { return p.db.Close() }

// Take waits its turn for a session.
func (p *Pool) Take(ctx context.Context) (*Session, error) {
	return p.TakeWithin(ctx, math.MaxInt64, func() {})
}

// ErrBusy means that every session stayed in use for the whole wait.
var ErrBusy = errors.New("no pooled connection came free")

// TakeWithin is Take with a limit on the wait for a turn. It calls queued if
// there is such a wait.
func (p *Pool) TakeWithin(ctx context.Context, limit time.Duration, queued func()) (*Session, error) {
	if await := p.turns.join(); await != nil {
		start := time.Now()
		limited, cancel := context.WithTimeout(ctx, limit)
		queued()
		err := await(limited)
		cancel()
		p.waited.Add(int64(time.Since(start)))
		if err != nil {
			return nil, cmp.Or(ctx.Err(), ErrBusy)
		}
	}
	// This replaces connections that the server has closed, before anything is sent.
	conn, err := p.db.Conn(ctx)
	if err != nil {
		p.turns.pass()
		return nil, err
	}
	return &Session{pool: p, conn: conn}, nil
}

// With lends a session to one function.
func (p *Pool) With(ctx context.Context, use func(*Session) error) error {
	session, err := p.Take(ctx)
	if err != nil {
		return err
	}
	defer session.Return()
	return use(session)
}

// Run is Session.Run on any session.
func (p *Pool) Run(ctx context.Context, statements ...string) error {
	return p.With(ctx, func(session *Session) error { return session.Run(ctx, statements...) })
}

// Visit lends one function a session that is opened for it alone.
func (d Dialect) Visit(ctx context.Context, config Config, use func(*Session) error) error {
	pool, err := d.Open(ctx, config)
	if err != nil {
		return err
	}
	defer pool.Close()
	return pool.With(ctx, use)
}

// preparing is a connector that runs statements on each new connection.
type preparing struct {
	driver.Connector
	ofDialect  func(driver.Conn) []string
	statements []string
}

func (p preparing) Connect(ctx context.Context) (driver.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	conn, err := p.Connector.Connect(ctx)
	if err != nil {
		return nil, oneLine{err}
	}
	for _, statement := range append(p.ofDialect(conn), p.statements...) {
		if _, err := conn.(driver.ExecerContext).ExecContext(ctx, statement, nil); err != nil {
			_ = conn.Close()
			return nil, err
		}
	}
	return conn, nil
}

// oneLine keeps the last of the lines on which pgx lists its tries.
type oneLine struct{ error }

func (e oneLine) Unwrap() error { return e.error }

func (e oneLine) Error() string {
	text := e.error.Error()
	return strings.TrimSpace(text[strings.LastIndex(text, "\n")+1:])
}

// Texts reads rows as text, in which NULL is "NULL", until they end or each returns false. It closes them.
func Texts(rows *sql.Rows, each func(row []string) bool) error {
	defer rows.Close()
	names, _ := rows.Columns()
	var cells []any
	for range names {
		cells = append(cells, new(sql.NullString))
	}
	for rows.Next() {
		if err := rows.Scan(cells...); err != nil {
			return err
		}
		row := make([]string, len(cells))
		for i, cell := range cells {
			row[i] = "NULL"
			if text := cell.(*sql.NullString); text.Valid {
				row[i] = text.String
			}
		}
		if !each(row) {
			break
		}
	}
	return cmp.Or(rows.Close(), rows.Err())
}
