package etcdconn

import (
	"bytes"
	"encoding/binary"
	"math"

	"google.golang.org/protobuf/encoding/protowire"
)

const (
	clientPreface   = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
	frameHeaderSize = 9
	dataFrame       = 0
	lastFrameType   = 9
	endStreamFlag   = 1
	grpcPrefixSize  = 5
)

// IsChatter tells whether a chunk of plain HTTP/2, in either direction, carries
// no message other than lease keep-alives and watch events. Headers count as
// chatter: they may travel with their message or ahead of it, and nothing
// happens until the message comes. So a call is one chunk each way.
func IsChatter(chunk []byte) bool {
	chunk = bytes.TrimPrefix(chunk, []byte(clientPreface))
	for len(chunk) >= frameHeaderSize {
		end := frameHeaderSize + int(binary.BigEndian.Uint32(chunk)>>8)
		kind, flags := chunk[3], chunk[4]
		if end > len(chunk) || kind > lastFrameType {
			return false
		}
		// A single call ends its stream. That tells a lease's revocation from its
		// keep-alive, which is the same message.
		if data := chunk[frameHeaderSize:end]; kind == dataFrame && len(data) > 0 && (flags&endStreamFlag != 0 || !isBackground(data)) {
			return false
		}
		chunk = chunk[end:]
	}
	return len(chunk) == 0
}

// isBackground goes by a message's fields, since only the compressed headers
// name its method.
func isBackground(data []byte) bool {
	const (
		keepAliveRequestID  = 1
		keepAliveResponseID = 2
		watchResponseEvents = 11
	)
	if len(data) < grpcPrefixSize {
		return false
	}
	for message := data[grpcPrefixSize:]; len(message) > 0; {
		number, kind, size := protowire.ConsumeField(message)
		if size < 0 {
			return false
		}
		if number == watchResponseEvents && kind == protowire.BytesType {
			return true
		}
		if kind == protowire.VarintType && (number == keepAliveRequestID || number == keepAliveResponseID) {
			// Other messages have a flag or a count here, far below any lease's id.
			if value, _ := protowire.ConsumeVarint(message[protowire.SizeTag(number):]); value > math.MaxUint32 {
				return true
			}
		}
		message = message[size:]
	}
	return false
}
