package zkconn

import (
	"encoding/binary"
	"slices"
	"strings"
	"testing"
)

func TestAConnectStringIsNormalized(t *testing.T) {
	for address, want := range map[string]string{
		"a,b:2182/apps/shop/":   "a:2181,b:2182/apps/shop",
		"zk://ann:x@a:1,b:2/m":  "ann:x@a:1,b:2/m",
		"zookeeper://localhost": "localhost:2181",
	} {
		if list, err := Parse(address); err != nil || list.String() != want {
			t.Errorf("Parse(%q) = %q, %v; want %q", address, list, err, want)
		}
	}
	for _, address := range []string{"redis://ann:s3cret@a", "a//b", "a/../b", "a/b%00", "ann:s3cret"} {
		if _, err := Parse(address); err == nil || !strings.Contains(err.Error(), "host:port") || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("Parse(%q): %v", address, err)
		}
	}
}

func packet(id int32, bodySize int) []byte {
	head := binary.BigEndian.AppendUint32(nil, uint32(4+bodySize))
	return append(binary.BigEndian.AppendUint32(head, uint32(id)), make([]byte, bodySize)...)
}

func TestOnlyPingsAndNotificationsAreChatter(t *testing.T) {
	ping, pong, notification, reply := packet(pingID, 4), packet(pingID, 12), packet(notificationID, 40), packet(7, 12)
	for _, chunk := range [][]byte{ping, pong, notification, slices.Concat(pong, notification)} {
		if !IsChatter(chunk) {
			t.Errorf("%x is not chatter", chunk)
		}
	}
	for _, chunk := range [][]byte{reply, slices.Concat(pong, reply), slices.Concat(reply, pong), slices.Concat(pong, reply[:4]), pong[:9]} {
		if IsChatter(chunk) {
			t.Errorf("%x is chatter", chunk)
		}
	}
}

func FuzzChatterNeverHidesTheRequestAfterIt(f *testing.F) {
	f.Add(packet(pingID, 4))
	f.Fuzz(func(t *testing.T, chunk []byte) {
		if IsChatter(chunk) && IsChatter(slices.Concat(chunk, packet(1, 4))) {
			t.Errorf("%x hides a request", chunk)
		}
	})
}
