package httpconn

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

const get = "GET /?key=hunter2 HTTP/1.1\r\nHost: h\r\n\r\n"

// replying starts a server that answers one request of each connection, and closes it.
func replying(t testing.TB, reply func() string) *Pool {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	pool := &Pool{Address: listener.Addr().String()}
	t.Cleanup(func() { pool.Close(); _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				if request, err := http.ReadRequest(bufio.NewReader(conn)); err == nil {
					_, _ = io.Copy(io.Discard, request.Body)
					_, _ = io.WriteString(conn, reply())
				}
			}()
		}
	}()
	return pool
}

func dial(t testing.TB, pool *Pool) *Conn {
	conn, err := pool.Dial(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	return conn
}

func do(conn *Conn, request string) (body string, err error) {
	e := NewExchange()
	defer e.Free()
	e.Request = append(e.Request, request...)
	e.NeedsBody = true
	if err := conn.Do(e, time.Now(), time.Now().Add(time.Minute)); err != nil {
		return "", err
	}
	text, err := e.Text()
	return string(text), err
}

func gzipped(body string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = io.WriteString(w, body)
	_ = w.Close()
	return fmt.Sprintf("HTTP/1.1 200 OK\r\ncontent-encoding: gzip\r\nContent-Length: %d\r\n\r\n%s", packed.Len(),
		&packed)
}

const ok = "HTTP/1.1 200 OK\r\n"

var replies = map[string]struct {
	reply, err string
	kept       bool
}{
	"length":      {ok + "Content-Length: 6\r\n\r\nplaced", "", true},
	"no reason":   {"HTTP/1.1 200 \r\ncontent-length: 6\r\n\r\nplaced", "", true},
	"chunked":     {ok + "Transfer-Encoding: chunked\r\n\r\n2\r\npl\r\n4\r\naced\r\n0\r\n\r\n", "", true},
	"compressed":  {gzipped("placed"), "", true},
	"early hints": {"HTTP/1.1 103 Early Hints\r\n\r\n" + ok + "Content-Length: 6\r\n\r\nplaced", "", true},
	"long head": {
		ok + "Set-Cookie: a=" + strings.Repeat("b", 100_000) + "\r\nContent-Length: 6\r\n\r\nplaced",
		"",
		true,
	},
	"x-gzip":       {strings.Replace(gzipped("placed"), "gzip", "X-Gzip", 1), "", true},
	"identity":     {ok + "Content-Encoding: identity\r\nContent-Length: 6\r\n\r\nplaced", "", true},
	"length twice": {ok + "Content-Length: 6\r\nContent-Length: 6\r\n\r\nplaced", "", true},
	"two lengths":  {ok + "Content-Length: 6\r\nContent-Length: 5\r\n\r\nplaced", "not HTTP", false},
	"long, chunked": {
		ok + "A: " + strings.Repeat("b", 5000) + "\r\nTransfer-Encoding: chunked\r\n\r\n6\r\nplaced\r\n0\r\n\r\n",
		"",
		true,
	},
	"UTF-16": {
		ok + "Content-Type: text/plain; charset=utf-16le\r\nContent-Length: 12\r\n\r\np\x00l\x00a\x00c\x00e\x00d\x00",
		"",
		true,
	},
	"marked UTF-8":  {ok + "Content-Length: 9\r\n\r\n\uFEFFplaced", "", true},
	"HTTP/2":        {"\x00\x00\x00\x04\x00\x00\x00\x00\x00", "only HTTP/2", false},
	"until closed":  {"HTTP/1.0 200 OK\r\n\r\nplaced", "", false},
	"closing":       {ok + "Connection: close\r\nContent-Length: 6\r\n\r\nplaced", "", false},
	"two replies":   {strings.Repeat(ok+"Content-Length: 6\r\n\r\nplaced", 2), "", false},
	"nothing":       {"", "closed a new connection", false},
	"cut short":     {ok + "Content-Length: 9\r\n\r\nplaced", "closed the connection", false},
	"chunks cut":    {ok + "Transfer-Encoding: chunked\r\n\r\n6\r\nplaced\r\n", "closed the connection", false},
	"echo":          {get, "not HTTP", false},
	"echoed header": {ok + "key hunter2\r\n\r\n", "not HTTP", false},
	"endless head":  {ok + "A: " + strings.Repeat("b", 2*LongestReply), "longer than", false},
	"bomb":          {gzipped(strings.Repeat(" ", LongestReply+1)), "longer than", true},
}

func TestEveryShapeOfReply(t *testing.T) {
	for name, c := range replies {
		conn := dial(t, replying(t, func() string { return c.reply }))
		body, err := do(conn, get)
		if c.err == "" && (err != nil || body != "placed") ||
			c.err != "" &&
				(err == nil || !strings.Contains(err.Error(), c.err) || strings.Contains(err.Error(), "hunter2")) {
			t.Errorf("%s: got %.20q, %v", name, body, err)
		}
		if conn.spent == c.kept {
			t.Errorf("%s: the connection is kept: %v", name, !conn.spent)
		}
	}
}

func FuzzNoErrorQuotesTheReply(f *testing.F) {
	for _, c := range replies {
		f.Add(c.reply[:min(len(c.reply), 3000)])
	}
	next := make(chan string, 1)
	pool := replying(f, func() string { return <-next })
	f.Fuzz(func(t *testing.T, reply string) {
		next <- reply
		if _, err := do(dial(t, pool), get); err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Error(err)
		}
	})
}

