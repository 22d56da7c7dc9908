package protocol

import (
	"cmp"
	"encoding/binary"
)

// zookeeper follows packets that have their length and then, after the handshake, the
// request's id. Pings, logins and notifications have negative ids.
type zookeeper struct{ connected, accepted bool }

var zookeeperVerbs = map[int32]string{
	1: "create", 15: "create", 19: "create", 2: "delete", 3: "exists", 4: "getData", 5: "setData",
	8: "getChildren", 12: "getChildren", 9: "sync", 14: "multi", 17: "checkWatches", 18: "removeWatches",
	-11: "closeSession",
}

func zookeeperPacket(unread []byte, afterHandshake *bool) (m Message, _ error) {
	if len(unread) < 4 {
		return m, nil
	}
	length := binary.BigEndian.Uint32(unread)
	if length < 8 || length > largestMessage {
		return m, errUnknown
	} else if int(length)+4 > len(unread) {
		return m, nil
	}
	m.Data = unread[:length+4]
	if *afterHandshake {
		m.Turn = max(0, int64(int32(binary.BigEndian.Uint32(unread[4:]))))
	}
	*afterHandshake = true
	return m, nil
}

func (z *zookeeper) request(unread []byte) (Message, error) {
	m, err := zookeeperPacket(unread, &z.connected)
	if m.Turn != 0 {
		m.Verb = cmp.Or(zookeeperVerbs[int32(binary.BigEndian.Uint32(unread[8:]))], "request")
		m.Shape = m.Verb
	}
	return m, err
}

func (z *zookeeper) reply(unread []byte) (Message, error) {
	return zookeeperPacket(unread, &z.accepted)
}
