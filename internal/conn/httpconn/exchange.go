package httpconn

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"slices"
	"sync"
	"time"

	"github.com/valyala/fasthttp"
)

const (
	// LongestReply limits a reply's head, and a body that is needed, before and after decompression.
	LongestReply = 1 << 20
	// longestKept is how much is kept of a body that is not needed, and of a pooled buffer.
	longestKept = 64 << 10
)

// An Exchange holds the buffers of one request and its reply. They are pooled
// apart from the connections, most of which are idle in a large sale.
type Exchange struct {
	// Request is what Do sends. Last means that it asks the server to close.
	Request []byte
	Last    bool
	// NeedsBody makes a body over the limit an error. Otherwise all but its start is dropped.
	NeedsBody bool
	// Status is that of the last reply.
	Status int

	progress
	reader   *bufio.Reader
	response fasthttp.Response
	body     bytes.Buffer
}

// progress is how far one request has come.
type progress struct {
	conn           *Conn
	sent, deadline time.Time
	// received counts the reply's bytes, and headEnd is where its head must have ended, or zero.
	received, headEnd int
	failure           error
}

var exchanges = sync.Pool{New: func() any {
	e := &Exchange{}
	e.reader = bufio.NewReaderSize((*source)(e), 2048)
	return e
}}

// NewExchange returns an Exchange with an empty Request.
func NewExchange() *Exchange { return exchanges.Get().(*Exchange) }

// Free ends the use of an Exchange, and of all that it returned.
func (e *Exchange) Free() {
	e.Request = e.Request[:0]
	e.Last = false
	e.NeedsBody = false
	e.conn = nil
	if e.body.Cap() <= 2*longestKept {
		exchanges.Put(e)
	}
}

// A source is an Exchange as its parser reads it. The first read sends the request.
type source Exchange

func (s *source) Read(p []byte) (n int, err error) {
	switch {
	case s.failure != nil:
		return 0, s.failure
	case s.received == 0:
		n, err = s.conn.ask(s.Request, p, s.sent, s.deadline)
		if startsHTTP2(p[:n]) {
			n, err = 0, ErrHTTP2
		}
	case s.headEnd > 0 && s.received > s.headEnd:
		err = errTooLong
	default:
		n, err = s.conn.writeThenRead(nil, p, s.deadline)
	}
	s.received += n
	s.failure = err
	return n, err
}

// startsHTTP2 recognises the frames with which an HTTP/2 server opens or refuses a connection.
func startsHTTP2(reply []byte) bool {
	const settings, goAway = 4, 7
	return len(reply) >= 9 && reply[0] == 0 && (reply[3] == settings || reply[3] == goAway) &&
		string(reply[5:9]) == "\x00\x00\x00\x00"
}

var (
	// ErrHTTP2 is the error of a server that cannot be tested as it stands.
	ErrHTTP2 = errors.New("it speaks only HTTP/2, and lockbench speaks HTTP/1.1; " +
		"allow HTTP/1.1, or put a proxy in front of it")
	errTooLong = fmt.Errorf("it is longer than %d MiB", LongestReply>>20)
)

// Do sends the request, once, and reads its reply. After an error the Conn is of
// no more use. No error quotes the reply, which may echo the request's secrets.
func (c *Conn) Do(e *Exchange, now, deadline time.Time) error {
	c.spent = true
	e.progress = progress{conn: c, sent: now, deadline: deadline, headEnd: LongestReply}
	e.reader.Reset((*source)(e))
	err := e.readHead()
	for err == nil && e.Status/100 == 1 && e.Status != http.StatusSwitchingProtocols {
		err = e.readHead()
	}
	e.headEnd = 0
	if err == nil {
		err = e.readBody()
	}
	switch {
	case err != nil:
		return e.explain(err)
	case e.Status == http.StatusHTTPVersionNotSupported:
		return ErrHTTP2
	}
	// Bytes beyond the reply would be taken for the next buyer's.
	c.answered = true
	c.spent = e.Last || e.response.Header.ConnectionClose() || e.failure != nil || e.Status < 200 ||
		e.reader.Buffered() > 0
	return nil //nolint:nilerr // the reply was whole before the connection failed
}

// readHead leaves to net/http what the faster parser refuses, such as a head that is
// longer than the buffer, or a repeated Content-Length.
func (e *Exchange) readHead() error {
	header := &e.response.Header
	header.DisableNormalizing()
	header.SetNoDefaultContentType(true)
	if err := header.Read(e.reader); err == nil {
		e.Status = header.StatusCode()
		return nil
	}
	reply, err := http.ReadResponse(e.reader, nil) //nolint:bodyclose // readBody reads it from the same reader
	if err != nil {
		return err
	}
	for name, values := range reply.Header {
		for _, value := range values {
			header.Add(name, value)
		}
	}
	length := int(reply.ContentLength)
	if length < 0 && !slices.Contains(reply.TransferEncoding, "chunked") {
		length = untilClosed
	}
	header.SetContentLength(length)
	if reply.Close {
		header.SetConnectionClose()
	}
	e.Status = reply.StatusCode
	return nil
}

// The values of ContentLength that are no length.
const (
	chunked     = -1
	untilClosed = -2
)

func (e *Exchange) readBody() error {
	e.body.Reset()
	length := e.response.Header.ContentLength()
	switch {
	case e.Status < 200 || e.Status == http.StatusNoContent || e.Status == http.StatusNotModified:
		return nil
	case length == untilClosed:
		_, err := e.copyBody(e.reader)
		return err
	case length == chunked:
		if _, err := e.copyBody(httputil.NewChunkedReader(e.reader)); err != nil {
			return err
		}
		return e.response.Header.ReadTrailer(e.reader)
	case length <= e.reader.Buffered():
		whole, _ := e.reader.Peek(length) // it is there
		e.body.Write(whole)
		_, err := e.reader.Discard(length)
		return err
	}
	n, err := e.copyBody(io.LimitReader(e.reader, int64(length)))
	if err == nil && n < int64(length) {
		return io.ErrUnexpectedEOF
	}
	return err
}

func (e *Exchange) copyBody(body io.Reader) (int64, error) {
	most := int64(longestKept)
	if e.NeedsBody {
		most = LongestReply
	}
	kept, err := e.body.ReadFrom(io.LimitReader(body, most+1))
	switch {
	case err != nil || kept <= most:
		return kept, err
	case e.NeedsBody:
		return kept, errTooLong
	}
	dropped, err := io.Copy(io.Discard, body)
	return kept + dropped, err
}

func (e *Exchange) explain(err error) error {
	e.conn.hungUp = e.received == 0 && errors.Is(e.failure, io.EOF)
	switch {
	case errors.Is(err, errTooLong):
		return errTooLong
	case e.conn.hungUp && !e.conn.answered:
		return errors.New("it closed a new connection without a reply, as does a service that has crashed, " +
			"expects https or speaks only HTTP/2")
	case errors.Is(e.failure, io.EOF):
		return errors.New("it closed the connection")
	case e.failure != nil:
		return withoutPorts(e.failure)
	}
	return errors.New("what it sent is not HTTP/1.1")
}