func TestARequestLargerThanTheSocketsBufferIsSentWhole(t *testing.T) {
	const size = 16 << 20
	conn := dial(t, replying(t, func() string { return replies["length"].reply }))
	request := fmt.Sprintf("POST / HTTP/1.1\r\nHost: h\r\nContent-Length: %d\r\n\r\n%s", size,
		strings.Repeat("a", size))
	if body, err := do(conn, request); body != "placed" {
		t.Error(body, err)
	}
}

func TestNoConnectionIsUsedAsItsTimeRunsOut(t *testing.T) {
	const ms = time.Millisecond
	for name, c := range map[string]struct {
		ages    []time.Duration
		dropped time.Duration
		want    int
	}{
		"the newest":                       {[]time.Duration{900 * ms, 5 * ms}, 0, 1},
		"near a whole second":              {[]time.Duration{1001 * ms, 999 * ms}, 0, -1},
		"between whole seconds":            {[]time.Duration{1500 * ms}, 0, 0},
		"an older one is still open":       {[]time.Duration{2500 * ms, 999 * ms}, 0, 1},
		"the server has closed one before": {[]time.Duration{700 * ms}, 3000 * ms, -1},
		"a server with a short timeout":    {[]time.Duration{90 * ms}, 120 * ms, -1},
	} {
		pool := replying(t, nil)
		now := time.Now()
		pool.dropped = c.dropped
		pool.trusted = true
		conns := map[int]*Conn{}
		for i, age := range c.ages {
			conns[i] = dial(t, pool)
			conns[i].answered = true
			pool.Return(conns[i], now.Add(-age))
		}
		if pool.Idle(now) != conns[c.want] {
			t.Errorf("%s: not connection %d", name, c.want)
		}
	}
}

func TestAnIdleTLSConnectionIsKeptUntilTheServerClosesIt(t *testing.T) {
	server := httptest.NewTLSServer(
		http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "placed") }),
	)
	defer server.Close()
	pool := &Pool{
		Address: server.Listener.Addr().String(),
		TLS:     server.Client().Transport.(*http.Transport).TLSClientConfig.Clone(),
	}
	pool.TLS.ServerName = "127.0.0.1"
	conn := dial(t, pool)
	for range 2 {
		if !conn.open() {
			t.Fatal("taken for closed")
		}
		if body, err := do(conn, get); body != "placed" {
			t.Fatal(body, err)
		}
	}
	server.CloseClientConnections()
	for conn.open() {
		time.Sleep(time.Millisecond)
	}
}

func TestABodyThatIsNotNeededMayBeOfAnySize(t *testing.T) {
	body := strings.Repeat("a", 3*LongestReply)
	conn := dial(
		t,
		replying(t, func() string { return fmt.Sprintf("%sContent-Length: %d\r\n\r\n%s", ok, len(body), body) }),
	)
	e := NewExchange()
	defer e.Free()
	e.Request = append(e.Request, get...)
	err := conn.Do(e, time.Now(), time.Now().Add(time.Minute))
	if err != nil || e.Status != http.StatusOK || conn.spent {
		t.Error(e.Status, err)
	}
}

// halfClosing answers one request of each connection, closes its own side when told to, and keeps reading.
func halfClosing(t *testing.T, closeNow <-chan struct{}) *Pool {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	pool := &Pool{Address: listener.Addr().String()}
	t.Cleanup(func() { pool.Close(); _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				_, _ = http.ReadRequest(bufio.NewReader(conn))
				_, _ = io.WriteString(conn, replies["length"].reply)
				<-closeNow
				_ = conn.(*net.TCPConn).CloseWrite()
				_, _ = io.Copy(io.Discard, conn)
			}()
		}
	}()
	return pool
}

func TestAConnectionIsNotReusedBeforeTheServerHasShownThatItKeepsOne(t *testing.T) {
	closeNow := make(chan struct{})
	pool := halfClosing(t, closeNow)
	conn := dial(t, pool)
	now := time.Now()
	if _, err := do(conn, get); err != nil {
		t.Fatal(err)
	}
	pool.Return(conn, now)
	if pool.Idle(now) != nil {
		t.Fatal("a request would have met the server's closing")
	}
	for close(closeNow); conn.open(); {
		time.Sleep(time.Millisecond)
	}
	if pool.Idle(now.Add(fullProof)) != nil {
		t.Error("a closed connection was handed out")
	}
}

func TestARequestOnAHalfClosedConnectionDoesNotWaitForItsTimeout(t *testing.T) {
	closeNow := make(chan struct{})
	close(closeNow)
	conn := dial(t, halfClosing(t, closeNow))
	if _, err := do(conn, get); err != nil {
		t.Fatal(err)
	}
	for conn.open() {
		time.Sleep(time.Millisecond)
	}
	if _, err := do(conn, get); err == nil || err.Error() != "it closed the connection" {
		t.Error(err)
	}
}

func TestATLSServerThatSpeaksOnlyHTTP2IsNamed(t *testing.T) {
	server := httptest.NewUnstartedServer(nil)
	server.TLS = &tls.Config{NextProtos: []string{"grpc-exp"}} // Go's would let HTTP/1.1 in beside h2
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	pool := &Pool{
		Address: server.Listener.Addr().String(),
		TLS:     &tls.Config{ServerName: "127.0.0.1", NextProtos: []string{"http/1.1"}},
	}
	if _, err := pool.Dial(t.Context()); !errors.Is(err, ErrHTTP2) {
		t.Error(err)
	}
}
