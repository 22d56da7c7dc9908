package execlock

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

// The test binary is its own adapter.
const fakeFlag = "-fake-adapter"

func TestMain(m *testing.M) {
	if len(os.Args) > 2 && os.Args[1] == fakeFlag {
		if len(os.Args) > 3 {
			fileLock(os.Args[2], os.Args[3])
		} else {
			fake(os.Args[2])
		}
		os.Exit(0)
	}
	os.Exit(m.Run())
}

type fakeRequest struct {
	ID, Acquire          int64
	Op, Key, Owner, Mode string
	TTL                  int64 `json:"ttl_ms"`
	Wait                 int64 `json:"wait_ms"`
}

func hang() { time.Sleep(10 * time.Minute) }

// fake is a queued lock in memory. The mode, or a key that starts with "do:",
// makes it misbehave.
func fake(mode string) {
	fmt.Fprintln(os.Stderr, "last words about", os.Getenv("LOCKBENCH_REDIS"))
	end := "\n"
	switch mode {
	case "silent":
		hang()
	case "banner":
		fmt.Println("Starting up")
	case "dies":
		os.Exit(7)
	case "windows":
		fmt.Print("\uFEFF")
		end = "\r\n\r\n"
	}
	switch mode {
	case "claims":
		fmt.Println(`{"ready": true, "protocol": 1, "lease_ms": 30000}`)
	case "cancels":
		fmt.Println(`{"ready": true, "protocol": 1, "cancel": true, "shared": true, "permit": 3}`)
	default:
		fmt.Print(readyLine + end)
	}
	answer := func(id int64, fields string) { fmt.Printf(`{"id": %d, %s}%s`, id, fields, end) }
	holders := map[string]string{}
	queues := map[string][]fakeRequest{}
	waiting := map[string]bool{}
	fence := 0
	grant := func(r fakeRequest) {
		holders[r.Key] = r.Owner
		delete(waiting, r.Owner)
		answer(r.ID, fmt.Sprintf(`"ok": true, "fence": %d`, fence))
		fence++
	}
	for input := bufio.NewScanner(os.Stdin); input.Scan(); {
		var r fakeRequest
		if json.Unmarshal(input.Bytes(), &r) != nil || waiting[r.Owner] && (r.Op != "cancel" || mode != "cancels") {
			os.Exit(9)
		}
		deed, special := strings.CutPrefix(r.Key, "do:")
		switch {
		case mode == "deaf":
		case mode == "no-server":
			answer(r.ID, `"error": "connection refused"`)
		case mode == "cold" && r.Wait == warmUpWait.Milliseconds():
			answer(r.ID, `"error": "timed out while subscribing"`)
		case special:
			misbehave(deed, r, answer)
		case r.Op == "cancel":
			answer(r.ID, `"ok": true`)
			if i := slices.IndexFunc(queues[r.Key], func(q fakeRequest) bool { return q.ID == r.Acquire }); i >= 0 {
				queues[r.Key], waiting[r.Owner] = slices.Delete(queues[r.Key], i, i+1), false
				answer(r.Acquire, `"ok": false`)
			}
		case r.Op == "acquire" && holders[r.Key] == "":
			grant(r)
		case r.Op == "acquire" && r.Wait < 1000:
			answer(r.ID, `"ok": false`)
		case r.Op == "acquire":
			queues[r.Key], waiting[r.Owner] = append(queues[r.Key], r), true
		case holders[r.Key] != r.Owner:
			answer(r.ID, `"ok": false`)
		default:
			delete(holders, r.Key)
			if queue := queues[r.Key]; len(queue) > 0 {
				queues[r.Key] = queue[1:]
				grant(queue[0])
			}
			answer(r.ID, `"ok": true`)
		}
	}
	if mode == "clings" {
		hang()
	}
}

func misbehave(deed string, r fakeRequest, answer func(int64, string)) {
	switch deed {
	case "log":
		fmt.Println("INFO using", os.Getenv("LOCKBENCH_REDIS"))
	case "half":
		fmt.Print(`{"id": 1, "o`)
		fallthrough
	case "never":
		fmt.Fprintln(os.Stderr, "done")
	case "half-and-exit":
		fmt.Print(`{"id": 1, "o`)
		os.Exit(0)
	case "twice":
		answer(r.ID, `"ok": false`)
		answer(r.ID, `"ok": true`)
	case "stranger":
		answer(1_000_000, `"ok": true`)
	case "endless":
		for {
			fmt.Print(strings.Repeat("x", 1024))
		}
	case "exit":
		os.Exit(3)
	case "close":
		os.Stdout.Close()
		hang()
	case "stop-reading":
		fmt.Fprintln(os.Stderr, "done")
		hang()
	case "mode":
		answer(r.ID, fmt.Sprintf(`"error": "mode=%s."`, r.Mode))
	case "echo":
		answer(
			r.ID,
			fmt.Sprintf(`"error": "%d %d %s|%s"`, r.TTL, r.Wait, os.Getenv("LOCKBENCH_MYSQL"),
				os.Getenv("LOCKBENCH_ETCD")),
		)
	}
}
