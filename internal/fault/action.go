package fault

import (
	"context"
	"errors"
	"fmt"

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
	Process Process
	// Replace, if set, starts another in the place of a killed process.
	Replace func() error
	// Links are proxies before a server: one process's, or everyone's.
	Links []*proxy.Proxy
	// Break breaks a server, and returns once there is service again. It says what it did.
	Break func(context.Context, servers.Breakage) (string, error)
}

// An Action is something that can be done to a target. The scripts, --during and
// check all strike through these.
type Action struct {
	// Begin strikes, or says why the blow did not land. Its story may be empty.
	Begin func(context.Context, Target) (story string, err error)
	// End is nil for an action that is over once Begin has returned.
	End func(Target) error
	// Effects tell the audit what is not the lock's doing.
	Effects audit.Effects
}

// The actions.
var (
	Pause = Action{
		Effects: audit.StopsWorker,
		Begin:   func(_ context.Context, t Target) (string, error) { return "", t.Process.Pause() },
		End:     func(t Target) error { return t.Process.Resume() },
	}
	Kill = Action{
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
	Reset = Action{Begin: func(_ context.Context, t Target) (string, error) {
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
	return Action{Effects: audit.LosesLocks, Begin: func(ctx context.Context, t Target) (string, error) {
		story, err := t.Break(ctx, breakage)
		if err != nil {
			return "", fmt.Errorf("the server did not come back as planned: %w", err)
		}
		return story, nil
	}}
}
