package servers

import (
	"context"
	"errors"

	"github.com/lockbench/lockbench/internal/conn/sqlconn"
)

// An sqlReplication can also make commits wait for the replica.
type sqlReplication interface {
	replication
	// setSynchronous returns once the primary's commits wait for the replica, or no longer do.
	setSynchronous(ctx context.Context, primary *node, on bool) error
}

// An sqlPair is a SQL primary and its replica.
type sqlPair struct {
	*replicated
	how sqlReplication
	// synchronous means that commits wait for every replica that has not been frozen.
	synchronous bool
}

// replicateSQL hands the deployment over, like [deployment.service].
func replicateSQL(ctx context.Context, d *deployment, how sqlReplication, login sqlLogin, breakages []Breakage) (*Service, error) {
	r, err := replicate(ctx, d, how)
	if err != nil {
		d.close()
		return nil, err
	}
	p := &sqlPair{replicated: r, how: how}
	// Making a replica takes seconds of processor time, so a sale pays for it only if it needs another.
	d.mend, d.mendAhead = p.mend, len(breakages) > 1
	service := d.service(breakages, p.undergo)
	r.publish(service, login.address(r.front.Address()))
	service.FreezeReplica = d.inTurn(p.freeze)
	service.ConfirmCommits = d.inTurn(func(ctx context.Context) error {
		p.synchronous = true
		return p.synchronize(ctx)
	})
	return service, nil
}

func (p *sqlPair) mend(ctx context.Context) error {
	if p.replica != nil {
		return nil
	}
	err := p.addReplica(ctx)
	if err == nil {
		if err = p.synchronize(ctx); err != nil {
			p.dropReplica()
		}
	}
	return err
}

// synchronize also covers the commits that were made before they began to wait.
func (p *sqlPair) synchronize(ctx context.Context) error {
	if !p.synchronous || p.frozen {
		return nil
	}
	if err := p.how.setSynchronous(ctx, p.primary(), true); err != nil {
		return err
	}
	return p.catchUp(ctx, p.primary(), p.replica)
}

func (p *sqlPair) freeze(ctx context.Context) error {
	if p.synchronous && !p.frozen {
		if err := p.how.setSynchronous(ctx, p.primary(), false); err != nil {
			return err
		}
	}
	return p.replicated.freeze(ctx)
}

func (p *sqlPair) undergo(ctx context.Context, breakage Breakage) (string, error) {
	if breakage == Restart {
		story, err := p.deployment.undergo(ctx, breakage)
		if err == nil {
			err = p.synchronize(ctx) // MySQL forgets it
		}
		return story, err
	}
	story := "the primary was killed, and its replica was promoted"
	if p.frozen {
		story = "the primary was killed, and a replica that had not received the last commits was promoted"
	} else if p.synchronous {
		story = "the primary was killed, and a replica that had confirmed every commit was promoted"
	}
	return story, p.failOver(ctx)
}

// An sqlLogin is the account that all the nodes of one private service share.
type sqlLogin struct {
	kind     sqlKind
	password string
}

func (l sqlLogin) address(hostPort string) string { return l.kind.address(hostPort, l.password) }

// with lends a session on a node, whichever node the front leads to.
func (l sqlLogin) with(ctx context.Context, n *node, use func(*sqlconn.Session) error) error {
	pool, err := l.kind.dialect.Open(ctx, sqlconn.Config{Address: l.address(n.host())})
	if err != nil {
		return err
	}
	return errors.Join(pool.With(ctx, use), pool.Close())
}

func execAll(ctx context.Context, session *sqlconn.Session, statements ...string) error {
	for _, statement := range statements {
		if _, err := session.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// awaitTrue polls a query for one truth value, and fails with otherwise while it is false.
func awaitTrue(ctx context.Context, session *sqlconn.Session, otherwise, query string, args ...any) error {
	return await(ctx, func(ctx context.Context) error {
		var holds bool
		err := session.Row(ctx, query, args...).Scan(&holds)
		if err == nil && !holds {
			err = errors.New(otherwise)
		}
		return err
	})
}
