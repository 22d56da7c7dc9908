package proxy

import (
	"bufio"
	"bytes"
	"io"
	"net"
	"testing"
	"time"
)

type client struct {
	net.Conn
	lines *bufio.Reader
}

// echoing returns a proxy before a server that repeats each line, and tells of it.
func echoing(t *testing.T) (p *Proxy, served chan string, dial func() client) {
	server, err := net.Listen("tcp", "127.0.0.1:0")
	if err == nil {
		p, err = Start(server.Addr().String(), Options{})
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { p.Close(); _ = server.Close() })
	served = make(chan string, 16)
	go func() {
		for conn, err := server.Accept(); err == nil; conn, err = server.Accept() {
			go func(conn net.Conn) {
				defer conn.Close()
				for lines := bufio.NewScanner(conn); lines.Scan(); {
					served <- lines.Text()
					_, _ = io.WriteString(conn, lines.Text()+"\n")
				}
			}(conn)
		}
	}()
	return p, served, func() client {
		conn, err := net.Dial("tcp", p.Address())
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = conn.Close() })
		_ = conn.SetDeadline(time.Now().Add(time.Minute))
		return client{conn, bufio.NewReader(conn)}
	}
}

func (c client) send(line string) { _, _ = io.WriteString(c, line+"\n") }

func (c client) expect(t *testing.T, want string) {
	t.Helper()
	if got, _ := c.lines.ReadString('\n'); got != want {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func TestAHeldRequestIsOvertakenAndOutlivesItsClient(t *testing.T) {
	p, served, dial := echoing(t)
	hold, sprung, hungUp := make(chan struct{}), make(chan struct{}), make(chan struct{})
	p.Lay(&Snare{Hold: hold, Sprung: func([]byte) { close(sprung) }, HungUp: func() { close(hungUp) }})
	first, second := dial(), dial()
	first.send("held")
	<-sprung
	second.send("other")
	second.expect(t, "other\n")
	_ = first.Close()
	<-hungUp
	close(hold)
	if a, b := <-served, <-served; a != "other" || b != "held" {
		t.Errorf("the server got %s, then %s", a, b)
	}
}

func TestALostReplyBreaksOnlyItsOwnConnection(t *testing.T) {
	p, served, dial := echoing(t)
	first, second := dial(), dial()
	p.Lay(&Snare{Skip: 1, AtReply: true, Break: true})
	first.send("one")
	first.expect(t, "one\n")
	second.send("two")
	second.expect(t, "")
	first.send("three")
	first.expect(t, "three\n")
	if len(served) != 3 {
		t.Errorf("the server got %d requests, want all 3", len(served))
	}
}

func TestEveryRequestIsRewrittenUntilTheSnareIsLifted(t *testing.T) {
	p, _, dial := echoing(t)
	c := dial()
	p.Lay(&Snare{Every: true, Rewrite: bytes.ToUpper})
	for range 2 {
		c.send("a")
		c.expect(t, "A\n")
	}
	p.Lay(nil)
	c.send("a")
	c.expect(t, "a\n")
}
