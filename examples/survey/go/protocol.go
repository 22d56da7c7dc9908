package main

import (
	"bufio"
	"context"
	"encoding/json"
	"os"
	"sync"
	"time"
)

// A release frees a hold, and tells whether it still was one.
type release func() (bool, error)

// An acquire returns nil for a wait that ran out, or that ended with ctx. After a grant
// ctx stays alive until the release, since some locks tie the hold to it.
type acquire func(ctx context.Context, key string, ttl, wait time.Duration) (release, error)

type request struct {
	ID, Acquire    int64
	Op, Key, Owner string
	TTL            time.Duration `json:"ttl_ms"`
	Wait           time.Duration `json:"wait_ms"`
}

type message map[string]any

// serve speaks the protocol of lockbench --exec. It connects at the first request,
// since some clients take the lease as a setting.
func serve(claims message, connect func(ttl time.Duration) (acquire, error)) error {
	output := json.NewEncoder(os.Stdout)
	var speaking sync.Mutex
	say := func(m message) {
		speaking.Lock()
		defer speaking.Unlock()
		_ = output.Encode(m) // the input ends too if lockbench has gone
	}
	claims["ready"], claims["protocol"], claims["cancel"] = true, 1, true
	say(claims)

	var locks holds
	input := bufio.NewScanner(os.Stdin)
	for input.Scan() {
		var r request
		err := json.Unmarshal(input.Bytes(), &r)
		if err == nil && locks.acquire == nil {
			locks.acquire, err = connect(r.TTL * time.Millisecond)
		}
		if err != nil {
			return err
		}
		ctx, cancel := context.WithCancel(context.Background())
		if r.Op == "acquire" {
			locks.cancels.Store(r.ID, cancel) // before the next line is read, which may cancel it
		}
		go func() {
			if ok, err := locks.perform(ctx, cancel, r); err != nil {
				say(message{"id": r.ID, "error": err.Error()})
			} else {
				say(message{"id": r.ID, "ok": ok})
			}
		}()
	}
	return input.Err()
}

type holds struct {
	acquire acquire
	// cancels are those of the open acquires, by ID; releases those of the holds, by key and owner.
	cancels, releases sync.Map
}

func (h *holds) perform(ctx context.Context, cancel context.CancelFunc, r request) (bool, error) {
	hold := [2]string{r.Key, r.Owner}
	if r.Op == "acquire" {
		free, err := h.acquire(ctx, r.Key, r.TTL*time.Millisecond, r.Wait*time.Millisecond)
		h.cancels.Delete(r.ID)
		if free == nil {
			cancel()
			return false, err
		}
		h.releases.Store(hold, release(func() (bool, error) {
			defer cancel()
			return free()
		}))
		return true, nil
	}
	defer cancel()
	if r.Op == "cancel" {
		cancelAcquire, open := h.cancels.Load(r.Acquire)
		if open {
			cancelAcquire.(context.CancelFunc)()
		}
		return open, nil
	}
	if free, held := h.releases.LoadAndDelete(hold); held {
		return free.(release)()
	}
	return false, nil
}
