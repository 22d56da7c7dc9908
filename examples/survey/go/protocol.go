package main

import (
	"context"
	"encoding/json"
	"log"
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
func serve(renewed bool, connect func(ttl time.Duration) acquire) {
	say(message{"ready": true, "protocol": 1, "cancel": true, "renewed": renewed, "reentrant": false})
	var take acquire
	// cancels are those of the open acquires, by ID; releases those of the holds, by key and owner.
	var cancels, releases sync.Map
	for input := json.NewDecoder(os.Stdin); input.More(); {
		var r request
		check(input.Decode(&r))
		if take == nil {
			take = connect(r.TTL * time.Millisecond)
		}
		hold := [2]string{r.Key, r.Owner}
		switch r.Op {
		case "acquire":
			ctx, cancel := context.WithCancel(context.Background())
			cancels.Store(r.ID, cancel)
			go func() {
				free, err := take(ctx, r.Key, r.TTL*time.Millisecond, r.Wait*time.Millisecond)
				cancels.Delete(r.ID)
				if free != nil {
					releases.Store(hold, free)
				}
				r.answer(free != nil, err)
			}()
		case "cancel":
			cancel, open := cancels.Load(r.Acquire)
			if open {
				cancel.(context.CancelFunc)()
			}
			r.answer(open, nil)
		case "release":
			if free, held := releases.LoadAndDelete(hold); held {
				go func() { r.answer(free.(release)()) }()
			} else {
				r.answer(false, nil)
			}
		}
	}
}

func (r request) answer(ok bool, err error) {
	if err != nil {
		say(message{"id": r.ID, "error": err.Error()})
	} else {
		say(message{"id": r.ID, "ok": ok})
	}
}

// say writes a line in one piece, so many may call it at once.
func say(m message) { check(json.NewEncoder(os.Stdout).Encode(m)) }

// check ends the adapter on an error that is not one request's.
func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
