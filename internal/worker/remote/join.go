package remote

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/lockbench/lockbench/internal/conn"
	"github.com/lockbench/lockbench/internal/sys/clock"
	"github.com/lockbench/lockbench/internal/worker/launch"
	"github.com/lockbench/lockbench/internal/worker/wire"
)

const (
	retryEvery = 250 * time.Millisecond
	probeEvery = 100 * time.Millisecond
	// probesAtStart are sent one after another before each trial.
	probesAtStart = 16
)

// A Host lends its processors to a coordinator.
type Host struct {
	Options
	// Workers starts each trial's process.
	Workers launch.Launcher
	// Allow can refuse a plan before any process sees it.
	Allow func(wire.Plan) error
}

// A refusal is a failure to join that trying again would not mend.
type refusal string

func (r refusal) Error() string { return string(r) }

// Join serves the coordinator until its run is over. It returns nil only if the
// run finished, and leaves no process behind.
func (h Host) Join(ctx context.Context) error {
	l, err := h.reach(ctx)
	if err == nil {
		defer l.fail(nil)
		h.logf("joined the coordinator at %s", h.Address)
		err = h.serve(l)
	}
	if err != nil && ctx.Err() != nil {
		return errors.New("interrupted")
	}
	return err
}

func (h Host) reach(ctx context.Context) (*link, error) {
	deadline := time.Now().Add(h.JoinTimeout)
	for first := true; ; first = false {
		l, err := h.knock(ctx)
		if err == nil || conn.Is[refusal](err) {
			return l, err
		}
		if time.Now().After(deadline) {
			return nil, fmt.Errorf(
				"no coordinator answered at %s within %s (%w): check its --listen, or raise --join-timeout",
				h.Address, h.JoinTimeout, err)
		}
		if err := clock.Sleep(ctx, retryEvery); err != nil {
			return nil, err
		}
		if first {
			h.logf("waiting up to %s for the coordinator at %s (%v)", h.JoinTimeout, h.Address, err)
		}
	}
}

func (h Host) knock(ctx context.Context) (*link, error) {
	socket, err := (&net.Dialer{Timeout: silence}).DialContext(ctx, "tcp", h.Address)
	if err != nil {
		return nil, err
	}
	l := newLink(ctx, socket, tls.Client(socket, h.Credentials.config))
	name, _ := os.Hostname()
	var answer greeting
	// The link's first error ends it, and so the steps after that one fail at once.
	err = cmp.Or(l.handshake(), l.send(greeting{Version: h.Version, Host: name}), l.receive(&answer))
	switch {
	case conn.Is[*tls.CertificateVerificationError](err):
		err = refusal("the server at " + h.Address + " does not know this " + TokenVariable +
			": give both ends the same one, and check the address")
	case conn.Is[tls.RecordHeaderError](err):
		err = refusal(
			"the server at " + h.Address + " is no lockbench coordinator: give --join the address of its --listen",
		)
	case answer.Refusal != "":
		err = refusal("the coordinator refused this worker: " + answer.Refusal)
		l.fail(err)
	}
	return l, err
}

func (h Host) serve(l *link) error {
	var offsets gauge
	probe := func() { l.post(frame{Kind: ping, Sent: clock.Now()}) }
	stopProbing := clock.Every(probeEvery, probe)
	defer stopProbing()

	var current *relay
	defer func() { current.stop() }()
	for probesLeft := 0; ; {
		var f frame
		if err := l.receive(&f); err != nil {
			return fmt.Errorf("the coordinator at %s is gone: %w", h.Address, err)
		}
		switch f.Kind {
		case begin:
			probesLeft = probesAtStart
			probe()
		case pong:
			offsets.observe(f.Sent, f.Arrived, clock.Now())
			probesLeft--
			if probesLeft > 0 {
				probe()
			} else if probesLeft == 0 {
				current = h.startRelay(l, newSteadyClock(&offsets, clock.Now()))
			}
		case data:
			if current != nil {
				current.deliver(f.Data)
			}
		case end:
			current.stop()
			current = nil
			probesLeft = 0
			l.post(frame{Kind: ended})
		case farewell:
			if f.Text != "" {
				return errors.New("the run did not finish: " + f.Text)
			}
			return nil
		}
	}
}
