package state

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// refresh brings the mirrors up to date with one snapshot of the database.
func (d *database) refresh(ctx context.Context) error {
	err := d.transact(ctx, d.survey)
	if err == nil {
		err = d.transact(ctx, d.read)
	}
	if err != nil {
		d.signature = ""
		for _, t := range d.tables {
			t.fresh = false
		}
	}
	return err
}

func (d *database) read(s *session) {
	written := d.drainLog(s)
	var counted, rows, bytes int
	for _, t := range d.tables {
		if !d.mirrored && t.Present && t.Stored { // counting first refuses a huge database at once
			s.each(fmt.Sprintf("SELECT count(*) FROM (SELECT 1 FROM %s LIMIT %d) t", t.Only+t.Quoted, mostRows+1), func(row []string) {
				counted += number(row[0])
				s.fail(d.fits(counted, 0))
			})
		}
	}
	for _, t := range d.tables {
		found := contents{}
		keep := func(row []string) {
			values := strings.Join(row[1:], separator)
			found[row[0]] = append(found[row[0]], values)
			rows++
			bytes += len(values)
			s.fail(d.fits(rows, bytes))
		}
		if t.fresh && t.Present {
			for keys := range slices.Chunk(slices.Compact(slices.Sorted(slices.Values(written[t.ID]))), batchSize) {
				found = contents{}
				s.each(t.query()+t.where(keys), keep)
				t.update(keys, found)
			}
			continue
		}
		if t.Present && t.Stored {
			s.each(t.query(), keep)
		}
		t.replace(found, !d.mirrored)
		t.fresh = d.tracked && t.Watchable && t.Present
	}
	d.mirrored = d.mirrored || s.err == nil
}

// drainLog returns the keys that were written in each table.
func (d *database) drainLog(s *session) map[string][]string {
	if !d.tracked {
		return nil
	}
	written, cascaded := map[string][]string{}, map[string]bool{}
	var cascade func(id string)
	cascade = func(id string) {
		if cascaded[id] {
			return
		}
		cascaded[id] = true
		for _, parent := range d.tables {
			for _, child := range d.tables {
				if parent.ID == id && slices.Contains(parent.Children, child.ID) {
					child.fresh = false
					cascade(child.ID)
				}
			}
		}
	}
	var ids []string
	for _, entry := range s.rows(d.dialect.log) {
		ids = append(ids, entry[0])
		written[entry[1]] = append(written[entry[1]], entry[2])
		if entry[3] == "1" {
			cascade(entry[1])
		}
	}
	for batch := range slices.Chunk(ids, batchSize) {
		s.exec(fmt.Sprintf(d.dialect.forget, strings.Join(batch, ",")))
	}
	return written
}

// savedRows has the drift of each table that there was.
type savedRows struct {
	*database
	drifts map[*table]contents
}

func (d *database) save(ctx context.Context) (snapshot, error) {
	err := d.refresh(ctx)
	saved := savedRows{d, map[*table]contents{}}
	for _, t := range d.tables {
		saved.drifts[t] = maps.Clone(t.drift)
	}
	return saved, err
}

func (v savedRows) changes(ctx context.Context) (all []Change, err error) {
	err = v.refresh(ctx)
	for _, t := range v.tables {
		all = append(all, t.changes(v.source, v.drifts[t])...)
	}
	return all, err
}

// restore tries again for a while, because a background job may write between the reading and the undoing.
func (v savedRows) restore(ctx context.Context) error {
	for start := time.Now(); ; time.Sleep(10 * time.Millisecond) {
		if err := v.refresh(ctx); err != nil {
			return err
		}
		var changed []*table
		for _, t := range v.tables {
			if t.changes(v.source, v.drifts[t]) == nil {
				continue
			}
			if !t.Present {
				return fmt.Errorf("the table %s was dropped or altered; give --before with a command that resets it", t.Name)
			}
			changed = append(changed, t)
		}
		err := v.undo(ctx, changed)
		if err == nil {
			return nil
		}
		if time.Since(start) >= patience {
			return fmt.Errorf("%w; if a session of the service stays in a transaction and keeps its locks, "+
				"end it with the request, or give --before", err)
		}
	}
}

func (v savedRows) undo(ctx context.Context, changed []*table) (err error) {
	var triggers []trigger
	err = v.transact(ctx, func(s *session) {
		for _, t := range changed {
			triggers = append(triggers, v.dialect.triggers(s, t)...)
		}
	})
	for _, trigger := range triggers {
		if err == nil {
			err = v.transact(ctx, func(s *session) { s.exec(trigger.Off...) })
		}
		if err == nil {
			defer func() {
				err = errors.Join(err, v.transact(context.WithoutCancel(ctx), func(s *session) { s.exec(trigger.On...) }))
			}()
		}
	}
	if err != nil {
		return err
	}
	return v.transact(ctx, func(s *session) {
		s.exec(v.dialect.unchecked)
		for _, t := range changed {
			t.undo(s, v.dialect.insert, v.drifts[t])
		}
	})
}
