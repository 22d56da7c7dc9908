package zkconn

import (
	"errors"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/lockbench/lockbench/internal/conn/hostlist"
)

func TestAConnectStringIsNormalized(t *testing.T) {
	for address, want := range map[string]string{
		"a,b:2182/apps/shop/":   "a:2181,b:2182/apps/shop",
		"zk://ann:x@a:1,b:2/m":  "ann:x@a:1,b:2/m",
		"zookeeper://localhost": "localhost:2181",
	} {
		if list, err := Parse(address); err != nil || list.String() != want {
			t.Errorf("Parse(%q) = %q, %v; want %q", address, list, err, want)
		}
	}
	for _, address := range []string{"redis://ann:s3cret@a", "a//b", "a/../b", "a/b%00", "ann:s3cret"} {
		if _, err := Parse(address); err == nil || !strings.Contains(err.Error(), "host:port") ||
			strings.Contains(err.Error(), "s3cret") {
			t.Errorf("Parse(%q): %v", address, err)
		}
	}
}

func TestAServerThatResetsEveryConnectionIsNamedAsAtItsLimit(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_ = conn.(*net.TCPConn).SetLinger(0)
			_ = conn.Close()
		}
	}()
	// The reset lands during the dial, the handshake or its reply, by chance.
	for range 50 {
		if _, err := Open(t.Context(), hostlist.List{Hosts: []string{listener.Addr().String()}},
			time.Hour); !errors.Is(err, errNoSession) {
			t.Fatal(err)
		}
	}
}
