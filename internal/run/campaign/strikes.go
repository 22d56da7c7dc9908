package campaign

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/lockbench/lockbench/internal/fault"
	"github.com/lockbench/lockbench/internal/run/coordinator"
	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/strategies"
)

// aim settles which kinds of strike can reach a cell. A random schedule does without
// those that cannot; any other is skipped, or refused where that is the user's doing.
func (c *cell) aim() error {
	asked := c.During
	random := asked.Random != nil
	c.during = asked
	c.during.Random = nil
	for _, kind := range asked.Kinds() {
		err := reaches(c.trial, kind)
		inapplicable := errors.As(err, new(fault.NotApplicable))
		switch {
		case err == nil && random:
			c.during.Random = append(c.during.Random, kind)
		case err == nil, random && (!asked.Named || inapplicable):
		case inapplicable && len(c.Strategies) > max(1, len(c.Shops)):
			c.skip(err)
			return nil
		default:
			return Refusal{fmt.Errorf("--during: %s cannot strike %s: %w", kind, c.Strategy, err)}
		}
	}
	for _, strike := range asked.Schedule {
		if err := checkLag(strike, c.trial.StruckBy(strike.Kind)); err != nil {
			return Refusal{fmt.Errorf("--during: %s cannot strike %s: %w", strike, c.Strategy, err)}
		}
	}
	if random && c.during.Random == nil {
		c.skip(fault.NotApplicable("none of these kinds has anything to strike in this strategy"))
	}
	c.trial = c.reseeded(c.trial, 0)
	return nil
}

func reaches(t coordinator.Trial, kind *fault.Kind) error {
	if err := kind.Check(t.Entry); err != nil {
		return err
	}
	server := t.ServerOf(kind)
	switch {
	case kind.Instance > 0 && (t.Shop == nil || kind.Instance > t.Shop.Copies):
		return fault.NotApplicable("lockbench starts no such instance of it")
	case kind.Aim == fault.AtHolder || kind.IsSurge():
	case server == nil && kind.Server != "":
		return fault.NotApplicable(fmt.Sprintf("it uses no %s", kind.Server))
	case t.Shop != nil && (!t.Shop.Reaches() || kind.NeedsLinks() && slices.Contains(t.Shop.Untapped(), server.Kind)):
		return fmt.Errorf("--service does not name the server, as in {%s}", cmp.Or(kind.Server, strategies.Redis))
	case kind.NeedsLinks() && t.Shop == nil && server != t.Lock:
		return fault.NotApplicable("only the way to the lock's server can be cut")
	case kind.NeedsLinks():
		_, err := server.Reroute(func(hostPort string) (string, error) { return hostPort, nil })
		return err
	case server.Info.Origin == results.OriginGuest:
		return fmt.Errorf(
			"lockbench never kills or restarts your server; leave out --%s to use a private one", server.Kind)
	case server.Info.Origin == results.OriginEmbedded:
		return servers.ErrEmbeddedUnbreakable
	}
	return nil
}

// checkLag refuses a failover's lag that the server's replication cannot have.
func checkLag(strike fault.Scheduled, server *servers.Service) error {
	switch {
	case !strike.Lags || strike.Length == 0 && !strike.NoLag, servers.IsSQL(server.Kind):
		return nil
	case server.Kind != strategies.Redis:
		return fmt.Errorf("%s has no replica that lags; leave out the +LAG", server.Kind)
	case strike.NoLag:
		return errors.New("a Redis primary never waits for its replica; " +
			"give a lag such as +200ms, or use --store mysql or --store postgres")
	}
	return nil
}

// reseeded moves a trial's seed on, and gives it its strikes, which are drawn from that seed if they are random.
func (c *cell) reseeded(t coordinator.Trial, by int) coordinator.Trial {
	t.Seed += int64(by)
	t.During = c.during.Schedule
	if c.during.Random != nil {
		t.During = fault.Draw(c.during.Random, t.Seed, t.Length(), cmp.Or(orZero(t.Lease), t.TTL))
	}
	return t
}

// giveBreakableServers puts servers of the trial's own in the place of those that it
// breaks. A lock and a store that shared a server then have one each.
func (c *Campaign) giveBreakableServers(ctx context.Context, t *coordinator.Trial) (own []*servers.Service, err error) {
	type role struct {
		server *servers.Service
		store  bool
	}
	breakages := map[role][]servers.Breakage{}
	if t.Fault != nil && t.Fault.Reach == fault.Server {
		breakages[role{server: t.Lock}] = []servers.Breakage{t.Fault.Breakage}
	}
	for _, strike := range t.During {
		if server := t.StruckBy(strike.Kind); server != nil {
			r := role{server, server == t.Store && (strike.Aim == fault.AtStore || server != t.Lock)}
			breakages[r] = append(breakages[r], strike.Breakage)
		}
	}
	t.Named = maps.Clone(t.Named)
	for r, all := range breakages {
		breakable, err := c.fleets[t.Shop].Breakable(ctx, r.server.Kind, all...)
		if err != nil {
			return own, err
		}
		own = append(own, breakable)
		if r.store {
			t.Store = breakable
		} else if r.server == t.Lock {
			t.Lock = breakable
		}
		if t.Shop != nil {
			t.Named[r.server.Kind] = breakable
		}
	}
	return own, nil
}

const (
	// triesOfCandidate is how often a shorter schedule is tried before it is ruled out.
	triesOfCandidate = 2
	rerunsOfShrunk   = 5
)

// shrinkAll finds, for each result that a random schedule broke, the fewest strikes that do.
func (c *Campaign) shrinkAll(ctx context.Context) error {
	for _, cell := range c.cells {
		round := cell.first(results.Unsafe)
		if round < 0 {
			round = cell.first(results.Stuck)
		}
		if cell.during.Random != nil && round >= 0 {
			if err := cell.shrink(ctx, round); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *cell) shrink(ctx context.Context, round int) error {
	t := c.reseeded(c.trial, round)
	verdict := c.Trials[round].Verdict
	shows := func(schedule fault.Schedule) (bool, error) {
		c.note(fmt.Sprintf("%s: shrinking, with %s", c.title(), schedule))
		t.During = schedule
		report, err := c.try(ctx, t)
		return report.Verdict == verdict, err
	}
	shortest, err := t.During.Shrink(func(candidate fault.Schedule) (shown bool, err error) {
		for try := 0; try < triesOfCandidate && !shown && err == nil; try++ {
			shown, err = shows(candidate)
		}
		return shown, err
	})
	if err != nil {
		return err
	}
	shrunk := &results.Shrunk{During: shortest.String(), Verdict: verdict, Reruns: rerunsOfShrunk}
	for range rerunsOfShrunk {
		shown, err := shows(shortest)
		if err != nil {
			return err
		}
		if shown {
			shrunk.Showed++
		}
	}
	c.Shrunk = shrunk
	return nil
}
