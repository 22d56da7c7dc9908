package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
)

// serveOneAtATime has one worker, which waits on each connection for its request, as gunicorn's do.
func serveOneAtATime(t *testing.T) (url string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			if _, err := http.ReadRequest(bufio.NewReader(conn)); err == nil {
				_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 6\r\n\r\nbought")
			}
			_ = conn.Close()
		}
	}()
	return "http://" + listener.Addr().String()
}

// One idle connection would stop such a server, and every other request would time out.
func TestNoIdleConnectionHoldsUpAServerWithOneWorker(t *testing.T) {
	t.Parallel()
	for _, load := range []string{"--rate 40 --duration 250ms", "--clients 5 --ramp 200ms", "--clients 5",
		"--clients 3 --duration 200ms"} {
		trial := sell(t, load+" --procs 2 --sold bought --wait 10s", "--url", serveOneAtATime(t), "--url",
			serveOneAtATime(t)).Results[0].Trials[0]
		if len(trial.Errors) > 0 || trial.Outcomes.Sold == 0 {
			t.Errorf("%s: %+v, %v", load, trial.Outcomes, trial.Errors)
		}
	}
}

func TestAnOpenLoopTakesAsManyConnectionsAsItNeedsOrSaysThatItWasTheLimit(t *testing.T) {
	t.Parallel()
	for load, needed := range map[string]int64{"--rate 400 --duration 2s": 300,
		"--rate 20000 --duration 20ms --clients 10": 10} {
		capped := needed == 10
		var open atomic.Int64
		enough := make(chan struct{})
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			if open.Add(1) == needed {
				close(enough)
			}
			select { // nobody is answered until that many wait at once
			case <-enough:
				fmt.Fprint(w, "bought")
			case <-t.Context().Done():
			}
		}))
		t.Cleanup(server.Close)
		trial := sell(t, load+" --arrivals even --procs 1 --sold bought --url "+server.URL).Results[0].Trials[0]
		if len(trial.Errors) > 0 || trial.GeneratorLimited != capped {
			t.Errorf("%q: limited %t, %v, %v", load, trial.GeneratorLimited, trial.Errors, trial.Warnings)
		} else if capped {
			expectText(t, fmt.Sprint(trial.Warnings), "lockbench, not the service, was the limit", "raise --clients")
		}
	}
}
