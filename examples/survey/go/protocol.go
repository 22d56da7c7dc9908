package main

import (
	"bufio"
	"encoding/json"
	"os"
	"sync"
	"time"
)

// A release frees a hold, and tells whether it still was one.
type release func() (bool, error)

// An acquire returns nil for a wait that ran out.
type acquire func(key string, ttl, wait time.Duration) (release, error)

type request struct {
	ID             int64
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
	claims["ready"], claims["protocol"] = true, 1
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
		go func() {
			if ok, err := locks.perform(r); err != nil {
				say(message{"id": r.ID, "error": err.Error()})
			} else {
				say(message{"id": r.ID, "ok": ok})
			}
		}()
	}
	return input.Err()
}

type holds struct {
	acquire  acquire
	releases sync.Map
}

func (h *holds) perform(r request) (bool, error) {
	hold := [2]string{r.Key, r.Owner}
	if r.Op == "release" {
		if free, held := h.releases.LoadAndDelete(hold); held {
			return free.(release)()
		}
		return false, nil
	}
	free, err := h.acquire(r.Key, r.TTL*time.Millisecond, r.Wait*time.Millisecond)
	if free != nil {
		h.releases.Store(hold, free)
	}
	return free != nil, err
}
