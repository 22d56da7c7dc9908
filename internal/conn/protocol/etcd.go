package protocol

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
	headersFrame    = 1
	lastFrameType   = 9
	endStreamFlag   = 1
	grpcPrefixSize  = 5
)

// etcd follows gRPC in plain HTTP/2. A request or a reply is a frame with a message, other
// than a lease's keep-alive or a watch event. Headers are not: they may travel with their
// message or ahead of it, and nothing happens until the message comes.
type etcd struct{ greeted bool }

func (e *etcd) request(unread []byte) (Message, error) {
	if e.greeted {
		m, err := etcdFrame(unread)
		if m.Turn != 0 {
			m.Verb, m.Shape = "call", "call"
		}
		return m, err
	}
	if len(unread) < len(clientPreface) {
		return Message{}, nil
	}
	e.greeted = true
	if !bytes.HasPrefix(unread, []byte(clientPreface)) {
		return Message{}, errUnknown
	}
	return Message{Data: unread[:len(clientPreface)]}, nil
}

func (*etcd) reply(unread []byte) (Message, error) { return etcdFrame(unread) }

func etcdFrame(unread []byte) (m Message, _ error) {
	if len(unread) < frameHeaderSize {
		return m, nil
	}
	end := frameHeaderSize + int(binary.BigEndian.Uint32(unread)>>8)
	kind, endsStream := unread[3], unread[4]&endStreamFlag != 0
	if kind > lastFrameType {
		return m, errUnknown
	} else if end > len(unread) {
		return m, nil
	}
	m.Data = unread[:end]
	// A single call ends its stream. That tells a lease's revocation from its keep-alive,
	// which is the same message. A call that fails is answered by headers alone.
	data := m.Data[frameHeaderSize:]
	isCall := kind == dataFrame && len(data) > 0 && (endsStream || !isBackground(data))
	if isCall || kind == headersFrame && endsStream {
		m.Turn = int64(binary.BigEndian.Uint32(unread[5:]))
	}
	return m, nil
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
