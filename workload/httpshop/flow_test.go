package httpshop

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lockbench/lockbench/workload"
)

var sells = Match{Pattern: "placed"}

func openFlow(t *testing.T, url string, options Options, steps ...Step) *Shop {
	t.Helper()
	for i := range steps {
		steps[i].Name = fmt.Sprint("step ", i+1)
	}
	shop, err := Open(Config{URLs: []string{url}, Flow: &Flow{Steps: steps}}, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = shop.Close() })
	return shop
}

func buy(t *testing.T, shop *Shop) Result {
	visit := shop.NewVisit([]string{"42"}, 0)
	if result := visit.Steps(t.Context(), 0, 0, shop.race); result.Ended {
		return result
	}
	return visit.Buy(t.Context(), 0)
}

func TestEachKindOfCaptureStaysTextWhereItLands(t *testing.T) {
	seen := make(chan string, 1)
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch r.URL.Path {
		case "/shop/login":
			w.Header().Set("X-Token", "t 1")
			w.Header().Set("Set-Cookie", `csrf="c2"`)
			http.Redirect(w, r, "home", http.StatusFound)
		case "/shop/home":
			fmt.Fprint(
				w,
				`{"carts": [{"id": 9007199254740993, "note": "a\"b&c\r\nX: {token}"}], "html": "<i v=\u0027r3\u0027>"}`,
			)
		default:
			seen <- fmt.Sprintf("%s|%q|%s|%s|%s", r.URL.Path, r.FormValue("note"), r.Header.Get("Note"),
				r.Header.Get("X"), body)
			fmt.Fprint(w, "placed")
		}
	})
	shop := openFlow(
		t,
		s.URL+"/shop/",
		Options{},
		Step{URL: "login", Captures: []Capture{
			{
				Name:   "token",
				Source: "header",
				Query:  "x-token",
			},
			{Name: "csrf", Source: "cookie", Query: "csrf"},
			{Name: "word", Source: "regex", Query: `v='(\w+)'`},
			{Name: "id", Source: "json", Query: "$.carts[0].id"},
			{Name: "note", Source: "json", Query: "carts.0.note"},
		}},
		Step{
			URL:     "/{token}/{csrf}/{word}?note={note}",
			Headers: []string{"Note: {note}"},
			Body:    `{"query": "buy(id: {id}) {code}", "note": {note}}`,
			Sold:    sells,
		},
	)
	if got := buy(t, shop); got.Outcome != workload.Sold {
		t.Fatal(got)
	}
	want := `/shop/t 1/c2/r3|"a\"b&c\r\nX: {token}"|a"b&c  X: {token}||{"query": "buy(id: 9007199254740993) ` +
		`{code}", "note": "a\"b\u0026c\r\nX: {token}"}`
	if got := <-seen; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestCookiesAreEachPersonsOwnAndFollowTheirRules(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/login":
			for _, line := range []string{"me=" + r.FormValue("u") + "; Secure; Domain=shop.test", `cart={"a":1}`,
				"admin=1; Path=/admin", "old=1", "typed=new"} {
				w.Header().Add("Set-Cookie", line)
			}
		case "/forget":
			w.Header().Add("Set-Cookie", "old=; Max-Age=0")
		default:
			if got := r.Header["Cookie"]; len(got) == 1 &&
				got[0] == "other=1; me="+r.FormValue("u")+`; cart={"a":1}; typed=new` {
				fmt.Fprint(w, "placed")
			}
		}
	})
	shop := openFlow(t, s.URL, Options{}, Step{URL: "/login?u={buyer}"}, Step{URL: "/forget"},
		Step{URL: "/buy?u={buyer}", Headers: []string{"Cookie: typed=stale; other=1"}, Together: true, Sold: sells})
	ann, bob := shop.NewVisit([]string{"ann"}, 0), shop.NewVisit([]string{"bob"}, 0)
	ann.Steps(t.Context(), 0, 0, shop.race)
	bob.Steps(t.Context(), 0, 0, shop.race)
	for name, visit := range map[string]*Visit{"ann": ann, "her second click": ann.Clone(), "bob": bob} {
		if got := visit.Buy(t.Context(), 0); got.Outcome != workload.Sold {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

func TestARedirectIsFollowedOnlyWithinTheService(t *testing.T) {
	elsewhere := serve(t, replying(200, "placed"))
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		var status int
		body, _ := io.ReadAll(r.Body)
		if _, err := fmt.Sscan(r.URL.Query().Get("status"), &status); err == nil {
			w.Header().Set("Location", strings.Replace(r.URL.Query().Get("to"), "SELF", r.Host, 1))
			w.WriteHeader(status)
			return
		}
		fmt.Fprintf(w, "%s %s.", r.Method, body)
	})
	other := elsewhere.Listener.Addr().String()
	for query, want := range map[string]string{
		"status=303&to=/done":                 "",
		"status=302&to=http://SELF/done":      "",
		"status=307&to=/done":                 "matches neither", // a POST again
		"status=302&to=http://" + other:       "leaves the service",
		"status=307&to=//" + other:            "leaves the service",
		"status=302&to=http://SELF@" + other:  "leaves the service",
		"status=302&to=?status=302%26to=%23x": "more than 10 times",
	} {
		got := buy(
			t,
			openFlow(t, s.URL, Options{},
				Step{URL: "/?" + query, Body: "a=1", Sold: Match{Pattern: `^GET \.$|placed`}}),
		)
		if (got.Outcome == workload.Sold) != (want == "") || !strings.Contains(fmt.Sprint(got.Err), want) {
			t.Errorf("%s: %+v", query, got)
		}
	}
	got := buy(t, openFlow(t, s.URL, Options{}, Step{URL: "/?status=302&to=/done", Sold: Match{Statuses: []int{302}}}))
	if got.Outcome != workload.Sold {
		t.Errorf("a redirect whose status is named: %+v", got)
	}
	for link, want := range map[string]workload.Outcome{"/done": workload.Sold, "http://" + other: workload.Unknown} {
		first := Step{
			URL:      "/?status=202&to=" + link,
			Captures: []Capture{{Name: "next", Source: "header", Query: "Location"}},
		}
		got := buy(t, openFlow(t, s.URL, Options{}, first, Step{URL: "{next}", Sold: Match{Pattern: "GET|placed"}}))
		if got.Outcome != want {
			t.Errorf("the link %s: %+v", link, got)
		}
	}
	if elsewhere.connections.Load() > 0 {
		t.Error("a buyer reached another host")
	}
}

