package state

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lockbench/lockbench/internal/conn/sqlconn"
)

// A dialect is the SQL that differs between servers. In a template, a {name} is filled from a table's Parts.
type dialect struct {
	sqlconn.Dialect
	// others gives the path in the address of each further database that needs a connection of its own.
	others string
	// settings take the seconds to wait for a lock, and querySettings a time limit in milliseconds.
	settings, querySettings string
	// signature changes whenever a table is made, altered, emptied or dropped.
	signature string
	// catalog gives each table's shape as JSON, and waiting the sessions that wait for a lock. Both take whether the
	// server is private.
	catalog, waiting string
	// install makes the log, and watch has the templates that make a table write to it.
	install, watch []string
	// log gives a SELECT of each entry's id, the table's ID, the row's key and its reach. forget takes their union.
	log, forget string
	// unchecked turns foreign keys off for a restore. The templates keep writers out, and are an INSERT up to its rows.
	unchecked, lock, insert string
	// triggers returns the user's triggers that a restore of the table would still fire.
	triggers func(s *session, t *table) []trigger
}

// A trigger has the statements that turn it off, and on again.
type trigger struct{ Off, On []string }

// A database is one of PostgreSQL's, or all that a MySQL server has.
type database struct {
	source
	*sql.DB
	*dialect
	surveyed string
	// outrun means that the last undo failed, so the next one keeps writers out while it reads.
	outrun bool
	// tables has each that was ever seen, and present those that are there now, by ID. A table whose columns change
	// counts as a new one.
	tables  map[string]*table
	present map[string]*table
}

func (dialect *dialect) open(ctx context.Context, server source) error {
	main, err := dialect.connect(ctx, server, server.Addresses[0])
	if err != nil {
		return err
	}
	server.state.databases = append(server.state.databases, main)
	if !server.private {
		return nil
	}
	return main.transact(ctx, true, func(s *session) {
		for path := range s.rows(dialect.others) {
			_, s.err = dialect.connect(ctx, server, strings.Replace(server.Addresses[0], "/postgres?", path[0], 1))
		}
	})
}

func (dialect *dialect) connect(ctx context.Context, server source, address string) (*database, error) {
	pool, err := dialect.DB(sqlconn.Config{Address: address, TLSCA: server.TLSCA})
	if err != nil {
		return nil, err
	}
	d := &database{source: server, DB: pool, dialect: dialect, tables: map[string]*table{}}
	d.state.stores = append(d.state.stores, d)
	return d, d.transact(ctx, false, func(s *session) {
		if d.tracked {
			s.exec(d.install...)
		}
		d.survey(s)
	})
}

// survey brings the tables up to date, and watches the new ones if the database is tracked.
func (d *database) survey(s *session) {
	signature := fmt.Sprint(slices.Collect(s.rows(d.signature)))
	if signature == d.surveyed {
		return
	}
	d.present = map[string]*table{}
	for _, row := range slices.Collect(s.rows(fmt.Sprintf(d.catalog, d.private))) {
		var found shape
		s.fail(json.Unmarshal([]byte(row[0]), &found))
		identity := fmt.Sprint(found.Name, found.Values)
		t := d.tables[identity]
		if t == nil {
			t = &table{database: d, indexes: map[string]contents{}}
			t.describe = t.changes
			d.tables[identity] = t
			d.state.mirrors = append(d.state.mirrors, &t.mirror)
			d.state.tables = append(d.state.tables, t)
		}
		// MySQL cannot tell which table it was that changed, and so gives no version.
		t.fresh = t.fresh && found.Version != "" && found.Version == t.Version
		rewatch := !found.Watched || !slices.Equal(found.Parts, t.Parts)
		t.shape = found
		t.Server = d.Kind
		d.present[t.ID] = t
		if d.tracked && t.Watchable && rewatch && s.err == nil {
			for _, template := range d.watch {
				s.exec(t.fill(template))
			}
			// In MySQL any open transaction that has read the table keeps triggers out. It is then read whole.
			if sqlconn.MySQLCode(s.err) != 0 {
				t.Watchable = false
				s.err = nil
			}
		}
	}
	if s.err == nil {
		d.surveyed = signature
	}
}

