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

func openShop(t *testing.T, config Config) *Shop {
	t.Helper()
	config.Sold, config.SoldOut = "placed", "gone"
	shop, err := Open(config, Options{Meter: &strategies.Meter{}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = shop.Close() })
	return shop
}

func wantOutcome(t *testing.T, shop *Shop, want workload.Outcome, wantErr string) {
	t.Helper()
	result := shop.NewVisit([]string{"42"}, 3).Buy(t.Context(), 0)
	got, err := result.Outcome, result.Err
	if got != want || (err == nil) != (wantErr == "") ||
		err != nil && (!strings.Contains(err.Error(), wantErr) || strings.Contains(err.Error(), "hunter2")) {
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
		"huge": {replying(200, "placed"+strings.Repeat(" ", httpconn.LongestReply)), workload.Unknown,
			"longer than"},
		"cut short": {func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "100")
			fmt.Fprint(w, "placed")
		}, workload.Unknown, "no whole reply"},
	} {
		t.Run(name, func(t *testing.T) {
			s := serve(t, c.handler)
			shop := openShop(t, Config{URLs: []string{s.URL + "?key=hunter2"}})
			for range 2 {
				wantOutcome(t, shop, c.want, c.err)
			}
			if sent, _ := shop.options.Meter.Totals(); s.requests.Load() != 2 || sent != 2 {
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
	shop := openShop(t, Config{URLs: []string{s.URL}})
	shop.options.Wait = 100 * time.Millisecond
	got := Result{Outcome: workload.Failed}
	for got.Outcome == workload.Failed && s.requests.Load() == 0 { // a busy machine may not even connect in time
		got = shop.NewVisit([]string{"1"}, 0).Buy(t.Context(), 0)
	}
	if got.Outcome != workload.Unknown || !strings.Contains(got.Err.Error(), "within 100ms") {
		t.Errorf("%+v", got)
	}
}

func TestARefusingServiceFails(t *testing.T) {
	s := serve(t, replying(200, "placed"))
	shop := openShop(t, Config{URLs: []string{s.URL}})
	wantOutcome(t, shop, workload.Sold, "")
	s.Close()
	wantOutcome(t, shop, workload.Failed, "cannot connect")
	err := openShop(t, Config{URLs: []string{s.URL + "?hunter2"}}).Reach(t.Context())
	if err == nil || strings.Contains(err.Error(), "hunter2") ||
		!strings.Contains(err.Error(), "is the service running") {
		t.Error(err)
	}
}

// An http.Client would send each of these again.
func TestARequestThatLosesItsKeptConnectionIsNotSentAgain(t *testing.T) {
	for _, config := range []Config{{}, {Method: "post", Headers: []string{"Idempotency-Key: {buyer}"}}} {
		var used sync.Map
		s := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if _, kept := used.LoadOrStore(r.RemoteAddr, true); kept {
				panic(http.ErrAbortHandler)
			}
			fmt.Fprint(w, "placed")
		})
		config.URLs = []string{s.URL}
		shop := openShop(t, config)
		var got Result
		attempts := int64(0)
		for ; got.Outcome == workload.Sold; attempts++ { // until the pool trusts the server to keep connections
			got = shop.NewVisit([]string{"1"}, 0).Buy(t.Context(), 0)
		}
		if got.Outcome != workload.Unknown || !strings.Contains(got.Err.Error(), "no whole reply") {
			t.Errorf("%+v", got)
		}
		if s.requests.Load() != attempts || s.connections.Load() != attempts-1 {
			t.Errorf("%d requests on %d connections for %d attempts", s.requests.Load(), s.connections.Load(), attempts)
		}
		shop.Disconnect()
		wantOutcome(t, shop, workload.Sold, "")
	}
}

func TestCancellingStopsOnlyWhatIsNotSent(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	s := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		cancel()
		fmt.Fprint(w, "placed")
	})
	shop := openShop(t, Config{URLs: []string{s.URL}})
	for _, want := range []workload.Outcome{workload.Sold, workload.GaveUp} {
		got := shop.NewVisit([]string{"1"}, 0).Buy(ctx, 0)
		if got.Outcome != want || got.Err != nil ||
			s.requests.Load() != 1 {
			t.Errorf("got %+v after %d requests; want %v", got, s.requests.Load(), want)
		}
	}
	wantOutcome(t, shop, workload.Sold, "")
}

