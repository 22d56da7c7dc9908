package remote

import (
	"context"
	"crypto/tls"
	"net"
	"strings"
	"sync"
	"testing"
	"time"
)

var testCredentials = sync.OnceValues(func() (Credentials, error) { return NewCredentials("a secret for tests only") })

// listening returns room for one host, its log, and a host that would be admitted.
func listening(t *testing.T) (*Hosts, <-chan string, Host) {
	t.Helper()
	credentials, err := testCredentials()
	if err != nil {
		t.Fatal(err)
	}
	log := make(chan string, 100)
	options := Options{
		Address:     "127.0.0.1:0",
		Credentials: credentials,
		Version:     "v1",
		JoinTimeout: time.Minute,
		Log:         func(line string) { log <- line },
	}
	hosts, err := Listen(options, 1)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { hosts.Close(nil) })
	<-log
	options.Address, options.Log = hosts.Address(), func(string) {}
	return hosts, log, Host{Options: options}
}

func wantLine(t *testing.T, log <-chan string, want string) {
	t.Helper()
	if line := <-log; !strings.Contains(line, want) {
		t.Errorf("the log says %q, want %q", line, want)
	}
}

func TestOnlyTheSameSecretAndVersionGetASeat(t *testing.T) {
	hosts, log, host := listening(t)

	for _, c := range []struct {
		change func(*tls.Config)
		want   string
	}{
		{func(c *tls.Config) { c.Certificates = nil }, "did not prove"},
		{func(c *tls.Config) { c.MinVersion, c.MaxVersion = tls.VersionTLS12, tls.VersionTLS12 }, "did not prove"},
		{func(c *tls.Config) {
			other, _ := NewCredentials("the secret of another run")
			c.Certificates = other.config.Certificates
		}, "did not prove"},
		{func(*tls.Config) {}, "a message of 4294967295 bytes is over the limit"},
	} {
		config := host.Credentials.config.Clone()
		c.change(config)
		socket, err := net.Dial("tcp", host.Address)
		if err != nil {
			t.Fatal(err)
		}
		_, _ = tls.Client(socket, config).Write([]byte{0xff, 0xff, 0xff, 0xff})
		wantLine(t, log, c.want)
		_ = socket.Close()
	}

	newer := host
	newer.Version = "v2"
	if err := newer.Join(t.Context()); err == nil ||
		!strings.Contains(err.Error(), "the worker is lockbench v2 and the coordinator is v1") {
		t.Errorf("another version was told: %v", err)
	}
	wantLine(t, log, "lockbench v2")

	served := make(chan error)
	go func() { served <- host.Join(context.Background()) }()
	wantLine(t, log, "joined 1/1")
	if err := host.Join(t.Context()); err == nil || !strings.Contains(err.Error(), "already has the 1") {
		t.Errorf("one worker too many was told: %v", err)
	}
	hosts.Close(nil)
	if err := <-served; err != nil {
		t.Errorf("the admitted worker ended with: %v", err)
	}
}

func TestAnOversizedMessageFromAJoinedHostLosesThatHost(t *testing.T) {
	hosts, _, host := listening(t)
	l, err := host.knock(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	_, _ = l.secure.Write([]byte{0xff, 0xff, 0xff, 0xff})
	if _, err := hosts.Launch(t.Context(), 1); err == nil || !strings.Contains(err.Error(), "over the limit") {
		t.Errorf("launching it gave: %v", err)
	}
}
