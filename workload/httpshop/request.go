package httpshop

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/lockbench/lockbench/internal/sys/placeholder"
)

// A request is one step for one instance, as it goes on the wire.
type request struct {
	url *url.URL
	// host is what the Host header says.
	host, method string
	// lines are the headers that are the same after a redirect, and need no more than filling in.
	target, lines, contentType, cookie, login, body text
	// link, if set, is a captured address that takes the place of target.
	link      text
	hasLength bool
	// closes means that the user asked for a connection for each request.
	closes bool
	// writtenTarget and writtenRest, which is the headers and the body, are as the user typed them.
	writtenTarget, writtenRest string
}

func (c *scope) newRequest(s Step, instance int) (*request, error) {
	r := &request{}
	err := c.address(r, s, instance)
	if err != nil {
		return nil, err
	}
	if r.method, err = s.method(); err != nil {
		return nil, c.blame(s, "method", " %w", err)
	}
	fill := func(typed string) (string, error) {
		if c.Flow != nil && indexOf(c.names, "port") < 0 {
			typed = strings.ReplaceAll(typed, "{port}", port(r.url))
		}
		return c.marked(typed)
	}
	header, err := parseHeaders(c.Headers, fill)
	if err != nil {
		return nil, fmt.Errorf("--header%w", err)
	}
	own, err := parseHeaders(s.Headers, fill)
	if err != nil {
		return nil, c.blame(s, "header", "%w", err)
	}
	maps.Copy(header, own)
	body, err := fill(s.Body)
	if err != nil {
		return nil, c.blame(s, "body", " %w", err)
	}
	headers := slices.Concat(c.Headers, s.Headers)
	r.writtenRest = strings.Trim(strings.Join(append(headers, s.Body), " | "), " |")
	c.typed.Body(s.Body)
	for _, line := range headers {
		c.typed.Header(line)
	}
	r.host, err = httpguts.PunycodeHostPort(cmp.Or(header.Get("Host"), r.url.Host))
	if err != nil || !httpguts.ValidHostHeader(r.host) {
		return nil, errors.New("the host in --url, or in --header 'Host: ...', is not a host's name")
	}
	r.assemble(header, body, c)
	return r, nil
}

// address sets the request's url, and its target or its link.
func (c *scope) address(r *request, s Step, instance int) error {
	base, err := c.marked(c.URLs[instance])
	if err == nil {
		r.url, err = parseURL(base)
	}
	switch {
	case err != nil:
	case mark.MatchString(r.url.Host):
		err = errURL
	case c.Flow != nil && strings.ContainsAny(base, "?#"):
		err = errors.New(
			"is only the base address when there is a --flow, as in http://host:8080; put the query in the steps",
		)
	}
	if err != nil {
		return fmt.Errorf("--url%s %w", position(instance, c.URLs), err)
	}
	written := strings.TrimSpace(c.URLs[instance])
	if c.Flow != nil {
		written = below(written, s.URL)
		path, err := c.marked(s.URL)
		switch {
		case err != nil:
			return c.blame(s, "url", " %w", err)
		case hasScheme.MatchString(path) || strings.HasPrefix(path, "//"):
			return c.blame(s, "url", " must be a path, such as /cart, because --url gives the service's address")
		case path != "" && mark.FindString(path) == path:
			r.link = c.cut(path, asItIs)
		}
		if r.url, err = parseURL(below(base, path)); err != nil {
			return c.blame(s, "url",
				" is not a path such as /cart?user={buyer}; write a %% that is meant literally as %%25")
		}
	}
	r.target = c.cut(r.url.RequestURI(), placeholder.InURL)
	r.writtenTarget = origin.ReplaceAllString(written, "/")
	c.typed.URL(written)
	return nil
}

var origin = regexp.MustCompile(`^(\w+://)?[^/?]*/?`)

func below(base, path string) string {
	return strings.TrimRight(base, "/ ") + "/" + strings.TrimPrefix(path, "/")
}

// parseHeaders words its errors to follow the flag's name.
func parseHeaders(lines []string, fill func(string) (string, error)) (http.Header, error) {
	header := http.Header{}
	for i, line := range lines {
		name, value, found := strings.Cut(line, ":")
		name = strings.TrimSpace(name)
		value, err := fill(strings.TrimSpace(value))
		if !found || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			err = errors.New("must be one line of the form 'Name: value'")
		}
		if err != nil {
			return nil, fmt.Errorf("%s %w", position(i, lines), err)
		}
		header.Add(name, value)
	}
	return header, nil
}

