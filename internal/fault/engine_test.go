package fault

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/lockbench/lockbench/internal/audit"
	"github.com/lockbench/lockbench/internal/servers"
)

// A diary is a process that writes down what is done to it.
type diary []string

func (d *diary) write(what string) error {
	*d = append(*d, what)
	return nil
}

func (d *diary) Pause() error  { return d.write("paused") }
func (d *diary) Resume() error { return d.write("resumed") }
func (d *diary) Kill()         { _ = d.write("killed") }

func TestAFaultStrikesWhatItsTriggerFindsAndIsUndoneOnce(t *testing.T) {
	var holder diary
	e := NewEngine()
	var stamped []string
	e.Stamp = func(event audit.Event) { stamped = append(stamped, event.StepName()) }
	atHolder := func(_ context.Context, target *Target) error {
		target.Process, target.Number, target.Name = &holder, 2, "instance 2"
		target.Defer(func() error { return holder.write("let go") })
		return nil
	}
	active, err := e.Inject(t.Context(),
		Injection{Action: Pause, Trigger: InTurn(At(0), atHolder), Story: "{process} was paused"})
	s := e.Strikes()[0]
	if err != nil || s.Effect != audit.Paused || s.Process != 2 || s.End != audit.Never ||
		s.Story != "instance 2 was paused" {
		t.Fatalf("recorded %+v, %v", s, err)
	}
	if err := errors.Join(e.Heal(), active.End()); err != nil || e.Strikes()[0].End == audit.Never {
		t.Errorf("ended as %+v, %v", e.Strikes(), err)
	}
	if !slices.Equal(holder, diary{"paused", "resumed", "let go"}) ||
		!slices.Equal(stamped, []string{"struck", "strike_over"}) {
		t.Errorf("the holder was %q, and the history has %q", holder, stamped)
	}

	holder = nil
	missed := func(context.Context, *Target) error { return errTooSlow }
	_, err = e.Inject(t.Context(), Injection{Action: Kill, Trigger: InTurn(atHolder, missed)})
	if err == nil || len(e.Strikes()) != 1 || !slices.Equal(holder, diary{"let go"}) {
		t.Errorf("after a trigger that failed, the holder was %q: %v", holder, err)
	}
}

func TestTheRecordNamesTheServerThatWasStruck(t *testing.T) {
	e := NewEngine()
	kill := func(context.Context, servers.Breakage) (string, error) { return "the primary was killed", nil }
	_, err := e.Inject(t.Context(),
		Injection{Action: Failover, Target: Target{Break: kill, Server: "Valkey", KeepsStock: true}})
	s := e.Strikes()[0]
	if err != nil || s.Server != "Valkey" || !s.KeepsStock || s.Story != "on Valkey, the primary was killed" ||
		s.End == audit.Never {
		t.Errorf("recorded %+v, %v", s, err)
	}
}
