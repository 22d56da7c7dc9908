package etcdlock

import (
	"context"
	"sync/atomic"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"

	"github.com/lockbench/lockbench/strategies"
)

type (
	onWatchKey struct{} // of a func() to call
	deletedKey struct{} // of an *int64 to set
)

type observedWatcher struct{ clientv3.Watcher }

func (w observedWatcher) Watch(ctx context.Context, key string, options ...clientv3.OpOption) clientv3.WatchChan {
	if notify, ok := ctx.Value(onWatchKey{}).(func()); ok {
		notify()
	}
	return w.Watcher.Watch(ctx, key, options...)
}

type observedKV struct{ clientv3.KV }

func (kv observedKV) Delete(
	ctx context.Context,
	key string,
	options ...clientv3.OpOption,
) (*clientv3.DeleteResponse, error) {
	response, err := kv.KV.Delete(ctx, key, options...)
	if count, ok := ctx.Value(deletedKey{}).(*int64); ok && err == nil {
		*count = response.Deleted
	}
	return response, err
}

// A counter meters calls, and the requests that start and cancel watches. It
// leaves out keep-alives, which idle sessions send as well.
type counter struct {
	meter atomic.Pointer[strategies.Meter]
}

func (c *counter) call(
	ctx context.Context,
	method string,
	request, reply any,
	conn *grpc.ClientConn,
	invoke grpc.UnaryInvoker,
	options ...grpc.CallOption,
) error {
	c.meter.Load().Sent(1)
	return invoke(ctx, method, request, reply, conn, options...)
}

func (c *counter) stream(
	ctx context.Context,
	desc *grpc.StreamDesc,
	conn *grpc.ClientConn,
	method string,
	open grpc.Streamer,
	options ...grpc.CallOption,
) (grpc.ClientStream, error) {
	stream, err := open(ctx, desc, conn, method, options...)
	if err != nil || method != etcdserverpb.Watch_Watch_FullMethodName {
		return stream, err
	}
	return countedStream{stream, c}, nil
}

type countedStream struct {
	grpc.ClientStream
	counter *counter
}

func (s countedStream) SendMsg(message any) error {
	s.counter.meter.Load().Sent(1)
	return s.ClientStream.SendMsg(message)
}