func (r *request) assemble(header http.Header, body string, known *scope) {
	if body != "" && header.Get("Content-Type") == "" {
		header.Set("Content-Type", "application/x-www-form-urlencoded")
		if isJSON(body) {
			header.Set("Content-Type", "application/json")
		}
	}
	r.body = known.cut(body, bodyEscape(header.Get("Content-Type"), body))
	r.hasLength = body != "" || slices.Contains([]string{"POST", "PUT", "PATCH"}, r.method)
	r.closes = httpguts.HeaderValuesContainsToken(header["Connection"], "close")
	if user := r.url.User; user != nil && header.Get("Authorization") == "" {
		password, _ := user.Password()
		r.login = known.cut(user.Username()+":"+password, asItIs)
	}
	r.contentType = known.cut(headerLines(http.Header{"Content-Type": header["Content-Type"]}), inHeader)
	typed := strings.Join(header["Cookie"], "; ")
	switch typed {
	case "":
	case mark.FindString(typed): // one value holds all the cookies
		r.cookie = known.cut(typed, inHeader)
	default:
		r.cookie = known.cut(typed, inCookie)
	}
	// Copied from a browser, the last two would describe another request than this one.
	for _, name := range []string{"Host", "Content-Type", "Cookie", "Content-Length", "Transfer-Encoding"} {
		header.Del(name)
	}
	header.Set("Accept-Encoding", "gzip")
	if header["User-Agent"] == nil {
		header.Set("User-Agent", "lockbench")
	}
	r.lines = known.cut(" HTTP/1.1\r\nHost: "+r.host+"\r\n"+headerLines(header), inHeader)
}

func headerLines(header http.Header) string {
	var lines strings.Builder
	_ = header.Write(&lines) // a Builder cannot fail
	return lines.String()
}

// A hop is where a redirect or a captured link has led. Its zero value is the step's own request.
type hop struct {
	target string
	// plain means a GET with no body.
	plain bool
}

// build writes one visit's request into an empty buffer.
func (r *request) build(out []byte, v *Visit, to hop) []byte {
	method := r.method
	if to.plain {
		method = http.MethodGet
	}
	out = append(append(out, method...), ' ')
	out = append(out, to.target...)
	if to.target == "" {
		out = r.target.fill(out, v)
	}
	out = r.lines.fill(out, v)
	if r.cookie != nil || len(v.cookies) > 0 {
		out = v.cookies.appendHeader(out, pathOf(out), string(r.cookie.fill(nil, v)))
	}
	if r.login != nil {
		out = append(out, "Authorization: Basic "...)
		out = append(base64.StdEncoding.AppendEncode(out, r.login.fill(nil, v)), "\r\n"...)
	}
	if !to.plain {
		out = r.contentType.fill(out, v)
	}
	if !r.hasLength || to.plain {
		return append(out, "\r\n"...)
	}
	bodyAt := len(out)
	out = r.body.fill(out, v)
	var room [48]byte
	length := strconv.AppendInt(append(room[:0], "Content-Length: "...), int64(len(out)-bodyAt), 10)
	return slices.Insert(out, bodyAt, append(length, "\r\n\r\n"...)...)
}

// targetOf reads the path and the query back from a built request.
func targetOf(built []byte) []byte {
	_, rest, _ := bytes.Cut(built, []byte(" "))
	target, _, _ := bytes.Cut(rest, []byte(" "))
	return target
}

func pathOf(built []byte) string {
	path, _, _ := bytes.Cut(targetOf(built), []byte("?"))
	return string(path)
}

// resolve gives the target to which a link leads from another. It is empty unless that is on the
// request's own instance, or has the name by which the Host header or another --url calls the service.
func (r *request) resolve(from, link string, hosts []string) (target string) {
	to, err := url.Parse(r.url.Scheme + "://" + r.url.Host + from)
	if err == nil {
		to, err = to.Parse(strings.TrimSpace(link))
	}
	if err != nil || defaultPorts[to.Scheme] == "" {
		return ""
	}
	same := func(host string) bool { return strings.EqualFold(host, hostPort(to)) }
	if !slices.ContainsFunc(hosts, same) && !strings.EqualFold(to.Host, r.host) {
		return ""
	}
	to.RawQuery = unsafeInQuery.ReplaceAllStringFunc(to.RawQuery, url.PathEscape)
	return to.RequestURI()
}
