package service

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/sys/hook"
	"github.com/lockbench/lockbench/internal/sys/usercommand"
	"github.com/lockbench/lockbench/strategies"
)

// setupWithin allows for a framework's migrations.
const setupWithin = 10 * time.Minute

// setUp runs --setup once. A trial that breaks a server gets a new and empty one, so it runs
// again if it names that server.
func (s *Shop) setUp(ctx context.Context, setting Setting, direct values) error {
	isNew := func(kind strategies.Server) bool { return s.setUpOn[kind] != setting.Servers[kind] }
	if s.Setup == nil || s.setUpOn != nil && !slices.ContainsFunc(named(s.Setup), isNew) {
		return nil
	}
	if setting.Progress != nil {
		setting.Progress("running --setup")
	}
	if _, err := hook.RunWithin(ctx, setupWithin, direct.fill(s.Setup), 0); err != nil {
		return fmt.Errorf("--setup: %s", s.private(usercommand.NewMask(nil, direct.addresses()...).Text(err.Error())))
	}
	s.setUpOn = map[strategies.Server]*servers.Service{}
	maps.Copy(s.setUpOn, setting.Servers)
	return nil
}
