package remote

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/lockbench/lockbench/internal/sys/clock"
	"github.com/lockbench/lockbench/internal/worker/launch"
)

// A joinedHost is the coordinator's end of one host's link.
type joinedHost struct {
	*link
	name    string
	current atomic.Pointer[engagement]
}

// An engagement is a host's part in one trial. Its channels take one frame each.
type engagement struct {
	*tunnel
	begun, died, ended chan frame
}

// listen handles the host's frames until the link ends.
func (s *joinedHost) listen() {
	// A pong may wait behind reports that the audit has not reached; a beat does not.
	stopBeating := clock.Every(silence/10, func() { s.post(frame{Kind: beat}) })
	defer stopBeating()
	for {
		var f frame
		if s.receive(&f) != nil {
			return
		}
		e := s.current.Load()
		switch {
		case f.Kind == ping:
			s.post(frame{Kind: pong, Sent: f.Sent, Arrived: clock.Now()})
		case e == nil || !e.hear(f):
			s.fail(errors.New("it spoke out of turn"))
		}
	}
}

func (e *engagement) hear(f frame) (expected bool) {
	var news chan frame
	switch f.Kind {
	case data:
		e.deliver(f.Data)
		return true
	case begun:
		news = e.begun
	case died:
		news = e.died
		defer e.close()
	case ended:
		news = e.ended
	}
	select {
	case news <- f:
		return true
	default:
		return false
	}
}

// startWorker has the host measure its clock and start a worker.
func (s *joinedHost) startWorker() (*launch.Worker, error) {
	e := &engagement{
		tunnel: s.newTunnel(),
		begun:  make(chan frame, 1),
		died:   make(chan frame, 1),
		ended:  make(chan frame, 1),
	}
	s.current.Store(e)
	measured, err := s.ask(begin, e.begun)
	if err != nil {
		return nil, err
	}
	return &launch.Worker{
		Conn: e.Conn, Offset: measured.Offset, ClockError: measured.ClockError,
		ExitReason: func() string {
			select {
			case last := <-e.died:
				return last.Text
			default:
				return fmt.Sprintf("%s: %v", s.name, context.Cause(s.life))
			}
		},
		Dismiss: func() {
			e.close()
			// The books are read next, so its buyers must have stopped. If the link
			// fails here, the next Launch says so.
			_, _ = s.ask(end, e.ended)
		},
	}, nil
}

func (s *joinedHost) ask(question frameKind, answer <-chan frame) (frame, error) {
	s.post(frame{Kind: question})
	select {
	case f := <-answer:
		return f, nil
	case <-time.After(2 * silence):
		s.fail(fmt.Errorf("it did not answer within %s", 2*silence))
	case <-s.life.Done():
	}
	return frame{}, s.lost()
}

// lost is nil while the link lives.
func (s *joinedHost) lost() error {
	if cause := context.Cause(s.life); cause != nil {
		return fmt.Errorf("%s was lost: %w", s.name, cause)
	}
	return nil
}
