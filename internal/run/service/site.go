package service

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockbench/lockbench/internal/audit"
	"github.com/lockbench/lockbench/internal/fault"
	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/internal/sys/placeholder"
	"github.com/lockbench/lockbench/internal/sys/texts"
	"github.com/lockbench/lockbench/internal/worker/board"
	"github.com/lockbench/lockbench/internal/worker/wire"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/workload/httpshop"
)

// A Setting is what a trial gives the service.
type Setting struct {
	// Servers has one for each of [Shop.Servers].
	Servers map[strategies.Server]*servers.Service
	// AddRTT may be nil.
	AddRTT  func(strategies.Server) time.Duration
	Strikes fault.Schedule
	// Tapped puts a proxy that follows the protocol before every server that --service names.
	// An instance may then exit by itself, and [Site.Revive] starts it again.
	Tapped bool
	// Progress, if set, is told what a long wait for the counts is waiting for.
	Progress func(text string)
}

func (s Setting) struck() bool { return s.Strikes.Has((*fault.Kind).Breaks) }

func (s Setting) tell(text string) {
	if s.Progress != nil {
		s.Progress(text)
	}
}

func (s Setting) distance(kind strategies.Server) time.Duration {
	if s.AddRTT == nil {
		return 0
	}
	return s.AddRTT(kind)
}

// A Site is the service as it stands for one trial.
type Site struct {
	*Shop
	setting Setting
	// direct has the servers' addresses, with no proxy between.
	direct values
	*cluster
	// board is nil with remote workers.
	board *board.Board
	// ampleStock is the {stock} of a sale that must not run out.
	ampleStock int64

	// struck has the instances that a strike has claimed.
	struck sync.Map
	// begun and ended count the strikes.
	begun, ended atomic.Int64

	mu        sync.Mutex
	stoppages []audit.Stoppage
	// stood is how long they have held up all sales.
	stood time.Duration
}

// Open readies the service for a trial. Instances stay from one trial to the next,
// so that a JVM is not measured cold each time, unless they are struck.
func (s *Shop) Open(ctx context.Context, setting Setting) (_ *Site, err error) {
	site := &Site{Shop: s, setting: setting, direct: values{}}
	for kind, server := range setting.Servers {
		site.direct.add(kind, server.Addresses)
	}
	if s.stubs == nil {
		s.stubs, err = startStubs(s.Description().Stubs, setting.Tapped)
		if err != nil {
			return nil, err
		}
	}
	for name, listener := range s.stubs.listeners {
		site.direct[name] = "http://" + listener.Addr().String()
	}
	if s.kept != nil && (!s.kept.suits(setting) || len(s.kept.instances) != s.Copies) {
		s.stopInstances()
	}
	if err := site.setUp(ctx); err != nil {
		return nil, err
	}
	if s.Starts() && s.kept == nil {
		s.kept, err = site.startCluster(ctx)
		if err != nil {
			return nil, err
		}
	}
	site.cluster = cmp.Or(s.kept, &cluster{})
	if !s.Remote {
		path, err := s.file(boardFile)
		if err == nil {
			site.board, err = board.Create(path)
		}
		if err != nil {
			return nil, err
		}
		site.board.Watched.Store(setting.struck())
	}
	return site, nil
}

func (c *cluster) suits(next Setting) bool {
	for kind := range next.Servers {
		if c.setting.distance(kind) != next.distance(kind) {
			return false
		}
	}
	return !next.struck() && maps.Equal(c.setting.Servers, next.Servers)
}

// config has a URL for each instance.
func (s *Site) config() httpshop.Config {
	config := s.Config
	config.URLs = nil
	for _, raw := range s.URLs {
		if !s.Starts() {
			config.URLs = append(config.URLs, placeholder.Replace(raw, s.direct.get))
		}
		for _, in := range s.instances {
			config.URLs = append(config.URLs, placeholder.Replace(raw, in.direct.get))
		}
	}
	return config
}

// Equip points a worker's plan at the service.
func (s *Site) Equip(plan *wire.Plan) {
	own := s.direct
	if s.Starts() {
		own = s.instances[0].direct
	}
	plan.Shop = texts.Rewrite(new(s.config()), func(field, text string) string {
		if field == "Run" {
			return own.fill([]string{text})[0]
		}
		return text
	})
	if s.board != nil {
		plan.Board = filepath.Join(s.folder, boardFile)
	}
	if s.buyers != nil {
		plan.BuyersTable = filepath.Join(s.folder, tableFile)
	}
}

// Forget clears what the workers of a warm-up have posted.
func (s *Site) Forget() {
	if s.board != nil {
		s.board.Numbered.Store(0)
		clear(s.board.Draws[:])
		s.board.FirstAnswer.Store(0)
	}
}

// Lost tells of an instance that exited unasked, with its last lines.
func (s *Site) Lost() <-chan error { return s.lost }

func (s *Site) health() error {
	if s.setting.Tapped || s.exit.Load() == nil {
		return nil
	}
	return *s.exit.Load()
}

// Close ends the trial. No Strike or End may be under way.
func (s *Site) Close() {
	if s.setting.struck() || s.health() != nil {
		s.stopInstances()
	}
	if s.board != nil {
		_ = s.board.Close()
	}
}
