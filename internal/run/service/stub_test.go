package service

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/lockbench/lockbench/workload/httpshop"
)

func TestAStubAnswersByItsFirstMatchingEntry(t *testing.T) {
	played, err := startStubs([]httpshop.Stub{{Name: "bank", Answers: []httpshop.StubAnswer{
		{URL: "/charges", Method: "POST", Status: 201, Reply: `{"id":{id}}`},
		{URL: "/charges/{id}", Status: 200, Reply: "one"},
		{URL: "/charges", Status: 200, Reply: "all"},
	}}}, true)
	if err != nil {
		t.Fatal(err)
	}
	defer played.close()
	call := func(method, path, key string) string {
		bank := "http://" + played.listeners["bank"].Addr().String()
		request, _ := http.NewRequest(method, bank+path, strings.NewReader("amount=5"))
		request.Header.Set("Idempotency-Key", key)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		return response.Status[:4] + string(body)
	}
	first := call("POST", "/charges", "a")
	if !strings.HasPrefix(first, `201 {"id":`) || call("POST", "/charges", "a") != first {
		t.Errorf("two calls with one key should both get %s", first)
	}
	if one, other := call("POST", "/charges", ""), call("POST", "/charges", ""); one == other {
		t.Errorf("two calls without a key both got %s", one)
	}
	for path, want := range map[string]string{"/charges/?page=2": "200 all", "/charges/ch_1": "200 one", "/x": "404 "} {
		if got := call("GET", path, ""); got != want {
			t.Errorf("%s got %q, want %q", path, got, want)
		}
	}
	site := &Site{Shop: &Shop{stubs: played}}
	if calls := site.TakeCalls(); len(calls) != 7 ||
		calls[0] != (Call{"bank", "/charges", "/charges", "amount=5", "a"}) {
		t.Errorf("the calls are %v", calls)
	}
	if stray := site.StrayCall(); !strings.Contains(stray, `GET "/x"`) {
		t.Errorf("the stray call is reported as %q", stray)
	}
}