func TestTheRequestArrivesAsItWasTyped(t *testing.T) {
	seen := make(chan string, 1)
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		user, password, _ := r.BasicAuth()
		seen <- fmt.Sprintln(r.Method, r.Host, r.URL.Path, r.URL.Query(), r.Header["X-User"],
			r.Header.Get("Content-Type"), user, password, string(body))
		fmt.Fprint(w, "placed")
	})
	shop := openShop(t, Config{
		URLs:    []string{" me:p%40ss@" + s.Listener.Addr().String() + "/a b/{item}?u={buyer}&q=é %26 {x}"},
		Headers: []string{"x-user:{buyer} $1 %s", "X-User: 2", "Host: shop.test"},
		Body:    `{"user": {buyer}, "note": "$(x) {other}"}`,
	})
	wantOutcome(t, shop, workload.Sold, "")
	want := `POST shop.test /a b/3 map[q:[é & {x}] u:[42]] [42 $1 %s 2] application/json me p@ss {"user": 42, ` +
		`"note": "$(x) {other}"}` + "\n"
	if got := <-seen; got != want {
		t.Errorf("got  %swant %s", got, want)
	}
}

func TestConnectionsMadeBeforehandAreUsedOrClosed(t *testing.T) {
	closed := make(chan struct{}, 10)
	busy := serve(t, replying(200, "placed"))
	spare := httptest.NewUnstartedServer(nil)
	spare.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateClosed {
			closed <- struct{}{}
		}
	}
	spare.Start()
	defer spare.Close()
	shop := openShop(t, Config{URLs: []string{busy.URL, spare.URL}})
	shop.Connect(t.Context(), 1)
	wantOutcome(t, shop, workload.Sold, "")
	<-closed
	if got := busy.connections.Load(); got != 1 {
		t.Errorf("one request took %d connections", got)
	}
}

func TestHTTPSNeedsATrustedCertificate(t *testing.T) {
	s := httptest.NewTLSServer(replying(200, "placed"))
	defer s.Close()
	config := Config{URLs: []string{s.URL}, Sold: "placed"}
	if err := openShop(t, config).Reach(t.Context()); err == nil || !strings.Contains(err.Error(), "--tls-ca") {
		t.Error(err)
	}
	config.TLSCA = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw})
	wantOutcome(t, openShop(t, config), workload.Sold, "")
}

func TestPatternsMatchWhatAPersonWouldRead(t *testing.T) {
	for name, c := range map[string]struct{ pattern, contentType, body string }{
		"GBK":               {"^下单成功$", "text/plain; charset=GBK", "\xcf\xc2\xb5\xa5\xb3\xc9\xb9\xa6"},
		"a charset in HTML": {"下单成功", "text/html", `<meta charset="gbk">` + "\xcf\xc2\xb5\xa5\xb3\xc9\xb9\xa6"},
		"Latin-1":           {"réservé", "text/plain;charset=ISO-8859-1", "r\xe9serv\xe9"},
		"undeclared UTF-8":  {"réservé", "text/html", strings.Repeat(" ", 2000) + "réservé"},
		"JSON's escapes": {`"下单 🎉 a/b \\.0041"`, "application/json",
			`{"m": "\u4e0b\u5355 \ud83c\udf89 a\/b \u005cu0041"}`},
		"escapes spelt out":  {`\\u4e0b`, "application/json", `"\u4e0b"`},
		"a final line break": {"^1$", "text/plain", "1\r\n"},
	} {
		s := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", c.contentType)
			fmt.Fprint(w, c.body)
		})
		shop, err := Open(Config{URLs: []string{s.URL}, Sold: c.pattern}, Options{})
		if err != nil {
			t.Fatal(err)
		}
		if got := shop.NewVisit([]string{"1"}, 0).Buy(t.Context(), 0); got.Outcome != workload.Sold {
			t.Errorf("%s: %+v", name, got)
		}
		_ = shop.Close()
	}
}
