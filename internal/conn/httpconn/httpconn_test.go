package httpconn

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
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
	err = conn.Do(e, time.Now().Add(time.Minute))
	return string(e.Body), err
}

func gzipped(body string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = io.WriteString(w, body)
	_ = w.Close()
	return fmt.Sprintf("HTTP/1.1 200 OK\r\ncontent-encoding: gzip\r\nContent-Length: %d\r\n\r\n%s", packed.Len(), &packed)
}

const ok = "HTTP/1.1 200 OK\r\n"

var replies = map[string]struct {
	reply, err string
	kept       bool
}{
	"length":        {ok + "Content-Length: 6\r\n\r\nplaced", "", true},
	"no reason":     {"HTTP/1.1 200 \r\ncontent-length: 6\r\n\r\nplaced", "", true},
	"chunked":       {ok + "Transfer-Encoding: chunked\r\n\r\n2\r\npl\r\n4\r\naced\r\n0\r\n\r\n", "", true},
	"compressed":    {gzipped("placed"), "", true},
	"early hints":   {"HTTP/1.1 103 Early Hints\r\n\r\n" + ok + "Content-Length: 6\r\n\r\nplaced", "", true},
	"long head":     {ok + "Set-Cookie: a=" + strings.Repeat("b", 100_000) + "\r\nContent-Length: 6\r\n\r\nplaced", "", true},
	"until closed":  {"HTTP/1.0 200 OK\r\n\r\nplaced", "", false},
	"closing":       {ok + "Connection: close\r\nContent-Length: 6\r\n\r\nplaced", "", false},
	"two replies":   {strings.Repeat(ok+"Content-Length: 6\r\n\r\nplaced", 2), "", false},
	"nothing":       {"", "closed the connection", false},
	"cut short":     {ok + "Content-Length: 9\r\n\r\nplaced", "closed the connection", false},
	"chunks cut":    {ok + "Transfer-Encoding: chunked\r\n\r\n6\r\nplaced\r\n", "closed the connection", false},
	"echo":          {get, "not HTTP", false},
	"echoed header": {ok + "key hunter2\r\n\r\n", "not HTTP", false},
	"endless head":  {ok + "A: " + strings.Repeat("b", 2*LongestReply), "longer than", false},
	"bomb":          {gzipped(strings.Repeat(" ", LongestReply+1)), "longer than", false},
}

func TestEveryShapeOfReply(t *testing.T) {
	for name, c := range replies {
		conn := dial(t, replying(t, func() string { return c.reply }))
		body, err := do(conn, get)
		if c.err == "" && (err != nil || body != "placed") || c.err != "" && (err == nil || !strings.Contains(err.Error(), c.err) || strings.Contains(err.Error(), "hunter2")) {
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
	if body, err := do(conn, fmt.Sprintf("POST / HTTP/1.1\r\nHost: h\r\nContent-Length: %d\r\n\r\n%s", size, strings.Repeat("a", size))); body != "placed" {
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
		pool, now := replying(t, nil), time.Now()
		pool.dropped = c.dropped
		conns := map[int]*Conn{}
		for i, age := range c.ages {
			conns[i] = dial(t, pool)
			pool.Return(conns[i])
			conns[i].idleSince = now.Add(-age)
		}
		if pool.Idle(now) != conns[c.want] {
			t.Errorf("%s: not connection %d", name, c.want)
		}
	}
}

func TestAnIdleTLSConnectionIsKeptUntilTheServerClosesIt(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "placed") }))
	defer server.Close()
	pool := &Pool{Address: server.Listener.Addr().String(), TLS: server.Client().Transport.(*http.Transport).TLSClientConfig.Clone()}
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
