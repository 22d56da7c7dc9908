package sqlstore_test

import (
	"bytes"
	"net"
	"sync/atomic"
)

// cutAfter sends later stores through a proxy that, once only, lets a statement
// with the word run and closes the connection in place of the reply.
func (s *shop) cutAfter(word string) {
	s.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.is(err, nil)
	s.Cleanup(func() { _ = listener.Close() })
	var upstream string
	addresses, err := s.service.Reroute(func(hostPort string) (string, error) {
		upstream = hostPort
		return listener.Addr().String(), nil
	})
	s.is(err, nil)
	s.config.Address = addresses[0]

	var struck atomic.Bool
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("tcp", upstream)
			if err != nil {
				_ = client.Close()
				continue
			}
			var doomed atomic.Bool
			go relay(server, client, func(request []byte) bool {
				named := bytes.Contains(request, []byte(word)) && !bytes.Contains(request, []byte("ISOLATION"))
				if named && !struck.Swap(true) {
					doomed.Store(true)
				}
				return true
			})
			go relay(client, server, func([]byte) bool { return !doomed.Load() })
		}
	}()
}

func relay(to, from net.Conn, pass func([]byte) bool) {
	defer func() { _, _ = to.Close(), from.Close() }()
	for buffer := make([]byte, 1<<16); ; {
		n, err := from.Read(buffer)
		if err != nil || !pass(buffer[:n]) {
			return
		}
		_, _ = to.Write(buffer[:n])
	}
}
