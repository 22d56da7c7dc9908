package httpshop

import (
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lockbench/lockbench/internal/conn/httpconn"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/workload"
)

type service struct {
	*httptest.Server
	requests, connections atomic.Int64
}

func serve(t *testing.T, handler http.HandlerFunc) *service {
	s := &service{}
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.requests.Add(1)
		handler(w, r)
	}))
	s.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			s.connections.Add(1)
		}
	}
	s.Start()
	t.Cleanup(s.Close)
	return s
}

func replying(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func openShop(t *testing.T, config Config, connections int) *Shop {
	t.Helper()
	config.Sold, config.SoldOut = "placed", "gone"
	shop, err := Open(t.Context(), config, connections, &strategies.Meter{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = shop.Close() })
	return shop
}

func wantOutcome(t *testing.T, shop *Shop, attempt workload.Attempt, want workload.Outcome, wantErr string) {
	t.Helper()
	got, err := shop.Sell(t.Context(), &attempt)
	if got != want || (err == nil) != (wantErr == "") || err != nil && (!strings.Contains(err.Error(), wantErr) || strings.Contains(err.Error(), "hunter2")) {
		t.Errorf("got %v, %v; want %v, %q", got, err, want, wantErr)
	}
}

func TestOnlyAClearReplyIsASale(t *testing.T) {
	for name, c := range map[string]struct {
		handler http.HandlerFunc
		want    workload.Outcome
		err     string
	}{
		"sold":            {replying(201, "placed"), workload.Sold, ""},
		"sold out":        {replying(200, "gone"), workload.SoldOut, ""},
		"sold out as 409": {replying(409, "gone"), workload.SoldOut, ""},
		"500":             {replying(500, "placed"), workload.Unknown, "500"},
		"503":             {replying(503, "gone"), workload.Unknown, "503"},
		"403":             {replying(403, "not placed"), workload.Unknown, "403"},
		"both":            {replying(200, "placed, gone"), workload.Unknown, "both"},
		"neither":         {replying(200, "hunter2"), workload.Unknown, "neither"},
		"redirect":        {replying(307, ""), workload.Unknown, "redirect"},
		"huge":            {replying(200, "placed"+strings.Repeat(" ", httpconn.LongestReply)), workload.Unknown, "longer than"},
		"cut short": {func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "100")
			fmt.Fprint(w, "placed")
		}, workload.Unknown, "no whole reply"},
	} {
		t.Run(name, func(t *testing.T) {
			s := serve(t, c.handler)
			shop := openShop(t, Config{URLs: []string{s.URL + "?key=hunter2"}}, 1)
			for range 2 {
				wantOutcome(t, shop, workload.Attempt{}, c.want, c.err)
			}
			if sent, _ := shop.meter.Totals(); s.requests.Load() != 2 || sent != 2 {
				t.Errorf("2 attempts: %d requests arrived, %d were counted", s.requests.Load(), sent)
			}
		})
	}
}

func TestAHangingServiceIsUnknown(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "placed")
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	})
	wantOutcome(t, openShop(t, Config{URLs: []string{s.URL}}, 1), workload.Attempt{Wait: 100 * time.Millisecond}, workload.Unknown, "within 100ms")
}

func TestARefusingServiceFails(t *testing.T) {
	s := serve(t, replying(200, "placed"))
	shop := openShop(t, Config{URLs: []string{s.URL}}, 1)
	wantOutcome(t, shop, workload.Attempt{}, workload.Sold, "")
	s.Close()
	time.Sleep(2 * time.Millisecond) // a connection that was just used is not looked at
	wantOutcome(t, shop, workload.Attempt{}, workload.Failed, "cannot connect")
	if _, err := Open(t.Context(), Config{URLs: []string{s.URL + "?hunter2"}, Sold: "x"}, 9, nil); err == nil || strings.Contains(err.Error(), "hunter2") || !strings.Contains(err.Error(), "is the service running") {
		t.Error(err)
	}
}

// An http.Client would send each of these again.
func TestARequestThatLosesItsKeptConnectionIsNotSentAgain(t *testing.T) {
	for _, config := range []Config{{}, {Method: "post", Headers: []string{"Idempotency-Key: {buyer}"}}} {
		var seen atomic.Int64
		s := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			if seen.Add(1) == 2 {
				panic(http.ErrAbortHandler)
			}
			fmt.Fprint(w, "placed")
		})
		config.URLs = []string{s.URL}
		shop := openShop(t, config, 1)
		wantOutcome(t, shop, workload.Attempt{}, workload.Sold, "")
		wantOutcome(t, shop, workload.Attempt{}, workload.Unknown, "no whole reply")
		wantOutcome(t, shop, workload.Attempt{}, workload.Sold, "")
		if s.requests.Load() != 3 {
			t.Errorf("%d requests for 3 attempts", s.requests.Load())
		}
	}
}

