package httpshop

import (
	"cmp"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"slices"
	"strings"
)

// cookies are one visit's. The jar is made from what was received only when it is
// needed, so that waiting people are small and a second click is a plain copy.
type cookies struct {
	received []cookie
	jar      *cookiejar.Jar
}

type cookie struct {
	*http.Cookie
	// from is the path of the request whose reply set it.
	from string
}

// atService gives all instances one name, so that a person's cookies go to each. It says https
// because a service behind a proxy marks its cookies Secure, also when it is reached directly.
func atService(path string) *url.URL { return &url.URL{Scheme: "https", Host: "service", Path: path} }

func (c *cookies) any() bool { return len(c.received) > 0 }

func (c *cookies) clone() cookies { return cookies{received: slices.Clone(c.received)} }

// receive keeps the name and the value as they came. net/http would refuse some that browsers take, such as JSON.
func (c *cookies) receive(line, from string) {
	pair, attributes, _ := strings.Cut(line, ";")
	name, value, paired := strings.Cut(pair, "=")
	parsed, err := http.ParseSetCookie("name=value;" + attributes)
	if name = strings.TrimSpace(name); err != nil || !paired || name == "" {
		return
	}
	parsed.Name, parsed.Value, parsed.Domain = inHeader(name), inHeader(strings.TrimSpace(value)), ""
	// A service that renews its cookie with each poll must not make the list grow.
	c.received = append(slices.DeleteFunc(c.received, func(old cookie) bool {
		return old.Name == parsed.Name && old.Path == parsed.Path && (old.Path != "" || old.from == from)
	}), cookie{parsed, from})
	if c.jar != nil {
		c.jar.SetCookies(atService(from), []*http.Cookie{parsed})
	}
}

// latest is the value that a cookie was last given, percent-decoded as a page's script would read it.
func (c *cookies) latest(name string) (value string, found bool) {
	for _, cookie := range slices.Backward(c.received) {
		if cookie.Name == name {
			value = strings.Trim(cookie.Value, `"`)
			decoded, _ := url.PathUnescape(value) // a % that starts no escape is meant literally
			return cmp.Or(decoded, value), true
		}
	}
	return "", false
}

// conditional tells whether a cookie goes only with some requests. A plain session cookie does not.
func (c cookie) conditional() bool { return c.Path != "/" || c.MaxAge != 0 || !c.Expires.IsZero() }

func (c *cookies) forPath(path string) (all []*http.Cookie) {
	if c.jar == nil && !slices.ContainsFunc(c.received, cookie.conditional) {
		for _, cookie := range c.received {
			all = append(all, cookie.Cookie)
		}
		return all
	}
	if c.jar == nil {
		c.jar, _ = cookiejar.New(nil) // it never fails
		for _, cookie := range c.received {
			c.jar.SetCookies(atService(cookie.from), []*http.Cookie{cookie.Cookie})
		}
	}
	return c.jar.Cookies(atService(path))
}

// appendHeader adds the Cookie line. What the service has set replaces a typed cookie of the same name.
func (c *cookies) appendHeader(out []byte, path, typed string) []byte {
	var set []*http.Cookie
	if c.any() {
		set = c.forPath(path)
	}
	start, separator := len(out), "Cookie: "
	for pair := range strings.SplitSeq(typed, ";") {
		pair = strings.TrimSpace(pair)
		name, _, _ := strings.Cut(pair, "=")
		if pair != "" && !slices.ContainsFunc(set, func(cookie *http.Cookie) bool { return cookie.Name == name }) {
			out, separator = append(append(out, separator...), pair...), "; "
		}
	}
	for _, cookie := range set {
		out = append(append(append(append(out, separator...), cookie.Name...), '='), cookie.Value...)
		separator = "; "
	}
	if len(out) > start {
		out = append(out, "\r\n"...)
	}
	return out
}
