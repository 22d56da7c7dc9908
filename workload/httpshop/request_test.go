package httpshop

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/lockbench/lockbench/workload"
)

const awkward = `a b&c=d/e?f#g%41+"h"\<i>;é{buyer}`

func TestAValueIsEscapedForWhereItLands(t *testing.T) {
	var decoded struct{ V string }
	fromJSON := func(r *http.Request) string { _ = json.NewDecoder(r.Body).Decode(&decoded); return decoded.V }
	for name, c := range map[string]struct {
		config Config
		read   func(*http.Request) string
	}{
		"path": {Config{URLs: []string{"HOST/{the_value}"}},
			func(r *http.Request) string { return r.URL.Path[1:] }},
		"query": {Config{URLs: []string{"HOST/?v={The Value}"}},
			func(r *http.Request) string { return r.URL.Query().Get("v") }},
		"password": {Config{URLs: []string{"{buyer}:{the_value}@HOST"}},
			func(r *http.Request) string { _, p, _ := r.BasicAuth(); return p }},
		"header": {Config{Headers: []string{"V: {the_value}"}},
			func(r *http.Request) string { return r.Header.Get("V") }},
		"form": {Config{Body: "u={buyer}&v={the_value}"},
			func(r *http.Request) string { return r.PostFormValue("v") }},
		"JSON string": {Config{Body: `{"q": "\"", "v": "{the_value}"}`}, fromJSON},
		"JSON value":  {Config{Body: `{"u": {buyer}, "v": {the_value}}`}, fromJSON},
		"GraphQL string": {Config{Body: `{"query": "mutation { buy(v: \"{the_value}\") }"}`},
			func(r *http.Request) string {
				var body struct{ Query string }
				_ = json.NewDecoder(r.Body).Decode(&body)
				_ = json.Unmarshal([]byte(strings.TrimSuffix(strings.TrimPrefix(body.Query, "mutation { buy(v: "),
					") }")), &decoded.V)
				return decoded.V
			}},
		"XML": {Config{Body: `<a><V>{the_value}</V></a>`, Headers: []string{"Content-Type: text/xml"}},
			func(r *http.Request) string { _ = xml.NewDecoder(r.Body).Decode(&decoded); return decoded.V }},
	} {
		t.Run(name, func(t *testing.T) {
			seen := make(chan string, 1)
			s := serve(t, func(_ http.ResponseWriter, r *http.Request) { decoded.V = ""; seen <- c.read(r) })
			c.config.URLs = []string{
				strings.Replace(append(c.config.URLs, "HOST")[0], "HOST", s.Listener.Addr().String(), 1),
			}
			c.config.Columns = []string{"id", "THE VALUE"}
			openShop(t, c.config).NewVisit([]string{"007", awkward}, 0).Buy(t.Context(), 0)
			if got := <-seen; got != awkward {
				t.Errorf("arrived as %q", got)
			}
		})
	}
}

func TestANameThatNoColumnHasIsRefused(t *testing.T) {
	err := Config{
		URLs:    []string{"h"},
		Headers: []string{"A: {tokn}"},
		Columns: []string{"id", "token"},
		Sold:    "ok",
	}.Check()
	if err == nil || !strings.Contains(err.Error(), "--header has {tokn}") {
		t.Error(err)
	}
}

func TestPatternAndStatusMustBothMatch(t *testing.T) {
	byStatus := Config{
		SoldStatus:    []int{201, 303},
		SoldOutStatus: []int{409, 503},
		SoldOut:       "gone",
		LimitStatus:   []int{409},
		Limit:         "one each",
	}
	silent := Config{AnyReply: true}
	for _, c := range []struct {
		config Config
		status int
		body   string
		want   workload.Outcome
	}{
		{byStatus, 201, "", workload.Sold},
		{Config{SoldStatus: []int{201}}, 201, strings.Repeat("a", 2<<20), workload.Sold},
		{byStatus, 303, "", workload.Sold},
		{byStatus, 200, "gone", workload.Unknown},
		{byStatus, 409, "gone", workload.SoldOut},
		{byStatus, 503, "gone", workload.SoldOut},
		{byStatus, 409, "one each", workload.Limit},
		{byStatus, 409, "", workload.Unknown},
		{byStatus, 409, "gone, one each", workload.Unknown},
		{silent, 204, "", workload.SoldOut},
		{silent, 404, "", workload.Unknown},
	} {
		c.config.URLs = []string{serve(t, replying(c.status, c.body)).URL}
		shop, err := Open(c.config, Options{})
		if err != nil {
			t.Fatal(err)
		}
		got := shop.NewVisit([]string{"1"}, 0).Buy(t.Context(), 0)
		if got.Outcome != c.want ||
			(got.Err != nil) != (c.want == workload.Unknown) {
			t.Errorf("%d %q: got %+v", c.status, c.body, got)
		}
		_ = shop.Close()
	}
}

func TestAnEchoedRequestIsShownWithoutItsSecrets(t *testing.T) {
	for name, echo := range map[string]func(*http.Request) string{
		"query": func(r *http.Request) string { return r.URL.RawQuery + r.URL.Query().Get("key") },
		"login": func(r *http.Request) string {
			_, p,
				_ := r.BasicAuth()
			return p + " " + r.Header.Get("Authorization")
		},
		"cut short":  func(r *http.Request) string { return strings.ToUpper(r.Header.Get("Token")[:9]) },
		"body":       func(r *http.Request) string { return r.PostFormValue("pin") },
		"not echoed": func(*http.Request) string { return "ann@mail.test" },
	} {
		s := serve(t, func(w http.ResponseWriter, r *http.Request) {
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprintf(w, "no entry\x1b\nfor u42: %s", echo(r))
		})
		shop := openShop(t, Config{
			URLs:    []string{"me:hunter2@" + s.Listener.Addr().String() + "?u={buyer}&key=hunter%2F3"},
			Headers: []string{"Token: {token}"}, Body: "pin=9876", Columns: []string{"id", "token", "mail"},
		})
		for range 3 {
			shop.NewVisit([]string{"u42", "swordfish-tail", "ann@mail.test"}, 0).Buy(t.Context(), 0)
		}
		got := shop.Unmatched()
		if len(got) != 1 || got[0].Status != 401 || got[0].Count != 3 {
			t.Fatalf("%s: %+v", name, got)
		}
		harmless := strings.NewReplacer("no entry for u42: ", "", "u=u42&key=", "", "Basic", "", "***", "")
		rest := harmless.Replace(got[0].Sample)
		if strings.TrimSpace(rest) != "" {
			t.Errorf("%s: %q", name, got[0].Sample)
		}
	}
}