func TestAStepIsAskedAgainUntilItsWaitRunsOut(t *testing.T) {
	t.Parallel()
	var posts, polls atomic.Int64
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/buy" && posts.Add(1) < 3:
			http.Error(w, "busy", http.StatusServiceUnavailable)
		case r.URL.Path == "/buy":
			http.Redirect(w, r, "/result", http.StatusSeeOther)
		case r.URL.Path == "/never" || polls.Add(1) < 3:
			fmt.Fprint(w, "pending")
		}
	})
	shop := openFlow(t, s.URL, Options{},
		Step{URL: "/buy", Method: "POST", Again: Match{Pattern: "busy|pending"}, Sold: Match{Statuses: []int{200}}})
	got := buy(t, shop)
	row := shop.Steps()[0]
	if got.Outcome != workload.Sold || posts.Load() != 3 || row.Count != 1 || row.Requests != 6 {
		t.Errorf("%+v after %d POSTs: %+v", got, posts.Load(), row)
	}
	shop = openFlow(t, s.URL, Options{Wait: time.Second},
		Step{URL: "/never", Again: Match{Pattern: "pending"}, Sold: sells})
	shop.options.Retry.Min = time.Hour
	if got := buy(t, shop); got.Outcome != workload.Unknown || !strings.Contains(got.Err.Error(), "still answered") {
		t.Error(got)
	}
}

