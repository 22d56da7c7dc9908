// Package protocol finds where each server's requests and replies begin and end in the
// bytes of a connection, and describes a request without its values.
package protocol

import (
	"bytes"
	"errors"
	"hash/crc32"
	"sync"

	"github.com/lockbench/lockbench/strategies"
)

// A Statement describes a request. Only Keys may hold values.
type Statement struct {
	// Verb is the command or the first keyword, such as SET or COMMIT. Object is the
	// table or the start of the key, if there is one.
	Verb, Object string
	// Shape is the whole request, with ? in place of each value.
	Shape string
	// KeyWords are the words of Redis keys that Shape still shows. One request alone
	// cannot tell whether such a word is a name like "stock" or a value like "alice".
	KeyWords []string
	// Keys are a Redis command's keys as they were sent. They must not be shown.
	Keys []string
	// Digest is the same for two requests of one shape if their values are the same.
	Digest uint32
	// Sync marks PostgreSQL's message of that name where it commits the statements before it.
	Sync bool
	// Refusable means that [Refusal] can answer it with an error.
	Refusable bool
	// Unreadable, if set, says why nothing else is known, such as "encrypted".
	Unreadable string
}

// A Message is a piece of one direction's traffic. In order, the messages are all of it.
type Message struct {
	Data []byte
	// Turn is the same for a request and its reply. It is zero for all other traffic:
	// handshakes, pings, preparing a statement, and what the server sends unasked.
	Turn int64
	Statement
}

// A dialect follows one connection. Given the unread bytes of a direction, it returns
// the first message, or one with no Data if that message is not complete yet.
type dialect interface {
	request(unread []byte) (Message, error)
	reply(unread []byte) (Message, error)
}

// These errors say why a dialect cannot follow its connection any further.
var (
	errEncrypted  = errors.New("encrypted")
	errCompressed = errors.New("compressed")
	errUnknown    = errors.New("in a protocol that lockbench does not know")
	errTooLarge   = errors.New("carrying a message of over 16 MiB")
)

const (
	largestMessage = 16 << 20
	// anyTurn pairs whatever is sent on an unreadable connection with whatever comes back.
	anyTurn = -1
)

// A Conn follows both directions of one connection. Where it cannot read them, it takes
// each chunk from the network for one request or reply, as it is on a quiet connection.
type Conn struct {
	mu                sync.Mutex
	dialect           dialect
	failure           error
	started           bool
	requests, replies []byte
}

// Follow starts at the beginning of a connection to that kind of server.
func Follow(server strategies.Server) *Conn {
	c := &Conn{}
	switch server {
	case strategies.Redis, strategies.Redlock:
		c.dialect = &redis{}
	case strategies.MySQL:
		c.dialect = &mysql{prepared: map[uint32]Statement{}}
	case strategies.Postgres:
		c.dialect = &postgres{prepared: map[string]Statement{}, portals: map[string]Statement{}}
	case strategies.ZooKeeper:
		c.dialect = &zookeeper{}
	case strategies.Etcd:
		c.dialect = &etcd{}
	case HTTP:
		c.dialect = &http1{}
	default:
		c.failure = errUnknown
	}
	return c
}

// with adds values that were sent apart from the statement.
func (s Statement) with(values []byte) Statement {
	s.Digest = crc32.Update(s.Digest, crc32.IEEETable, values)
	return s
}

var tlsHandshake = []byte{0x16, 0x03}

// Requests takes the next bytes from the client, and returns the messages that they complete.
func (c *Conn) Requests(chunk []byte) []Message {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.started && bytes.HasPrefix(chunk, tlsHandshake) {
		c.failure = errEncrypted
	}
	c.started = true
	return c.split(&c.requests, chunk, dialect.request)
}

// Replies is Requests for the bytes from the server.
func (c *Conn) Replies(chunk []byte) []Message {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.started = true
	return c.split(&c.replies, chunk, dialect.reply)
}

func (c *Conn) split(unread *[]byte, chunk []byte, next func(dialect, []byte) (Message, error)) (messages []Message) {
	*unread = append(*unread, chunk...)
	for len(*unread) > 0 {
		var m Message
		if c.failure == nil {
			m, c.failure = next(c.dialect, *unread)
		}
		if c.failure == nil && len(m.Data) == 0 {
			if len(*unread) <= largestMessage {
				break
			}
			c.failure = errTooLarge
		}
		if c.failure != nil {
			m = Message{Data: *unread, Turn: anyTurn, Statement: Statement{Unreadable: c.failure.Error()}}
		}
		messages = append(messages, m)
		*unread = (*unread)[len(m.Data):]
	}
	return messages
}
