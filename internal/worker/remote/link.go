// Package remote runs a trial's workers on other hosts.
//
// A host joins once, over TLS, and keeps its link for the whole run. For each
// trial it starts a fresh local worker and relays that worker's orders and
// reports, so a trial inherits nothing from the last, not even from a stuck one.
// Beside them the link carries clock probes, which are also its signs of life.
package remote

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"time"

	"github.com/lockbench/lockbench/internal/worker/wire"
)

// silence is how long the other end may say nothing. Only tests change it.
var silence = 10 * time.Second

// Options are what both ends need.
type Options struct {
	// Address is the coordinator's, as host:port.
	Address     string
	Credentials Credentials
	// Version must be the same at both ends.
	Version string
	// JoinTimeout is how long either end waits for the other to turn up.
	JoinTimeout time.Duration
	// Log tells the user who comes and goes.
	Log func(line string)
}

func (o Options) logf(format string, args ...any) { o.Log(fmt.Sprintf(format, args...)) }

// A greeting is the first message each way. Every version must be able to read
// it, so its fields never change.
type greeting struct {
	Version string
	Host    string
	// Refusal is the coordinator's reason for turning a worker away.
	Refusal string
}

type frameKind int

const (
	// Either way.
	data frameKind = iota + 1 // Data is part of the trial's orders or reports

	// From the coordinator.
	beat     // nothing
	pong     // the probe that was Sent has Arrived
	begin    // start a worker
	end      // kill it
	farewell // the run is over; Text says why, if it could not finish

	// From a host.
	ping  // a probe, Sent by its clock
	begun // its clock is Offset ahead, to within ClockError
	died  // the worker is gone, and Text is its last words
	ended // the worker has been killed
)

// A frame is any message after the greetings.
type frame struct {
	Kind          frameKind
	Data          []byte
	Sent, Arrived int64
	Offset        int64
	ClockError    time.Duration
	Text          string
}

// A link is one host's connection. Its first error ends it.
type link struct {
	socket net.Conn
	secure *tls.Conn
	conn   *wire.Conn

	// life ends with the link, and has the cause.
	life context.Context
	fail context.CancelCauseFunc
}

func newLink(ctx context.Context, socket net.Conn, secure *tls.Conn) *link {
	l := &link{socket: socket, secure: secure, conn: wire.NewConn(secure, secure)}
	l.life, l.fail = context.WithCancelCause(ctx)
	context.AfterFunc(l.life, func() { _ = socket.Close() }) // not the TLS one, whose goodbye may block
	return l
}

// handshake has one deadline in all, so that a trickle of bytes gains no time.
func (l *link) handshake() error {
	return l.timed(l.socket.SetDeadline, l.secure.Handshake)
}

func (l *link) send(message any) error {
	return l.timed(l.socket.SetWriteDeadline, func() error { return l.conn.Send(message) })
}

func (l *link) receive(message any) error {
	return l.timed(l.socket.SetReadDeadline, func() error { return l.conn.Receive(message) })
}

// post is send for those who learn of a failure from the link's life.
func (l *link) post(f frame) { _ = l.send(f) }

var errHungUp = errors.New("it closed the connection")

func (l *link) timed(setDeadline func(time.Time) error, do func() error) error {
	_ = setDeadline(time.Now().Add(silence)) // fails only once closed, and then so does the rest
	err := do()
	switch {
	case err == nil:
		return nil
	case errors.Is(err, os.ErrDeadlineExceeded):
		l.fail(fmt.Errorf("it was silent for %s", silence))
	case errors.Is(err, io.EOF):
		l.fail(errHungUp)
	default:
		l.fail(err)
	}
	return context.Cause(l.life)
}

// A tunnel is one trial's conversation inside a link.
type tunnel struct {
	*wire.Conn
	link     *link
	incoming *io.PipeWriter
	life     context.Context
	// close ends it, and any Receive under way, with io.EOF.
	close context.CancelFunc
}

func (l *link) newTunnel() *tunnel {
	reader, writer := io.Pipe()
	t := &tunnel{link: l, incoming: writer}
	t.Conn = wire.NewConn(reader, t)
	t.life, t.close = context.WithCancel(l.life)
	context.AfterFunc(t.life, func() { _ = writer.Close() })
	return t
}

// deliver waits for the reader, which slows a sender that is too fast for it.
// What comes after the tunnel's end is dropped.
func (t *tunnel) deliver(chunk []byte) { _, _ = t.incoming.Write(chunk) }

// chunkSize lets probes pass between the parts of a large batch.
const chunkSize = 64 << 10

func (t *tunnel) Write(message []byte) (int, error) {
	for chunk := range slices.Chunk(message, chunkSize) {
		if err := t.life.Err(); err != nil {
			return 0, err
		}
		if err := t.link.send(frame{Kind: data, Data: chunk}); err != nil {
			return 0, err
		}
	}
	return len(message), nil
}
