package httpshop

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

// cookies are one visit's, in the order in which they were last set. They go to every instance, whatever their
// Domain and Secure, because a service behind a proxy sets those also when it is reached directly.
type cookies []cookie

type cookie struct {
	name, value, path string
	expires           time.Time
}

// receive keeps the name and the value as they came. net/http would refuse some that browsers take, such as JSON.
func (jar *cookies) receive(line, from string) {
	pair, attributes, _ := strings.Cut(line, ";")
	name, value, paired := strings.Cut(inHeader(pair), "=")
	parsed, err := http.ParseSetCookie("name=value;" + attributes)
	name = strings.TrimSpace(name)
	if err != nil || !paired || name == "" {
		return
	}
	if !strings.HasPrefix(parsed.Path, "/") {
		parsed.Path = from[:max(1, strings.LastIndex(from, "/"))]
	}
	if parsed.MaxAge != 0 {
		parsed.Expires = time.Now().Add(time.Duration(min(parsed.MaxAge, 1e9)) * time.Second)
	}
	*jar = slices.DeleteFunc(*jar, func(old cookie) bool { return old.name == name && old.path == parsed.Path })
	*jar = append(*jar, cookie{name, strings.TrimSpace(value), parsed.Path, parsed.Expires})
}

// latest is the value that a cookie was last given, percent-decoded as a page's script would read it.
func (jar *cookies) latest(name string) (value string, found bool) {
	for _, cookie := range slices.Backward(*jar) {
		if cookie.name == name {
			value = strings.Trim(cookie.value, `"`)
			decoded, _ := url.PathUnescape(value) // a % that starts no escape is meant literally
			return cmp.Or(decoded, value), true
		}
	}
	return "", false
}

// forPath has those with the longer paths first, as a browser sends them.
func (jar *cookies) forPath(path string) cookies {
	sent := slices.DeleteFunc(slices.Clone(*jar), func(c cookie) bool {
		below, within := strings.CutPrefix(path, c.path)
		within = within && (below == "" || below[0] == '/' || strings.HasSuffix(c.path, "/"))
		return !within || !c.expires.IsZero() && time.Until(c.expires) <= 0
	})
	slices.SortStableFunc(sent, func(a, b cookie) int { return len(b.path) - len(a.path) })
	return sent
}

// appendHeader adds the Cookie line. What the service has set replaces a typed cookie of the same name.
func (jar *cookies) appendHeader(out []byte, path, typed string) []byte {
	set := jar.forPath(path)
	var pairs []string
	for pair := range strings.SplitSeq(typed, ";") {
		pair = strings.TrimSpace(pair)
		name, _, _ := strings.Cut(pair, "=")
		if _, replaced := set.latest(name); pair != "" && !replaced {
			pairs = append(pairs, pair)
		}
	}
	for _, cookie := range set {
		pairs = append(pairs, cookie.name+"="+cookie.value)
	}
	if pairs == nil {
		return out
	}
	return append(out, "Cookie: "+strings.Join(pairs, "; ")+"\r\n"...)
}
