package service

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"path"
	"strings"
	"sync"

	"github.com/lockbench/lockbench/internal/sys/clock"
	"github.com/lockbench/lockbench/internal/sys/placeholder"
	"github.com/lockbench/lockbench/workload/httpshop"
)

// A Call is a request that a stub has answered.
type Call struct {
	// Stub is its name, and Entry the url of the entry that matched.
	Stub, Entry string
	URL, Body   string
	// Key is the Idempotency-Key header, or else something that no other call has.
	Key string
}

// stubs play the flow's outside services, for as long as the shop is open.
type stubs struct {
	// listeners has each one's, by its name.
	listeners map[string]net.Listener
	// records is set for a check. A sale makes too many calls to keep them.
	records bool

	mu    sync.Mutex
	calls []Call
	// stray describes the first call that no entry matched.
	stray string
}

func startStubs(all []httpshop.Stub, records bool) (*stubs, error) {
	s := &stubs{listeners: map[string]net.Listener{}, records: records}
	for _, stub := range all {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return s, err
		}
		s.listeners[stub.Name] = listener
		go http.Serve(listener, s.play(stub)) //nolint:errcheck // it ends with its listener
	}
	return s, nil
}

func (s *stubs) play(stub httpshop.Stub) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(io.LimitReader(r.Body, longestOutput)) // what came is what is compared
		key := cmp.Or(r.Header.Get("Idempotency-Key"), rand.Text())
		answer, found := answerTo(r, stub.Answers)
		s.mu.Lock()
		if s.records {
			s.calls = append(s.calls, Call{stub.Name, answer.URL, r.RequestURI, string(body), key})
		}
		if !found && s.stray == "" {
			s.stray = fmt.Sprintf("no entry of the stub %s matches the call %s %.80q, so it got a 404",
				stub.Name, r.Method, r.URL.Path)
		}
		s.mu.Unlock()

		_ = clock.Sleep(r.Context(), answer.Delay) // the caller has hung up
		reply := strings.ReplaceAll(answer.Reply, "{id}", idOf(key))
		if json.Valid([]byte(reply)) {
			w.Header().Set("Content-Type", "application/json")
		}
		w.WriteHeader(answer.Status)
		_, _ = io.WriteString(w, reply)
	}
}

// idOf gives calls with one key the same id. It is a number, so that it is valid JSON with or without quotes.
func idOf(key string) string {
	sum := sha256.Sum256([]byte(key))
	return fmt.Sprint(1<<49 | binary.BigEndian.Uint64(sum[:])>>15)
}

// answerTo takes a * or a {name} in an entry's url for any one part of the path.
func answerTo(r *http.Request, answers []httpshop.StubAnswer) (_ httpshop.StubAnswer, found bool) {
	for _, answer := range answers {
		pattern, query, _ := strings.Cut(answer.URL, "?")
		pattern = placeholder.Replace(pattern, func(string) (string, bool) { return "*", true })
		matches, _ := path.Match(path.Clean(pattern), path.Clean(r.URL.Path)) // a bad pattern matches nothing
		sameMethod := answer.Method == "" || strings.EqualFold(answer.Method, r.Method)
		if matches && sameMethod && strings.Contains(r.URL.RawQuery, query) {
			return answer, true
		}
	}
	return httpshop.StubAnswer{Status: http.StatusNotFound}, false
}

func (s *stubs) close() {
	for _, listener := range s.listeners {
		_ = listener.Close()
	}
}

// TakeCalls returns the calls that the stubs of a Tapped site have had since it was last called.
func (s *Site) TakeCalls() []Call {
	stubs := s.stubs
	stubs.mu.Lock()
	defer stubs.mu.Unlock()
	calls := stubs.calls
	stubs.calls = nil
	return calls
}

// StrayCall describes the first call that no entry of a stub has matched. It is empty if there was none.
func (s *Site) StrayCall() string {
	s.stubs.mu.Lock()
	defer s.stubs.mu.Unlock()
	return s.private(s.stubs.stray)
}
