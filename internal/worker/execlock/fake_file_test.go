package execlock

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// fileSession is so much longer than the lease that is asked for that no stall can hide the difference.
const fileSession = 4 * time.Second

// fileLock is a lock that processes share: a file, whose time is that of its last
// renewal, and which holds an address at which its holder listens while it lives.
// It never releases.
func fileLock(mode, dir string) {
	listener, _ := net.Listen("tcp", "127.0.0.1:0")
	defer listener.Close()
	fmt.Println(readyLine)
	for input := bufio.NewScanner(os.Stdin); input.Scan(); {
		var r fakeRequest
		_ = json.Unmarshal(input.Bytes(), &r)
		if mode == "failing" && strings.HasPrefix(r.Owner, "rival") {
			fmt.Printf(`{"id": %d, "error": "connection refused"}`+"\n", r.ID)
			continue
		}
		path := filepath.Join(dir, url.QueryEscape(r.Key))
		granted := r.Op == "acquire" && fileIsFree(mode, path, time.Duration(r.TTL)*time.Millisecond)
		if granted {
			_ = os.WriteFile(path, []byte(listener.Addr().String()), 0o600)
			go func() {
				for now := range time.Tick(50 * time.Millisecond) {
					_ = os.Chtimes(path, now, now)
				}
			}()
		}
		fmt.Printf(`{"id": %d, "ok": %t}`+"\n", r.ID, granted)
	}
}

func fileIsFree(mode, path string, ttl time.Duration) bool {
	file, err := os.Stat(path)
	switch {
	case err != nil:
		return true
	case mode == "renewed":
		return time.Since(file.ModTime()) > ttl
	case mode == "session":
		return time.Since(file.ModTime()) > fileSession+100*time.Millisecond
	case mode == "connection":
		address, _ := os.ReadFile(path)
		holder, err := net.Dial("tcp", string(address))
		return err != nil || holder.Close() != nil
	}
	return false
}
