package httpshop

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"golang.org/x/net/http/httpguts"
)

// A request is the purchase for one URL, as it goes on the wire.
type request struct {
	url *url.URL
	// head lacks the lines that depend on the whole of login and of body.
	head, login, body text
	hasLength         bool
	// closes means that the user asked for a connection for each request.
	closes bool
	// secrets are the parts that a reply must not be quoted with.
	secrets []text
}

func (c Config) newRequest(raw, flag string) (*request, error) {
	r := &request{}
	marked, err := c.marked(raw)
	if err == nil {
		r.url, err = parseURL(marked)
	}
	if err == nil && mark.MatchString(r.url.Host) {
		err = errURL
	}
	if err != nil {
		return nil, fmt.Errorf("%s %w", flag, err)
	}
	method, err := c.method()
	if err != nil {
		return nil, err
	}
	header, err := c.header()
	if err != nil {
		return nil, err
	}
	body, err := c.marked(c.Body)
	if err != nil {
		return nil, fmt.Errorf("--body %w", err)
	}
	for _, secret := range secretsOf(r.url, header, body) {
		r.secrets = append(r.secrets, c.cut(secret, always(asItIs)))
	}

	if body != "" && header.Get("Content-Type") == "" {
		header.Set("Content-Type", "application/x-www-form-urlencoded")
		if isJSON(body) {
			header.Set("Content-Type", "application/json")
		}
	}
	r.body = c.cut(body, bodyEscape(header.Get("Content-Type"), body))
	r.hasLength = body != "" || method == http.MethodPost || method == http.MethodPut || method == http.MethodPatch
	r.closes = httpguts.HeaderValuesContainsToken(header["Connection"], "close")
	if user := r.url.User; user != nil && header.Get("Authorization") == "" {
		password, _ := user.Password()
		r.login = c.cut(user.Username()+":"+password, always(asItIs))
	}
	host, err := httpguts.PunycodeHostPort(cmp.Or(header.Get("Host"), r.url.Host))
	if err != nil || !httpguts.ValidHostHeader(host) {
		return nil, errors.New("the host in --url, or in --header 'Host: ...', is not a host's name")
	}
	header.Del("Host")
	lines := "Host: " + host + "\r\n"
	for _, name := range slices.Sorted(maps.Keys(header)) {
		for _, value := range header[name] {
			lines += name + ": " + value + "\r\n"
		}
	}
	r.head = append(c.cut(method+" "+r.url.RequestURI()+" HTTP/1.1\r\n", always(inURL)), c.cut(lines, always(inHeader))...)
	return r, nil
}

func (c Config) header() (http.Header, error) {
	header := http.Header{}
	for i, line := range c.Headers {
		name, value, err := parseHeader(line)
		if err == nil {
			value, err = c.marked(value)
		}
		if err != nil {
			return nil, fmt.Errorf("--header%s %w", position(i, c.Headers), err)
		}
		header.Add(name, value)
	}
	// Copied from a browser, these would describe another request than this one.
	header.Del("Content-Length")
	header.Del("Transfer-Encoding")
	header.Set("Accept-Encoding", "gzip")
	if header["User-Agent"] == nil {
		header.Set("User-Agent", "lockbench")
	}
	return header, nil
}

// build appends the request of one person for one item.
func (r *request) build(out []byte, row []string, item int) []byte {
	out = r.head.fill(out, row, item)
	if r.login != nil {
		out = append(out, "Authorization: Basic "...)
		out = append(base64.StdEncoding.AppendEncode(out, r.login.fill(nil, row, item)), "\r\n"...)
	}
	if !r.hasLength {
		return append(out, "\r\n"...)
	}
	bodyAt := len(out)
	out = r.body.fill(out, row, item)
	var room [48]byte
	length := strconv.AppendInt(append(room[:0], "Content-Length: "...), int64(len(out)-bodyAt), 10)
	return slices.Insert(out, bodyAt, append(length, "\r\n\r\n"...)...)
}