func TestCancellingStopsOnlyWhatIsNotSent(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	s := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		cancel()
		fmt.Fprint(w, "placed")
	})
	shop := openShop(t, Config{URLs: []string{s.URL}}, 1)
	for _, want := range []workload.Outcome{workload.Sold, workload.GaveUp} {
		if got, err := shop.Sell(ctx, &workload.Attempt{}); got != want || err != nil || s.requests.Load() != 1 {
			t.Errorf("got %v, %v after %d requests; want %v", got, err, s.requests.Load(), want)
		}
	}
	wantOutcome(t, shop, workload.Attempt{}, workload.Sold, "")
}

func TestTheRequestArrivesAsItWasTyped(t *testing.T) {
	seen := make(chan string, 1)
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		user, password, _ := r.BasicAuth()
		seen <- fmt.Sprintln(r.Method, r.Host, r.URL.Path, r.URL.Query(), r.Header["X-User"], r.Header.Get("Content-Type"), user, password, string(body))
		fmt.Fprint(w, "placed")
	})
	shop := openShop(t, Config{
		URLs:    []string{" me:p%40ss@" + s.Listener.Addr().String() + "/a b/{item}?u={buyer}&q=é %26 {x}"},
		Headers: []string{"x-user:{buyer} $1 %s", "X-User: 2", "Host: shop.test"},
		Body:    `{"user": {buyer}, "note": "$(x) {other}"}`,
	}, 1)
	wantOutcome(t, shop, workload.Attempt{Order: workload.Order{Item: 3, Person: 42}}, workload.Sold, "")
	want := `POST shop.test /a b/3 map[q:[é & {x}] u:[42]] [42 $1 %s 2] application/json me p@ss {"user": 42, "note": "$(x) {other}"}` + "\n"
	if got := <-seen; got != want {
		t.Errorf("got  %swant %s", got, want)
	}
}

func TestBuyersAreDistinctAndSpreadOverConnectionsMadeBeforehand(t *testing.T) {
	for _, each := range []int{1, 4} {
		var buyers sync.Map
		handler := func(w http.ResponseWriter, r *http.Request) {
			if _, again := buyers.LoadOrStore(r.URL.RawQuery, true); !again {
				fmt.Fprint(w, "placed")
			}
		}
		a, b := serve(t, handler), serve(t, handler)
		const processes, rounds = 2, 3
		for process := range processes {
			shop := openShop(t, Config{URLs: []string{a.URL + "?{buyer}", b.URL + "?{buyer}"}}, each)
			for i := range each * rounds {
				wantOutcome(t, shop, workload.Attempt{Buyer: process + i%each*processes}, workload.Sold, "")
			}
		}
		for _, s := range []*service{a, b} {
			if got := s.requests.Load(); got != int64(each*rounds) || s.connections.Load() > int64(max(2, each)) {
				t.Errorf("%d buyers in each process: an instance got %d requests over %d connections", each, got, s.connections.Load())
			}
		}
	}
}

func TestAPersonsClicksReachDifferentInstances(t *testing.T) {
	a, b := serve(t, replying(200, "placed")), serve(t, replying(200, "placed"))
	shop := openShop(t, Config{URLs: []string{a.URL, b.URL}}, 2)
	for buyer := range 2 {
		wantOutcome(t, shop, workload.Attempt{Order: workload.Order{Person: 1}, Buyer: buyer}, workload.Sold, "")
	}
	if a.requests.Load() != 1 || b.requests.Load() != 1 {
		t.Errorf("got %d and %d", a.requests.Load(), b.requests.Load())
	}
}

func TestHTTPSNeedsATrustedCertificate(t *testing.T) {
	s := httptest.NewTLSServer(replying(200, "placed"))
	defer s.Close()
	config := Config{URLs: []string{s.URL}, Sold: "placed"}
	if _, err := Open(t.Context(), config, 1, nil); err == nil || !strings.Contains(err.Error(), "--tls-ca") {
		t.Error(err)
	}
	config.TLSCA = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw})
	shop, err := Open(t.Context(), config, 1, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer shop.Close()
	wantOutcome(t, shop, workload.Attempt{}, workload.Sold, "")
}
