package etcdconn

import (
	"context"
	"sync/atomic"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// loginLife is well within the five minutes for which etcd honours a token by default.
const loginLife = time.Minute

// lastLogin lends its token to watches. The client logs in anew for each stream of
// them, which costs the server a bcrypt hash for nearly every wait for a lock. A
// call whose token was refused still logs in.
type lastLogin struct {
	clientv3.Auth
	last atomic.Pointer[login]
}

type login struct {
	response *clientv3.AuthenticateResponse
	at       time.Time
}

type forWatch struct{}

func (l *lastLogin) Authenticate(ctx context.Context, name, password string) (*clientv3.AuthenticateResponse, error) {
	last := l.last.Load()
	if last != nil && ctx.Value(forWatch{}) != nil && time.Since(last.at) < loginLife {
		return last.response, nil
	}
	response, err := l.Auth.Authenticate(ctx, name, password)
	if err == nil {
		l.last.Store(&login{response, time.Now()})
	}
	return response, err
}

type markingWatcher struct{ clientv3.Watcher }

func (w markingWatcher) Watch(ctx context.Context, key string, options ...clientv3.OpOption) clientv3.WatchChan {
	return w.Watcher.Watch(context.WithValue(ctx, forWatch{}, true), key, options...)
}
