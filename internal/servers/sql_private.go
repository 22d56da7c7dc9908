package servers

import (
	"context"
	"crypto/rand"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"time"

	"github.com/lockbench/lockbench/internal/conn/sqlconn"
)

// An sqlServer is an installed SQL server.
type sqlServer interface {
	// recipe leaves serves and connect unset.
	recipe() recipe
	replication
	// setSynchronous returns once the primary's commits wait for the replica, or no longer do.
	setSynchronous(ctx context.Context, primary *node, on bool) error
}

// start gives the server a password because whoever logs in to one can read and
// write files as its user, and because a login then proves that the port is
// still its own.
func (k sqlDriver) start(ctx context.Context, options Options, breakages []Breakage) (*Service, error) {
	login := sqlLogin{driver: k, password: rand.Text()}
	if options.SQLConnections > 0 { // both products spell it so
		login.arguments = []string{"--max-connections=" + strconv.Itoa(options.SQLConnections)}
	}
	failsOver := slices.Contains(breakages, Failover)
	server, err := k.find(ctx, login, failsOver)
	if err != nil {
		return nil, err
	}
	r := server.recipe()
	// This login also fills MySQL's cache of passwords. Without that and without TLS, many drivers cannot log in.
	r.serves = func(ctx context.Context, n *node) (bool, error) { return true, login.run(ctx, n) }
	r.connect = func(ctx context.Context, nodes []*node) (*Service, error) {
		return k.connect(ctx, login.config(nodes[0]))
	}
	d, err := deploy(ctx, r, 1, breakages)
	if err != nil {
		return nil, err
	}
	if isInMemory(d.nodes[0].dir) {
		d.Info.Durable = new(false)
		d.Info.Durability += ", but its files are in memory (set TMPDIR to a folder on a disk)"
	}
	if len(breakages) == 0 && runtime.GOOS == "linux" {
		running := d.nodes[0].Running()
		d.CPU = func(context.Context) (time.Duration, error) { return running.CPU(), nil }
	}
	if !failsOver {
		return &d.Service, nil
	}
	// Making a replica takes seconds of processor time, so a sale pays for it only if it needs another.
	d.mendAhead = len(breakages) > 1
	return &d.Service, replicateSQL(ctx, d, server)
}

func replicateSQL(ctx context.Context, d *deployment, server sqlServer) error {
	r, err := replicate(ctx, d, server)
	d.ConfirmCommits = d.inTurn(func(ctx context.Context) error {
		r.setSynchronous = server.setSynchronous
		return r.synchronize(ctx)
	})
	d.restart = func(ctx context.Context) (string, error) {
		story, err := d.restartAll(ctx)
		if err == nil {
			err = r.synchronize(ctx) // MySQL forgets it
		}
		return story, err
	}
	d.failOver = func(ctx context.Context) (string, error) {
		promoted := "its replica"
		if r.frozen {
			promoted = "a replica that had not received the last commits"
		} else if r.isSynchronous() {
			promoted = "a replica that had confirmed every commit"
		}
		return "the primary was killed, and " + promoted + " was promoted", r.replacePrimary(ctx)
	}
	return err
}

// An sqlLogin is what all the nodes of one private service share. It reaches each
// node directly, whichever the front leads to.
type sqlLogin struct {
	driver   sqlDriver
	password string
	// arguments are added to the server's.
	arguments []string
}

func (l sqlLogin) config(n *node) sqlconn.Config {
	return sqlconn.Config{Address: fmt.Sprintf(l.driver.privateURL, l.password, n.Address)}
}

func (l sqlLogin) run(ctx context.Context, n *node, statements ...string) error {
	return l.driver.dialect.Visit(ctx, l.config(n), func(session *sqlconn.Session) error {
		return session.Run(ctx, statements...)
	})
}

// ask returns the first row of a query by its columns' names, or nothing if there is no row.
func (l sqlLogin) ask(ctx context.Context, n *node, query string) (map[string]string, error) {
	db, err := l.driver.dialect.DB(l.config(n))
	if err != nil {
		return nil, err
	}
	defer db.Close()
	rows, err := db.QueryContext(ctx, query)
	if err != nil {
		return nil, err
	}
	names, _ := rows.Columns()
	fields := map[string]string{}
	return fields, sqlconn.Texts(rows, func(row []string) bool {
		for i, name := range names {
			fields[name] = row[i]
		}
		return false
	})
}

// awaitTrue polls a query for one truth value, and fails with otherwise while it is false.
func (l sqlLogin) awaitTrue(ctx context.Context, n *node, otherwise, query string, args ...any) error {
	return l.driver.dialect.Visit(ctx, l.config(n), func(session *sqlconn.Session) error {
		return awaitThat(ctx, otherwise, func(ctx context.Context) (holds bool, err error) {
			err = session.Row(ctx, query, args...).Scan(&holds)
			return holds, err
		})
	})
}