func TestAFlowThatBreaksOffIsFailedBeforeTheRaceAndUnknownAfter(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/refuses" {
			w.WriteHeader(http.StatusConflict)
		}
		fmt.Fprint(w, "gone")
	})
	fine, last := Step{URL: "/"}, Step{URL: "/", Sold: Match{Statuses: []int{200}}}
	races := func(s Step) Step { s.Together = true; return s }
	for name, c := range map[string]struct {
		steps []Step
		want  workload.Outcome
	}{
		"a refusal before":   {[]Step{{URL: "/refuses"}, races(last)}, workload.Failed},
		"a refusal expected": {[]Step{{URL: "/refuses", Expect: Match{Pattern: "gone"}}, races(last)}, workload.Sold},
		"not as expected":    {[]Step{{URL: "/", Expect: Match{Pattern: "welcome"}}, races(last)}, workload.Failed},
		"nothing to capture": {[]Step{{URL: "/", Captures: []Capture{{Name: "a", Source: "json", Query: "a"}}},
			races(last)}, workload.Failed},
		"sold out before":     {[]Step{{URL: "/", SoldOut: Match{Pattern: "gone"}}, races(last)}, workload.SoldOut},
		"a refusal in it":     {[]Step{fine, races(Step{URL: "/refuses"}), last}, workload.Unknown},
		"the first one races": {[]Step{{URL: "/refuses"}, last}, workload.Unknown},
		"no outcome":          {[]Step{{URL: "/", Sold: sells}, fine}, workload.Unknown},
	} {
		got := buy(t, openFlow(t, s.URL, Options{}, c.steps...))
		if got.Outcome != c.want ||
			(got.Err != nil) != (c.want >= workload.Failed) {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

func TestNoSampleOrTraceHoldsACookieOrACapturedValue(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch r.URL.Path {
		case "/login":
			w.Header().Set("Set-Cookie", "sid=oatmeal")
			fmt.Fprintf(w, "welcome, oatmeal and swordfish %s", body)
		case "/token":
			http.Redirect(w, r, "/token/swordfish?code=marzipan", http.StatusFound)
		case "/token/swordfish":
			fmt.Fprint(w, "token=swordfish")
		default:
			http.Error(w, "refused: "+r.URL.RawQuery+r.Header.Get("Cookie")+" hunter2", http.StatusBadRequest)
		}
	})
	shop := openFlow(t, s.URL, Options{Trace: true, Samples: true},
		Step{URL: "/login", Body: "user={buyer}&password=hunter2"},
		Step{URL: "/token", Captures: []Capture{{Name: "token", Source: "regex", Query: `token=(\w+)`}}},
		Step{URL: "/buy?t={token}", Sold: sells})
	result := buy(t, shop)
	shown := fmt.Sprint(result, shop.Unmatched(), shop.Steps(), shop.Exchanges())
	for _, secret := range []string{"oatmeal", "swordfish", "hunter2", "marzipan"} {
		if strings.Contains(shown, secret) {
			t.Errorf("%s is in %s", secret, shown)
		}
	}
	for _, useful := range []string{"POST /login | user=42&password=***", "GET /buy?t={token}",
		"token = *** (length 9)", "refused: t=***sid=***", "[sid]"} {
		if !strings.Contains(shown, useful) {
			t.Errorf("no %q in %s", useful, shown)
		}
	}
}

func TestATraceOfLongPollingEndsWithItsLastReply(t *testing.T) {
	var polls atomic.Int64
	s := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		if polls.Add(1) < 20 {
			fmt.Fprint(w, "pending")
		}
	})
	shop := openFlow(t, s.URL, Options{Trace: true},
		Step{URL: "/result", Again: Match{Pattern: "pending"}, Sold: Match{Statuses: []int{200}}})
	buy(t, shop)
	shown := shop.Exchanges()
	if len(shown) != mostTracedInStep || !strings.HasPrefix(shown[len(shown)-1].Result, "sold (after 20 requests") {
		t.Errorf("%+v", shown)
	}
}