func (d *database) refresh(ctx context.Context) error {
	if err := d.transact(ctx, false, d.survey); err != nil {
		return err
	}
	return d.transact(ctx, false, func(s *session) {
		var counted, rows, bytes int
		for _, t := range d.present {
			if t.Stored && !d.state.mirrored { // counting first refuses a huge database at once
				query := fmt.Sprintf("SELECT count(*) FROM (SELECT 1 FROM {own} LIMIT %d) t", mostRows+1)
				for row := range s.rows(t.fill(query)) {
					count, _ := strconv.Atoi(row[0])
					counted += count
					s.fail(d.fits(counted, 0))
				}
			}
		}
		written := d.drainLog(s)
		for _, t := range d.tables {
			found := contents{}
			readable := t.isPresent() && t.Stored
			t.fresh = t.fresh && readable
			var conditions []string
			if t.fresh {
				conditions = t.conditions(written[t])
			} else if readable {
				conditions = []string{""}
			}
			for _, where := range conditions {
				for row := range s.rows(t.fill("SELECT {key}, {row} FROM {own}") + where) {
					found[row[0]] = append(found[row[0]], row[1])
					rows++
					bytes += len(row[1])
					s.fail(d.fits(rows, bytes))
				}
			}
			t.touched = t.touched || written[t] != nil || d.state.mirrored && !t.fresh
			d.state.update(&t.mirror, written[t], found)
			t.fresh = d.tracked && t.Watchable && readable && s.err == nil
		}
	})
}

// The reach of a log entry says where MySQL's foreign keys may have taken the write, which fires no triggers.
const (
	reachChildren = "1" // a row was deleted
	reachAnywhere = "2" // a key that others refer to was changed
)

// drainLog returns the keys that may have been written in each table.
func (d *database) drainLog(s *session) map[*table][]string {
	if !d.tracked {
		return nil
	}
	written, deleted := map[*table][]string{}, map[*table][]string{}
	var ids []string
	for entry := range s.rows(d.log) {
		t := d.present[entry[1]]
		ids = append(ids, entry[0])
		written[t] = append(written[t], entry[2])
		switch entry[3] {
		case reachChildren:
			deleted[t] = append(deleted[t], entry[2])
		case reachAnywhere:
			for _, t := range d.present {
				t.fresh = false
			}
		}
	}
	for batch := range slices.Chunk(ids, batchSize) {
		s.exec(fmt.Sprintf(d.forget, strings.Join(batch, " UNION ALL ")))
	}
	for _, t := range d.present {
		t.cascade(deleted[t], written, map[string]bool{})
	}
	return written
}

func (d *database) undo(ctx context.Context, saved *Saved) (err error) {
	var changed []*table
	var triggers []trigger
	err = d.transact(ctx, true, func(s *session) {
		for _, t := range d.tables {
			if len(net(saved.differences(&t.mirror))) > 0 {
				changed = append(changed, t)
				triggers = append(triggers, d.triggers(s, t)...)
			}
		}
	})
	run := func(ctx context.Context, statements []string) error {
		return d.transact(ctx, false, func(s *session) { s.exec(statements...) })
	}
	for _, trigger := range triggers {
		if err := run(ctx, trigger.Off); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, run(context.WithoutCancel(ctx), trigger.On)) }()
	}
	err = d.transact(ctx, false, func(s *session) {
		s.fail(err)
		s.exec(d.unchecked)
		if d.outrun {
			for _, t := range changed {
				s.exec(t.fill(d.lock))
			}
			s.fail(d.refresh(ctx))
		}
		for _, t := range changed {
			t.undo(s, saved.differences(&t.mirror))
		}
	})
	d.outrun = err != nil
	return err
}
