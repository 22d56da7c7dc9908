package etcdconn

import (
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"google.golang.org/protobuf/proto"
)

func TestEndpointsAreNormalized(t *testing.T) {
	for address, want := range map[string]string{
		"a, b:1":                        "http://a:2379,http://b:1",
		"https://ann:x@a:1/,https://b/": "https://ann:x@a:1,https://b:2379",
	} {
		if list, err := Parse(address); err != nil || list.String() != want {
			t.Errorf("Parse(%q) = %q, %v; want %q", address, list, err, want)
		}
	}
	for _, address := range []string{"redis://ann:s3cret@a", "http://a/v3", "http://a,https://b", "ann:s3cret"} {
		if _, err := Parse(address); err == nil || !strings.Contains(err.Error(), "host:port") || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("Parse(%q): %v", address, err)
		}
	}
}

func frame(kind, flags byte, payload []byte) []byte {
	head := binary.BigEndian.AppendUint32(nil, uint32(len(payload))<<8|uint32(kind))
	return slices.Concat(head, []byte{flags, 0, 0, 0, 1}, payload)
}

func data(t testing.TB, flags byte, message proto.Message) []byte {
	encoded, err := proto.Marshal(message)
	if err != nil {
		t.Fatal(err)
	}
	return frame(dataFrame, flags, append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(encoded))), encoded...))
}

const lease = 0x694d77aa9e38260f

func TestOnlyCallsAndTheirRepliesAreNotChatter(t *testing.T) {
	header := &pb.ResponseHeader{ClusterId: lease, MemberId: lease, Revision: 9}
	headers, ping := frame(1, 4, []byte{0x83, 0x86}), frame(6, 0, make([]byte, 8))
	keepAlive := data(t, 0, &pb.LeaseKeepAliveRequest{ID: lease})
	for name, test := range map[string]struct {
		chunk   []byte
		chatter bool
	}{
		"the preface":           {slices.Concat([]byte(clientPreface), frame(4, 0, nil)), true},
		"control frames":        {slices.Concat(frame(8, 0, make([]byte, 4)), ping), true},
		"headers alone":         {headers, true},
		"keep-alives":           {slices.Concat(keepAlive, ping, keepAlive), true},
		"a keep-alive's reply":  {data(t, 0, &pb.LeaseKeepAliveResponse{Header: header, ID: lease, TTL: 2}), true},
		"a watch event":         {data(t, 0, &pb.WatchResponse{Header: header, Events: []*mvccpb.Event{{Type: mvccpb.Event_DELETE}}}), true},
		"a revocation":          {data(t, endStreamFlag, &pb.LeaseRevokeRequest{ID: lease}), false},
		"a call amid chatter":   {slices.Concat(keepAlive, headers, data(t, endStreamFlag, &pb.DeleteRangeRequest{Key: []byte("k")}), ping), false},
		"a transaction's reply": {data(t, 0, &pb.TxnResponse{Header: header, Succeeded: true}), false},
		"a deletion's reply":    {data(t, 0, &pb.DeleteRangeResponse{Header: header, Deleted: 1}), false},
		"half a frame":          {keepAlive[:12], false},
	} {
		if got := IsChatter(test.chunk); got != test.chatter {
			t.Errorf("%s: chatter is %v", name, got)
		}
	}
}

func FuzzChatterNeverHidesTheCallAfterIt(f *testing.F) {
	f.Add(data(f, 0, &pb.LeaseKeepAliveRequest{ID: lease}))
	call := data(f, endStreamFlag, &pb.TxnRequest{})
	f.Fuzz(func(t *testing.T, chunk []byte) {
		if IsChatter(chunk) && IsChatter(slices.Concat(chunk, call)) {
			t.Errorf("%x hides a call", chunk)
		}
	})
}
