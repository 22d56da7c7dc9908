package servers

import (
	"errors"
	"math/rand/v2"
	"net"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"time"
)

// findProgram returns the first of the names on PATH, or else the last match of
// the first pattern that has one: distributions keep servers out of users' PATH.
func findProgram(names []string, patterns ...string) (string, bool) {
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path, true
		}
	}
	for _, pattern := range patterns {
		if matches, _ := filepath.Glob(pattern); len(matches) > 0 {
			return matches[len(matches)-1], true
		}
	}
	return "", false
}

// Ports come from below the kernel's ephemeral range, so that no outgoing
// connection takes one while its server is starting or restarting.
const (
	lowestPort = 10000
	portCount  = 22000
)

var portsHandedOut sync.Map

// freePort returns a loopback port that nothing listens on. Another program can
// still take it first, so a ready check should make sure whom it reached.
func freePort() (int, error) {
	for range 1000 {
		port := lowestPort + rand.N(portCount)
		if at, seen := portsHandedOut.Load(port); seen && time.Since(at.(time.Time)) < 2*startTimeout {
			continue
		}
		if listener, err := net.Listen("tcp", loopback(port)); err == nil {
			portsHandedOut.Store(port, time.Now())
			return port, listener.Close()
		}
	}
	return 0, errors.New("found no free port on 127.0.0.1")
}

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }
