package protocol

import (
	"encoding/binary"
	"strings"
)

// postgres follows the simple and the extended protocol. A turn lasts until the server
// is ready for the next query, so statements that share a Sync share their reply.
type postgres struct {
	started bool
	// askedToEncrypt means that the server's next byte says whether it will.
	askedToEncrypt    bool
	syncs, ready      int64
	prepared, portals map[string]Statement
	// inBlock means that BEGIN has opened a transaction, and executed that a statement awaits its Sync.
	inBlock, executed bool
}

const (
	sslRequestCode = 80877103
	gssRequestCode = 80877104
)

// pgMessage measures a message that has so many bytes before its length. The size is
// zero while it is not complete.
func pgMessage(unread []byte, before int) (size int, _ error) {
	if len(unread) < before+4 {
		return 0, nil
	}
	length := binary.BigEndian.Uint32(unread[before:])
	if length < 4 || length > 1<<30 {
		return 0, errUnknown
	}
	size = before + int(length)
	if size > len(unread) {
		return 0, nil
	}
	return size, nil
}

func (p *postgres) request(unread []byte) (Message, error) {
	if !p.started {
		size, err := pgMessage(unread, 0)
		if size >= 8 {
			code := binary.BigEndian.Uint32(unread[4:])
			p.askedToEncrypt = code == sslRequestCode || code == gssRequestCode
			p.started = !p.askedToEncrypt
		}
		return Message{Data: unread[:size]}, err
	}
	// A statement takes its snapshot at Bind, so Parse, Bind and Describe go with its Execute.
	var parts [][]byte
	end := 0
	for len(parts) == 0 || strings.IndexByte("PBD", parts[len(parts)-1][0]) >= 0 {
		size, err := pgMessage(unread[end:], 1)
		if size == 0 {
			return Message{}, err
		}
		parts = append(parts, unread[end:end+size])
		end += size
	}
	m := Message{Data: unread[:end], Turn: p.syncs + 1}
	for _, part := range parts {
		m.Statement = p.follow(part[0], string(part[5:]))
	}
	if m.isPing() {
		m.Turn = 0
	}
	return m, nil
}

// follow returns the statement that a message runs, if it runs one. The bodies that matter start with
// one or two strings, each of which ends in a zero byte.
func (p *postgres) follow(kind byte, body string) (runs Statement) {
	first, rest, _ := strings.Cut(body, "\x00")
	second, rest, _ := strings.Cut(rest, "\x00")
	switch kind {
	case 'Q': // Query: the text
		runs = describeSQL(first, pgPiece)
		p.syncs++
	case 'P': // Parse: a statement's name and its text
		p.prepared[first] = describeSQL(second, pgPiece)
	case 'B': // Bind: a portal, its statement and the values
		p.portals[first] = p.prepared[second].orUnknown().with([]byte(rest))
	case 'E': // Execute: the portal
		runs = p.portals[first]
		delete(p.portals, first) // executing it again only fetches more rows
		p.executed = p.executed || !runs.isPing()
	case 'C': // Close: S and a statement's name, or P and a portal
		if name, isStatement := strings.CutPrefix(first, "S"); isStatement {
			delete(p.prepared, name)
		}
	case 'F': // FunctionCall
		runs = runs.orUnknown()
		p.syncs++
	case 'S':
		if p.executed && !p.inBlock {
			runs = Statement{Verb: "SYNC", Shape: "Sync (which commits)", Sync: true}
		}
		p.executed = false
		p.syncs++
	}
	return runs
}

func (p *postgres) reply(unread []byte) (Message, error) {
	if p.askedToEncrypt {
		p.askedToEncrypt = false
		if unread[0] != 'N' {
			return Message{}, errEncrypted
		}
		return Message{Data: unread[:1]}, nil
	}
	size, err := pgMessage(unread, 1)
	m := Message{Data: unread[:size]}
	// Notices, notifications and changed settings can come at any time.
	if size > 0 && strings.IndexByte("NAS", unread[0]) < 0 {
		m.Turn = p.ready
		if unread[0] == 'Z' {
			p.ready++
			p.inBlock = unread[size-1] != 'I'
		}
	}
	return m, err
}
