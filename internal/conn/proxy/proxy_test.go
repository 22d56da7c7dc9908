package proxy

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"testing"
	"time"
)

func listen(t *testing.T) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

func beforeListener(t *testing.T, options Options) (*Proxy, net.Listener) {
	t.Parallel()
	listener := listen(t)
	p, err := Start(listener.Addr().String(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Close)
	return p, listener
}

// bothEnds opens a connection through the proxy, and sees a byte pass.
func bothEnds(t *testing.T, p *Proxy, listener net.Listener) (near, far net.Conn) {
	t.Helper()
	near, err := net.Dial("tcp", p.Address())
	if err != nil {
		t.Fatal(err)
	}
	far, err = listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	for _, end := range []net.Conn{near, far} {
		_ = end.SetDeadline(time.Now().Add(time.Minute))
		t.Cleanup(func() { _ = end.Close() })
	}
	passes(t, near, far)
	return near, far
}

func passes(t *testing.T, from, to net.Conn) {
	t.Helper()
	_, _ = from.Write([]byte{1})
	if _, err := to.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
}

func endsWith(t *testing.T, end net.Conn, want []byte) {
	t.Helper()
	got, err := io.ReadAll(end)
	if !bytes.Equal(got, want) || errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("read %d bytes and then %v, want the %d that were sent and the end", len(got), err, len(want))
	}
}

func TestAllBytesArriveInOrderBeforeTheConnectionEnds(t *testing.T) {
	p, listener := beforeListener(t, Options{RoundTrip: 2 * time.Millisecond})
	sent := make([]byte, 12<<20) // more than the proxy reads ahead
	_, _ = rand.NewChaCha8([32]byte{}).Read(sent)
	for _, fromServer := range []bool{false, true} {
		from, to := bothEnds(t, p, listener)
		if fromServer {
			from, to = to, from
		}
		go func() {
			_, _ = from.Write(sent)
			_ = from.Close()
		}()
		endsWith(t, to, sent)
	}
}

func TestEachDirectionTakesHalfTheRoundTrip(t *testing.T) {
	const half = 20 * time.Millisecond
	p, listener := beforeListener(t, Options{RoundTrip: 2 * half})
	near, far := bothEnds(t, p, listener)
	for from, to := range map[net.Conn]net.Conn{near: far, far: near} {
		began := time.Now()
		passes(t, from, to)
		if took := time.Since(began); took < half {
			t.Errorf("a byte passed in %v", took)
		}
	}
}

func TestACutLosesNothingAndLastsUntilItsLastHeal(t *testing.T) {
	p, listener := beforeListener(t, Options{})
	near, far := bothEnds(t, p, listener)
	p.Cut()
	p.Cut()
	_, _ = io.WriteString(near, "held")
	_ = near.Close()
	p.Heal()
	_ = far.SetDeadline(time.Now().Add(50 * time.Millisecond))
	if n, err := far.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("read %d bytes and %v through a cut", n, err)
	}
	_ = far.SetDeadline(time.Now().Add(time.Minute))
	p.Heal()
	endsWith(t, far, []byte("held"))
}

func TestAResetLosesWhatIsHeldAndLetsNewConnectionsIn(t *testing.T) {
	p, listener := beforeListener(t, Options{})
	near, far := bothEnds(t, p, listener)
	p.Cut()
	_, _ = io.WriteString(near, "lost")
	if broken := p.Reset(); broken != 1 || p.Connections() != 0 {
		t.Errorf("broke %d connections, and left %d", broken, p.Connections())
	}
	p.Heal()
	endsWith(t, near, nil)
	endsWith(t, far, nil)
	bothEnds(t, p, listener)
}

func TestARedirectEndsConnectionsAndACloseRefusesThem(t *testing.T) {
	p, first := beforeListener(t, Options{})
	near, _ := bothEnds(t, p, first)
	second := listen(t)
	p.Redirect(second.Addr().String())
	endsWith(t, near, nil)

	near, far := bothEnds(t, p, second)
	p.Close()
	endsWith(t, near, nil)
	endsWith(t, far, nil)
	if _, err := p.listener.Accept(); !errors.Is(err, net.ErrClosed) {
		t.Errorf("a closed proxy's listener returned %v", err)
	}
}

func TestAClientIsHungUpOnWhileItsServerIsDown(t *testing.T) {
	p, listener := beforeListener(t, Options{})
	_ = listener.Close()
	near, err := net.Dial("tcp", p.Address())
	if err != nil {
		t.Fatal(err)
	}
	defer near.Close()
	_ = near.SetDeadline(time.Now().Add(time.Minute))
	endsWith(t, near, nil)
}
