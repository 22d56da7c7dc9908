package check

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lockbench/lockbench/internal/conn/redisconn"
)

// redisErrors are what a Redis answers when it has become a replica, is full, or is starting.
var redisErrors = map[string]string{
	"readonly": "READONLY You can't write against a read only replica.",
	"oom":      "OOM command not allowed when used memory > 'maxmemory'.",
	"loading":  "LOADING Redis is loading the dataset in memory",
}

// redisCommands names the commands in a chunk, or none unless all of them are whole.
func redisCommands(chunk []byte) (names []string) {
	header := func(mark byte) (n int, ok bool) {
		line, rest, found := bytes.Cut(chunk, []byte("\r\n"))
		if !found || len(line) == 0 || line[0] != mark {
			return 0, false
		}
		n, err := strconv.Atoi(string(line[1:]))
		chunk = rest
		return n, err == nil && n >= 0 && n <= len(rest)-2
	}
	for len(chunk) > 0 {
		words, ok := header('*')
		if !ok || words == 0 {
			return nil
		}
		for i := range words {
			length, ok := header('$')
			if !ok {
				return nil
			}
			if i == 0 {
				names = append(names, strings.ToUpper(string(chunk[:length])))
			}
			chunk = chunk[length+2:]
		}
	}
	return names
}

func onlyCommands(chunk []byte, allowed ...string) bool {
	names := redisCommands(chunk)
	return names != nil && !slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(allowed, name) })
}

// isHandshake recognises what a client sends only on a new connection, so that a
// request has the same number whether or not its connection was in the pool.
func isHandshake(chunk []byte) bool {
	return onlyCommands(chunk, "HELLO", "AUTH", "SELECT", "CLIENT", "INFO", "PING", "COMMAND", "QUIT")
}

// refusing rewrites each command into a script that returns an error, so that the
// error takes the reply's place among those of a pipelined connection.
func refusing(message string) func(request []byte) []byte {
	source := fmt.Sprintf("return redis.error_reply(%q)", message)
	command := fmt.Appendf(nil, "*3\r\n$4\r\nEVAL\r\n$%d\r\n%s\r\n$1\r\n0\r\n", len(source), source)
	return func(request []byte) []byte {
		names := redisCommands(request)
		// Redis serves these in any state.
		spared := slices.ContainsFunc(names, func(name string) bool { return strings.HasSuffix(name, "SUBSCRIBE") })
		if names == nil || spared || onlyCommands(request, "MULTI", "EXEC", "DISCARD", "WATCH", "UNWATCH") {
			return nil
		}
		return bytes.Repeat(command, len(names))
	}
}

// tellRedis sends a command to each of the rig's own servers.
func (r *rig) tellRedis(ctx context.Context, command ...any) error {
	for _, address := range r.service.Addresses {
		client, err := redisconn.Open(ctx, redisconn.Config{Address: address})
		if err == nil {
			err = errors.Join(client.Do(ctx, command...).Err(), client.Close())
		}
		if err != nil {
			return err
		}
	}
	return nil
}
