package fault

import (
	"context"

	"github.com/lockbench/lockbench/internal/audit"
	"github.com/lockbench/lockbench/internal/conn/proxy"
)

// AtRequest is the trigger of a request, or its reply, which stays held until an action
// or the caller decides what becomes of it. The caller arms the catch before the request
// can be sent, and disarms it.
func AtRequest(catch *proxy.Catch) Trigger {
	return func(ctx context.Context, target *Target) error {
		select {
		case <-catch.Caught():
			target.Catch = catch
			target.HeldSince = catch.CaughtAt()
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// The actions on a caught request or reply.
var (
	// Delay holds it until the fault ends.
	Delay = Action{Effect: audit.Withheld, End: func(t Target) error {
		t.Catch.Pass()
		return nil
	}}
	// Drop loses it, and breaks its connection.
	Drop = Action{Effect: audit.Refused, Begin: func(_ context.Context, t Target) (string, error) {
		t.Catch.Drop()
		return "", nil
	}}
	// DelayThenDrop does that when the fault ends.
	DelayThenDrop = Action{Effect: audit.Refused, End: func(t Target) error {
		t.Catch.Drop()
		return nil
	}}
)

// Refuse answers a Redis command with an error. Aim it at those that are Refusable.
func Refuse(message string) Action {
	return Action{Effect: audit.Refused, Begin: func(_ context.Context, t Target) (string, error) {
		t.Catch.Refuse(message)
		return "", nil
	}}
}

// Throughout makes Drop or Refuse last, for a target whose Catch takes every request.
func Throughout(action Action) Action {
	action.Effect = audit.Disconnected
	action.End = func(t Target) error {
		t.Catch.Disarm()
		return nil
	}
	return action
}
