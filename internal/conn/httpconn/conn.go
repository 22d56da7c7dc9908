// Package httpconn exchanges prebuilt HTTP/1.1 requests for replies, over kept
// connections. Unlike the usual clients it never sends a request again when a
// kept connection fails: here that would be a second purchase.
package httpconn

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"time"

	"github.com/valyala/fasthttp"
)

// LongestReply limits a reply's head, and its body before and after decompression.
const LongestReply = 1 << 20

// A Conn carries one request at a time.
type Conn struct {
	socket *socket
	// stream is the socket, or TLS over it.
	stream    net.Conn
	idleSince time.Time
	spent     bool
}

// An Exchange holds the buffers of one request and its reply. They are pooled
// apart from the connections, most of which are idle in a large sale.
type Exchange struct {
	// Request is what Do sends. Last means that it asks the server to close.
	Request []byte
	Last    bool
	// Status and Body are valid until Free.
	Status int
	Body   []byte

	conn     *Conn
	unsent   bool
	failure  error
	reader   *bufio.Reader
	response fasthttp.Response
}

var exchanges = sync.Pool{New: func() any {
	e := &Exchange{}
	e.reader = bufio.NewReaderSize((*source)(e), 2048)
	return e
}}

// NewExchange returns an Exchange with an empty Request.
func NewExchange() *Exchange { return exchanges.Get().(*Exchange) }

// Free ends the use of an Exchange.
func (e *Exchange) Free() {
	e.Request, e.Last, e.Body, e.conn = e.Request[:0], false, nil, nil
	e.response.ReleaseBody(64 << 10)
	exchanges.Put(e)
}

// A source is an Exchange as its parser reads it. The first read sends the request.
type source Exchange

func (s *source) Read(p []byte) (n int, err error) {
	switch c := s.conn; {
	case !s.unsent:
		n, err = c.stream.Read(p)
	case c.stream == c.socket:
		n, err = c.socket.ask(s.Request, p)
	default:
		n, err = writeThenRead(c.stream, s.Request, p)
	}
	s.unsent, s.failure = false, err
	return n, err
}

func writeThenRead(conn net.Conn, request, reply []byte) (int, error) {
	if _, err := conn.Write(request); err != nil {
		return 0, err
	}
	return conn.Read(reply)
}

// Do sends the request, once, and reads its reply. After an error the Conn is of
// no more use. No error quotes the reply, which may echo the request's secrets.
func (c *Conn) Do(e *Exchange, deadline time.Time) error {
	c.spent = true
	if err := c.socket.SetDeadline(deadline); err != nil {
		return withoutPorts(err)
	}
	e.conn, e.unsent, e.failure = c, true, nil
	reader := e.reader
	reader.Reset((*source)(e))
	e.response.Header.DisableNormalizing()
	err := e.response.ReadLimitBody(reader, LongestReply)
	if _, longHead := errors.AsType[*fasthttp.ErrSmallBuffer](err); longHead && len(e.response.Body()) == 0 {
		reader = bufio.NewReaderSize(reader, LongestReply)
		err = e.response.ReadLimitBody(reader, LongestReply)
	}
	if err != nil {
		return e.explain(err)
	}
	e.Status, e.Body = e.response.StatusCode(), e.response.Body()
	if len(e.Body) > 0 && len(e.response.Header.ContentEncoding()) > 0 {
		if e.Body, err = e.response.BodyUncompressedWithLimit(LongestReply); errors.Is(err, fasthttp.ErrBodyTooLarge) {
			return errTooLong
		} else if err != nil {
			return errors.New("its body cannot be decompressed")
		}
	}
	// Bytes beyond the reply would be taken for the next buyer's.
	c.spent = e.Last || e.response.ConnectionClose() || e.failure != nil || e.Status < 200 || reader.Buffered()+e.reader.Buffered() > 0
	return nil //nolint:nilerr // the reply was whole before the connection failed
}

var errTooLong = fmt.Errorf("it is longer than %d MiB", LongestReply>>20)

func (e *Exchange) explain(err error) error {
	_, longHead := errors.AsType[*fasthttp.ErrSmallBuffer](err)
	switch {
	case longHead || errors.Is(err, fasthttp.ErrBodyTooLarge):
		return errTooLong
	case errors.Is(e.failure, io.EOF):
		return errors.New("it closed the connection")
	case e.failure != nil:
		return withoutPorts(e.failure)
	}
	return errors.New("what it sent is not HTTP/1.1")
}

// open looks, without waiting, whether an idle connection has stayed silent.
// Reading through TLS lets that take the session tickets that follow a handshake.
func (c *Conn) open() bool {
	var one [1]byte
	c.socket.looking = true
	_, err := c.stream.Read(one[:])
	c.socket.looking = false
	return errors.Is(err, os.ErrDeadlineExceeded)
}

// Close ends the connection.
func (c *Conn) Close() { _ = c.socket.Close() }

// A socket is a TCP connection whose reads can be made to return at once.
type socket struct {
	*net.TCPConn
	direct
	looking bool
}

func (s *socket) Read(p []byte) (int, error) {
	if s.looking {
		return s.readNow(p)
	}
	return s.TCPConn.Read(p)
}

// withoutPorts makes equal failures read the same, so that they are shown once.
func withoutPorts(err error) error {
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op.Err
	}
	return err
}
