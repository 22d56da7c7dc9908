package httpshop

import (
	"fmt"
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
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") ||
			strings.Contains(err.Error(), "\n") {
			t.Errorf("%+v: got %v, want %q", c.config, err, c.want)
		}
	}
}

func FuzzRequestStaysOneRequestToItsHost(f *testing.F) {
	f.Add("http://u:{v}@h:1/a b/{item}/{v}?q=é {buyer}&v={v}", "X: {v}", `{"v": {v}, "w": "{v}"}`,
		"a\r\n\r\nGET / HTTP/1.1\"")
	f.Add("h/%7Bbuyer%7D?%zz", "host:x", "", "")
	f.Fuzz(func(t *testing.T, url, header, body, value string) {
		config := Config{
			URLs:    []string{url},
			Headers: []string{header},
			Body:    body,
			Sold:    "ok",
			Columns: []string{"id", "v"},
		}
		shop, err := Open(config, Options{})
		if err != nil {
			return
		}
		request := shop.purchase[0].requests[0]
		_ = excerpt(body, []string{value}, longestSample)
		built := request.build(nil, shop.NewVisit([]string{"7", value}, 3), hop{})
		plain := request.build(nil, shop.NewVisit([]string{"7", "x"}, 3), hop{})
		head, sent, _ := strings.Cut(string(built), "\r\n\r\n")
		plainHead, _, _ := strings.Cut(string(plain), "\r\n\r\n")
		line, _, _ := strings.Cut(head, "\r\n")
		if strings.Count(line, " ") != 2 ||
			strings.Count(head, "\n") != strings.Count(plainHead, "\n") {
			t.Fatalf("the value changed the request's shape: %q", built)
		}
		if sent != "" && !strings.HasSuffix(head, fmt.Sprintf("\nContent-Length: %d", len(sent))) {
			t.Fatalf("the length is wrong: %q", built)
		}
	})
}
