package protocol

import (
	"bytes"
	"encoding/binary"
	"slices"
)

// mysql follows the classic protocol of MySQL and MariaDB. Each packet has a sequence
// number, which is 0 for a command and 1 for the first packet of its reply.
type mysql struct {
	// offered are the server's capabilities, and agreed those that the client also has.
	offered, agreed uint32
	loggedIn        bool
	turns           int64
	due             []dueCommand
	prepared        map[uint32]Statement
	// wrapping means that a long reply's sequence number has just come round to 0.
	wrapping bool
}

type dueCommand struct {
	turn int64
	// prepares is the statement whose number the reply gives.
	prepares *Statement
}

const (
	mysqlHeaderSize = 4

	clientCompress        = 1 << 5
	clientSSL             = 1 << 11
	clientZstd            = 1 << 26
	clientQueryAttributes = 1 << 27

	comQuit         = 0x01
	comQuery        = 0x03
	comPrepare      = 0x16
	comExecute      = 0x17
	comSendLongData = 0x18
	comClose        = 0x19
	comBulkExecute  = 0xfa
	// lastPreparedID lets MariaDB's clients execute a statement before they know its number.
	lastPreparedID = 0xffffffff
	endOfRows      = 0xfe
)

func mysqlPacket(unread []byte) (m Message, sequence byte, payload []byte) {
	if len(unread) >= mysqlHeaderSize {
		if size := mysqlHeaderSize + int(binary.LittleEndian.Uint32(unread)&0xffffff); size <= len(unread) {
			return Message{Data: unread[:size]}, unread[3], unread[mysqlHeaderSize:size]
		}
	}
	return m, 0, nil
}

func (my *mysql) request(unread []byte) (Message, error) {
	m, sequence, payload := mysqlPacket(unread)
	if !my.loggedIn && len(payload) >= 4 {
		my.loggedIn = true
		my.agreed = my.offered & binary.LittleEndian.Uint32(payload)
		if my.agreed&clientSSL != 0 {
			return m, errEncrypted
		} else if my.agreed&(clientCompress|clientZstd) != 0 {
			return m, errCompressed
		}
	}
	if sequence != 0 || len(payload) == 0 {
		return m, nil
	}
	var due dueCommand
	var id uint32
	if len(payload) > 4 {
		id = binary.LittleEndian.Uint32(payload[1:])
	}
	text := payload[1:]
	switch payload[0] {
	case comClose:
		delete(my.prepared, id)
		return m, nil
	case comQuit, comSendLongData:
		return m, nil
	case comQuery:
		if my.agreed&clientQueryAttributes != 0 {
			text = skipAttributes(text)
		}
		m.Statement = describeSQL(string(text), mysqlPiece)
	case comPrepare:
		due.prepares = new(describeSQL(string(text), mysqlPiece))
		my.prepared[lastPreparedID] = *due.prepares
	case comExecute, comBulkExecute:
		m.Statement = my.prepared[id].orUnknown().with(text[min(4, len(text)):])
	}
	if !m.isPing() {
		my.turns++
		m.Turn, due.turn = my.turns, my.turns
	}
	my.due = append(my.due, due)
	return m, nil
}

func (my *mysql) reply(unread []byte) (Message, error) {
	m, sequence, payload := mysqlPacket(unread)
	if len(payload) == 0 {
		return m, nil
	}
	if !my.loggedIn {
		my.offered = offeredCapabilities(payload)
	}
	if sequence == 1 && !my.wrapping && len(my.due) > 0 {
		due := my.due[0]
		my.due = my.due[1:]
		m.Turn = due.turn
		if due.prepares != nil && payload[0] == 0 && len(payload) > 4 {
			my.prepared[binary.LittleEndian.Uint32(payload[1:])] = *due.prepares
		}
	}
	my.wrapping = my.loggedIn && sequence == 0 && payload[0] != endOfRows
	return m, nil
}

// offeredCapabilities reads the server's greeting, which has them in two halves.
func offeredCapabilities(greeting []byte) uint32 {
	const beforeLower, beforeUpper = 4 + 8 + 1, 4 + 8 + 1 + 2 + 1 + 2
	_, rest, _ := bytes.Cut(greeting, []byte{0}) // the version
	if len(rest) < beforeUpper+2 {
		return 0
	}
	return binary.LittleEndian.Uint32(slices.Concat(rest[beforeLower:][:2], rest[beforeUpper:][:2]))
}

// fixedSizes are those of the attribute types that do not start with their length.
var fixedSizes = map[byte]int{0x01: 1, 0x02: 2, 0x03: 4, 0x04: 4, 0x05: 8, 0x08: 8, 0x09: 4, 0x0d: 2}

// skipAttributes returns a query's text, which MySQL 8 lets named values precede.
func skipAttributes(query []byte) []byte {
	take := func(n int) (taken []byte) {
		taken, query = query[:min(n, len(query))], query[min(n, len(query)):]
		return taken
	}
	number := func() int {
		var digits [8]byte
		copy(digits[:], take(1))
		if size := map[byte]int{0xfc: 2, 0xfd: 3, 0xfe: 8}[digits[0]]; size > 0 {
			copy(digits[:], take(size))
		}
		return int(min(binary.LittleEndian.Uint64(digits[:]), largestMessage))
	}
	count := number()
	number() // of sets, which is always 1
	if count == 0 {
		return query
	}
	nulls := take((count + 7) / 8)
	take(1) // says that the types follow, as they always do
	var types []byte
	for len(types) < count && len(query) > 0 {
		types = append(types, take(2)[0])
		take(number()) // the name
	}
	for i, kind := range types {
		if nulls[i/8]&(1<<(i%8)) != 0 {
			continue
		}
		size, fixed := fixedSizes[kind]
		if !fixed {
			size = number()
		}
		take(size)
	}
	return query
}
