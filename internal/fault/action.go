package fault

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/lockbench/lockbench/internal/audit"
	"github.com/lockbench/lockbench/internal/conn/proxy"
	"github.com/lockbench/lockbench/internal/servers"
)

// A Process is a worker or an owner, with all that it started.
type Process interface {
	Pause() error
	Resume() error
	Kill()
}

// A Target is what an action strikes. Each action needs one of its parts.
type Target struct {
	// Process is a worker, an adapter or an instance. Its Number counts from 1, and is
	// 0 when the target is a server. Name is for the story.
	Process Process
	Number  int
	Name    string
	// Replace, if set, starts another in the place of a killed process.
	Replace func() error
	// Links are proxies before a server: one process's, or everyone's.
	Links []*proxy.Proxy
	// Catch has a request or a reply in hand.
	Catch *proxy.Catch
	// Break breaks a server, and returns once there is service again. It says what it did.
	Break func(context.Context, servers.Breakage) (string, error)
	// Server is the product's name. KeepsStock means that stock can be lost with it.
	Server     string
	KeepsStock bool

	// HeldSince is set by a trigger that already holds the target still. It is a
	// reading of the clock, and the strike counts from it.
	HeldSince int64
	holds     []func() error
}

// Defer lets a trigger undo what it did, once the strike is over or has failed.
func (t *Target) Defer(undo func() error) { t.holds = append(t.holds, undo) }

func (t *Target) letGo() (err error) {
	for _, undo := range slices.Backward(t.holds) {
		err = errors.Join(err, undo())
	}
	return err
}

// An Action is something that can be done to a target.
type Action struct {
	// Begin strikes, or says why it could not. Its story may be empty.
	Begin func(context.Context, Target) (story string, err error)
	// End is nil for an action that is over once Begin has returned.
	End func(Target) error
	// Effect tells the audit what is not the lock's doing.
	Effect audit.Effect
}

// The actions.
var (
	// Mark only records a time in which the buyers behave differently.
	Mark  = Action{End: func(Target) error { return nil }}
	Pause = Action{
		Effect: audit.Paused,
		Begin:  func(_ context.Context, t Target) (string, error) { return "", t.Process.Pause() },
		End:    func(t Target) error { return t.Process.Resume() },
	}
	Kill = Action{
		Effect: audit.Killed,
		Begin: func(_ context.Context, t Target) (string, error) {
			t.Process.Kill()
			return "", nil
		},
		End: func(t Target) error {
			if t.Replace == nil {
				return nil
			}
			return t.Replace()
		},
	}
	// Cut holds all traffic back: nothing is lost, and nobody is told.
	Cut = Action{
		Effect: audit.CutOff,
		Begin: func(_ context.Context, t Target) (string, error) {
			for _, link := range t.Links {
				link.Cut()
			}
			return "", nil
		},
		End: func(t Target) error {
			for _, link := range t.Links {
				link.Heal()
			}
			return nil
		},
	}
	// Reset breaks every connection.
	Reset = Action{Effect: audit.Disconnected, Begin: func(_ context.Context, t Target) (string, error) {
		broken := 0
		for _, link := range t.Links {
			broken += link.Reset()
		}
		if broken == 0 {
			return "", errors.New("there was no connection to break")
		}
		return "", nil
	}}
	Failover = breaking(servers.Failover)
	Restart  = breaking(servers.Restart)
)

func breaking(breakage servers.Breakage) Action {
	return Action{Effect: audit.Forgotten, Begin: func(ctx context.Context, t Target) (string, error) {
		name := cmp.Or(t.Server, "the lock's server")
		story, err := t.Break(ctx, breakage)
		if err != nil {
			return "", fmt.Errorf("%s did not come back as planned: %w", name, err)
		}
		return "on " + name + ", " + story, nil
	}}
}
