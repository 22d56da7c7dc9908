package proxy

import (
	"bufio"
	"io"
	"net"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"

	"github.com/lockbench/lockbench/strategies"
)

type client struct {
	net.Conn
	lines *bufio.Reader
}

// beforeRedis returns a proxy before a server whose key n can be counted up.
func beforeRedis(t *testing.T) (links []*Proxy, server *miniredis.Miniredis, dial func() client) {
	t.Parallel()
	server = miniredis.RunT(t)
	p, err := Start(server.Addr(), Options{Protocol: strategies.Redis})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Close)
	return []*Proxy{p}, server, func() client {
		conn, err := net.Dial("tcp", p.Address())
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = conn.Close() })
		_ = conn.SetDeadline(time.Now().Add(time.Minute))
		return client{conn, bufio.NewReader(conn)}
	}
}

const (
	incr  = "*2\r\n$4\r\nINCR\r\n$1\r\nn\r\n"
	ping  = "*1\r\n$4\r\nPING\r\n"
	multi = "*1\r\n$5\r\nMULTI\r\n"
	exec  = "*1\r\n$4\r\nEXEC\r\n"
)

// exchange sends commands in one write, and expects lines in return. An empty one is a broken connection.
func (c client) exchange(t *testing.T, commands string, replies ...string) {
	t.Helper()
	_, _ = io.WriteString(c, commands)
	for _, want := range replies {
		if got, _ := c.lines.ReadString('\n'); got != want+"\r\n" && got+want != "" {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
}

func TestAHeldRequestIsOvertakenAndOutlivesItsClient(t *testing.T) {
	links, server, dial := beforeRedis(t)
	catch := Arm(links, Aim{})
	first, second := dial(), dial()
	first.exchange(t, incr)
	<-catch.Caught()
	second.exchange(t, incr, ":1")
	_ = first.Close()
	<-catch.hungUp.done
	catch.Pass()
	for n, _ := server.Get("n"); n != "2"; n, _ = server.Get("n") {
		time.Sleep(time.Millisecond)
	}
	if got := catch.Request().Shape; got != "INCR n" || catch.HungUpAt() < catch.CaughtAt() {
		t.Errorf("caught %q at %d, and its client hung up at %d", got, catch.CaughtAt(), catch.HungUpAt())
	}
}

func TestOneRequestOfAPipelineIsHeldAndPingsAreNotCounted(t *testing.T) {
	links, _, dial := beforeRedis(t)
	catch, recording := Arm(links, Aim{Skip: 1}), Record(links)
	first, second := dial(), dial()
	first.exchange(t, ping+incr+ping+incr+incr, "+PONG", ":1", "+PONG")
	<-catch.Caught()
	second.exchange(t, incr, ":2")
	catch.Disarm()
	first.exchange(t, "", ":3", ":4")
	if seen := recording.Stop(); len(seen) != 4 || seen[0].Connection != seen[3].Connection ||
		seen[0].Connection == seen[2].Connection {
		t.Errorf("recorded %+v", seen)
	}
}

func TestALostReplyIsThatOfTheRequestAndBreaksOnlyItsConnection(t *testing.T) {
	links, _, dial := beforeRedis(t)
	first, second := dial(), dial()
	catch := Arm(links, Aim{Skip: 1, AtReply: true})
	first.exchange(t, incr+incr, ":1")
	<-catch.Caught()
	catch.Drop()
	first.exchange(t, "", "")
	second.exchange(t, incr, ":3")
}

func TestEveryRequestIsRefusedInItsPlaceUntilTheCatchIsDisarmed(t *testing.T) {
	links, _, dial := beforeRedis(t)
	c, catch := dial(), Arm(links, Aim{Every: true})
	catch.Refuse("OOM full")
	c.exchange(t, incr+ping+incr, "-OOM full", "+PONG", "-OOM full")
	c.exchange(t, multi+incr+exec, "+OK", "+QUEUED", "-EXECABORT Transaction discarded because of: OOM full")
	catch.Disarm()
	c.exchange(t, incr, ":1")
}