func TestATraceShowsTheReplyThatTheFlowWaitsFor(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"result": %q}`, map[string]string{"/hold": "h-4711", "/pay": "paid"}[r.URL.Path])
	})
	hold := Step{URL: "/hold", Captures: []Capture{{Name: "hold", Source: "json", Query: "result"}}}
	shop := openFlow(t, s.URL, Options{Trace: true}, hold, Step{URL: "/pay", Sold: Match{Pattern: "paid"}})
	buy(t, shop)
	shown := shop.Exchanges()
	if shown[0].Reply != `{"result": "***"}` || shown[1].Reply != `{"result": "paid"}` {
		t.Errorf("%+v", shown)
	}
}

func TestALoginsReplyIsShownWithoutTheSecretsThatItNames(t *testing.T) {
	s := serve(t, replying(200, `{"access_token": "oatmeal", "user": {"password": "swordfish", "name": "ann"}}`))
	misspelt := Step{URL: "/login", Captures: []Capture{{Name: "token", Source: "json", Query: "acces_token"}}}
	shop := openFlow(t, s.URL, Options{Trace: true, Samples: true}, misspelt, Step{URL: "/buy", Sold: sells})
	shown := fmt.Sprint(buy(t, shop), shop.Unmatched(), shop.Steps(), shop.Exchanges())
	if strings.Contains(shown, "oatmeal") || strings.Contains(shown, "swordfish") ||
		strings.Count(shown, `{"access_token": "***", "user": {"password": "***", "name": "ann"}}`) != 4 {
		t.Error(shown)
	}
}

func TestARedirectChangesTheMethodAsABrowsersDoes(t *testing.T) {
	for _, c := range []struct {
		status       int
		method, want string
	}{
		{301, "POST", "GET "}, {302, "POST", "GET "}, {303, "POST", "GET "}, {307, "POST", "POST a=1"},
		{301, "DELETE", "DELETE a=1"}, {302, "PUT", "PUT a=1"}, {303, "DELETE", "GET "}, {308, "PATCH", "PATCH a=1"},
		{303, "GET", "GET a=1"},
	} {
		s := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/" {
				http.Redirect(w, r, "/moved", c.status)
				return
			}
			body, _ := io.ReadAll(r.Body)
			fmt.Fprintf(w, "%s %s", r.Method, body)
		})
		step := Step{URL: "/", Method: c.method, Body: "a=1", Sold: Match{Pattern: "^" + c.want + "$"}}
		if got := buy(t, openFlow(t, s.URL, Options{Samples: true}, step)); got.Outcome != workload.Sold {
			t.Errorf("%s and %d led to %q", c.method, c.status, got.Sample)
		}
	}
}

func TestACapturedCookieIsDecodedAsAPagesScriptWouldDo(t *testing.T) {
	for sent, want := range map[string]string{"a%2Bb+c%3D%3D": "a+b+c==", "100%": "100%"} {
		s := serve(t, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Set-Cookie", "XSRF-TOKEN="+sent)
			if r.Header.Get("X-Xsrf-Token") == want && r.Header.Get("Cookie") == "XSRF-TOKEN="+sent {
				fmt.Fprint(w, "placed")
			}
		})
		shop := openFlow(t, s.URL, Options{},
			Step{URL: "/", Captures: []Capture{{Name: "xsrf", Source: "cookie", Query: "XSRF-TOKEN"}}},
			Step{URL: "/", Headers: []string{"X-XSRF-TOKEN: {xsrf}"}, Sold: sells})
		if got := buy(t, shop); got.Outcome != workload.Sold {
			t.Errorf("%s: %+v", sent, got)
		}
	}
}
