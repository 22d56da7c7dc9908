package protocol

import (
	"encoding/binary"
	"slices"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"google.golang.org/protobuf/proto"

	"github.com/lockbench/lockbench/strategies"
)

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

func TestOnlyCallsAndTheirRepliesOfEtcdHaveATurn(t *testing.T) {
	header := &pb.ResponseHeader{ClusterId: lease, MemberId: lease, Revision: 9}
	headers, ping := frame(1, 4, []byte{0x83, 0x86}), frame(6, 0, make([]byte, 8))
	keepAlive := data(t, 0, &pb.LeaseKeepAliveRequest{ID: lease})
	for name, test := range map[string]struct {
		chunk   []byte
		routine bool
	}{
		"control frames":       {slices.Concat(frame(8, 0, make([]byte, 4)), ping), true},
		"headers alone":        {headers, true},
		"keep-alives":          {slices.Concat(keepAlive, ping, keepAlive), true},
		"a keep-alive's reply": {data(t, 0, &pb.LeaseKeepAliveResponse{Header: header, ID: lease, TTL: 2}), true},
		"a watch event": {data(t, 0,
			&pb.WatchResponse{Header: header, Events: []*mvccpb.Event{{Type: mvccpb.Event_DELETE}}}), true},
		"a revocation": {data(t, endStreamFlag, &pb.LeaseRevokeRequest{ID: lease}), false},
		"a call amid routine": {slices.Concat(keepAlive, headers,
			data(t, endStreamFlag, &pb.DeleteRangeRequest{Key: []byte("k")}), ping), false},
		"a transaction's reply": {data(t, 0, &pb.TxnResponse{Header: header, Succeeded: true}), false},
		"a deletion's reply":    {data(t, 0, &pb.DeleteRangeResponse{Header: header, Deleted: 1}), false},
	} {
		messages := Follow(strategies.Etcd).Requests(slices.Concat([]byte(clientPreface), test.chunk))
		if got := len(withTurns(messages)) == 0; got != test.routine {
			t.Errorf("%s: routine is %v", name, got)
		}
	}
}
