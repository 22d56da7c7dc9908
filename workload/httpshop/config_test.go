package httpshop

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
)

func TestCheckNamesTheFlagAndNoSecret(t *testing.T) {
	good := []string{"localhost:1/buy"}
	for _, c := range []struct {
		config Config
		want   string
	}{
		{Config{Sold: "ok"}, "--url is missing"},
		{Config{URLs: []string{"ftp://u:hunter2@h"}, Sold: "ok"}, "--url is not"},
		{Config{URLs: []string{good[0], "http://u:hunter2/x@h"}, Sold: "ok"}, "--url number 2 is not"},
		{Config{URLs: []string{"http://h:99999/?k=hunter2"}, Sold: "ok"}, "--url is not"},
		{Config{URLs: []string{"http://shop{item}/"}, Sold: "ok"}, "--url is not"},
		{Config{URLs: []string{"http://a/x,http://b/x"}, Sold: "ok"}, "repeat --url"},
		{Config{URLs: good}, "needs --sold"},
		{Config{URLs: good, Sold: "("}, "--sold: "},
		{Config{URLs: good, Sold: "ok", SoldOut: "["}, "--sold-out: "},
		{Config{URLs: good, Sold: "ok", Method: "GET /"}, "--method"},
		{Config{URLs: good, Sold: "ok", Headers: []string{"Bearer hunter2"}}, "--header"},
		{Config{URLs: good, Sold: "ok", Headers: []string{"A: hunter2\r\nB: c"}}, "--header"},
	} {
		err := c.config.Check()
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") || strings.Contains(err.Error(), "\n") {
			t.Errorf("%+v: got %v, want %q", c.config, err, c.want)
		}
	}
}

func TestRedactedKeepsOnlyTheShape(t *testing.T) {
	config := Config{
		URLs:    []string{"https://hunter2:hunter2@h:1/buy/{item};s=hunter2?key=hunter2&hunter2&hunter2==#hunter2", "h/buy", "::hunter2"},
		Headers: []string{"Cookie: hunter2", "Bearer hunter2"}, Body: "hunter2", Method: "PUT", Sold: "a", SoldOut: "b",
	}
	before := fmt.Sprint(config)
	want := Config{
		URLs:    []string{"https://***@h:1/buy/{item}?key=***&***&***", "http://h/buy", "***"},
		Headers: []string{"Cookie: ***", "***"}, Body: "***", Method: "PUT", Sold: "a", SoldOut: "b",
	}
	if got := config.Redacted(); !reflect.DeepEqual(got, want) || fmt.Sprint(config) != before {
		t.Errorf("got %+v, and the original is %+v", got, config)
	}
}

func FuzzRequestStaysOneRequestToItsHost(f *testing.F) {
	f.Add("http://u:p@h:1/a b/{item}?q=é {buyer}", "X: {buyer}", "{buyer}")
	f.Add("h/%7Bbuyer%7D?%zz", "host:x", "")
	f.Fuzz(func(t *testing.T, url, header, body string) {
		config := Config{URLs: []string{url}, Headers: []string{header}, Body: body, Sold: "ok"}
		_ = config.Redacted()
		template, err := config.compile()
		if err != nil {
			return
		}
		req, err := template.request(0, 7, 3)
		if err != nil {
			return
		}
		if target := req.URL.RequestURI(); strings.ContainsAny(target, " \r\n") {
			t.Fatalf("target %q", target)
		}
		if checked, _ := parseURL(url); hostPort(checked) != hostPort(req.URL) {
			t.Fatalf("checked %s, built for %s", checked, req.URL)
		}
	})
}
