package protocol

import (
	"bytes"
	"encoding/binary"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"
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
		parts, end = append(parts, unread[end:end+size]), end+size
	}
	m, turn := Message{Data: unread[:end]}, p.syncs+1
	for _, part := range parts {
		var err error
		if m.Statement, err = p.follow(part[0], part[5:]); err != nil {
			return m, errUnknown
		}
	}
	if !m.isPing() {
		m.Turn = turn
	}
	return m, nil
}

// follow returns the statement that a message runs, if it runs one.
func (p *postgres) follow(kind byte, body []byte) (runs Statement, err error) {
	switch kind {
	case 'Q':
		var query pgproto3.Query
		err = query.Decode(body)
		runs = describeSQL(query.String, pgPiece)
		p.syncs++
	case 'P':
		var parse pgproto3.Parse
		err = parse.Decode(body)
		p.prepared[parse.Name] = describeSQL(parse.Query, pgPiece)
	case 'B':
		var bind pgproto3.Bind
		err = bind.Decode(body)
		values := bytes.Join(bind.Parameters, []byte{0})
		p.portals[bind.DestinationPortal] = p.prepared[bind.PreparedStatement].orUnknown().with(values)
	case 'E':
		var execute pgproto3.Execute
		err = execute.Decode(body)
		runs = p.portals[execute.Portal]
		delete(p.portals, execute.Portal) // executing it again only fetches more rows
		p.executed = p.executed || !runs.isPing()
	case 'C':
		var closing pgproto3.Close
		err = closing.Decode(body)
		if closing.ObjectType == 'S' {
			delete(p.prepared, closing.Name)
		}
	case 'F':
		runs = Statement{}.orUnknown()
		p.syncs++
	case 'S':
		if p.executed && !p.inBlock {
			runs = Statement{Verb: "SYNC", Shape: "Sync (which commits)", Sync: true}
		}
		p.executed = false
		p.syncs++
	}
	return runs, err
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
