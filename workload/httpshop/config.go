// Package httpshop sends buyers to a user's own service, and judges each
// purchase by the reply.
package httpshop

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"
)

const masked = "***"

// Config describes the purchase request and its replies. In URLs, Headers and
// Body, {buyer} and {item} are replaced by decimal numbers.
type Config struct {
	// URLs has one endpoint for each instance of the service.
	URLs []string `json:"urls"`
	// Method is GET when empty, or POST if there is a Body.
	Method string `json:"method"`
	// Headers are lines such as "Name: value".
	Headers []string `json:"headers"`
	Body    string   `json:"body"`
	// Sold and SoldOut are regular expressions, sought in the reply's body.
	Sold    string `json:"sold"`
	SoldOut string `json:"sold_out"`
}

// Check reports the first mistake, by its flag. It quotes no URL or header.
func (c Config) Check() error {
	_, err := c.compile()
	return err
}

// Redacted is the Config without anything that may be a credential.
func (c Config) Redacted() Config {
	out := c
	out.URLs, out.Headers = nil, nil
	for _, raw := range c.URLs {
		out.URLs = append(out.URLs, redactURL(raw))
	}
	for _, line := range c.Headers {
		shown := masked
		if name, _, err := parseHeader(line); err == nil {
			shown = name + ": " + masked
		}
		out.Headers = append(out.Headers, shown)
	}
	if c.Body != "" {
		out.Body = masked
	}
	return out
}

func redactURL(raw string) string {
	u, err := parseURL(raw)
	if err != nil {
		return masked
	}
	shown := u.Scheme + "://"
	if u.User != nil {
		shown += masked + "@"
	}
	path, _, _ := strings.Cut(u.Path, ";") // as in ;jsessionid=
	shown += u.Host + path
	if u.RawQuery == "" {
		return shown
	}
	pairs := strings.Split(u.RawQuery, "&")
	for i, pair := range pairs {
		pairs[i] = masked
		if name, value, _ := strings.Cut(pair, "="); strings.Trim(value, "=") != "" {
			pairs[i] = name + "=" + masked
		}
	}
	return shown + "?" + strings.Join(pairs, "&")
}

// A template is a checked Config.
type template struct {
	urls          []string
	method, body  string
	header        http.Header
	sold, soldOut *regexp.Regexp
}

func (c Config) compile() (*template, error) {
	t := &template{urls: c.URLs, method: strings.ToUpper(strings.TrimSpace(c.Method)), body: c.Body, header: http.Header{}}
	if len(c.URLs) == 0 {
		return nil, errors.New("--url is missing: give the endpoint that buys one unit")
	}
	for i, raw := range c.URLs {
		if _, err := parseURL(raw); err != nil {
			return nil, fmt.Errorf("--url%s %w", position(i, c.URLs), err)
		}
	}
	if t.method == "" {
		t.method = http.MethodGet
		if c.Body != "" {
			t.method = http.MethodPost
		}
	}
	if !httpguts.ValidHeaderFieldName(t.method) || t.method == http.MethodHead {
		return nil, errors.New("--method must be an HTTP method whose reply has a body, such as GET or POST")
	}
	for i, line := range c.Headers {
		name, value, err := parseHeader(line)
		if err != nil {
			return nil, fmt.Errorf("--header%s %w", position(i, c.Headers), err)
		}
		t.header.Add(name, value)
	}
	// Copied from a browser, this would have the patterns read compressed bytes.
	t.header.Del("Accept-Encoding")
	if c.Body != "" && t.header.Get("Content-Type") == "" {
		t.header.Set("Content-Type", "application/x-www-form-urlencoded")
		if json.Valid([]byte(filler(1, 1).Replace(c.Body))) {
			t.header.Set("Content-Type", "application/json")
		}
	}
	if c.Sold == "" {
		return nil, errors.New("--url needs --sold: a regular expression that only the reply to a sale matches")
	}
	var err error
	if t.sold, err = pattern("--sold", c.Sold); err != nil {
		return nil, err
	}
	t.soldOut, err = pattern("--sold-out", c.SoldOut)
	return t, err
}

func position(i int, list []string) string {
	if len(list) == 1 {
		return ""
	}
	return " number " + strconv.Itoa(i+1)
}

func pattern(flag, text string) (*regexp.Regexp, error) {
	if text == "" {
		return nil, nil
	}
	compiled, err := regexp.Compile(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; put a backslash before a character that is meant literally", flag, err)
	}
	return compiled, nil
}

func parseHeader(line string) (name, value string, err error) {
	name, value, found := strings.Cut(line, ":")
	name, value = strings.TrimSpace(name), strings.TrimSpace(value)
	if !found || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
		return "", "", errors.New("must be one line of the form 'Name: value'")
	}
	return name, value, nil
}

var (
	hasScheme = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]*://`)
	// net/url escapes a path, but sends a query as it was typed.
	unsafeInQuery = regexp.MustCompile(`[^!-~]|["<>\\^` + "`" + `|]`)
	errURL        = errors.New("is not an address such as http://host:8080/buy?user={buyer}; percent-encode special characters in a password")
)

func parseURL(raw string) (*url.URL, error) {
	if raw = strings.TrimSpace(raw); !hasScheme.MatchString(raw) {
		raw = "http://" + raw
	}
	u, err := url.Parse(raw)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errURL
	}
	if _, err := strconv.ParseUint(cmp.Or(u.Port(), "80"), 10, 16); err != nil {
		return nil, errURL
	}
	if strings.Contains(raw, ",http://") || strings.Contains(raw, ",https://") {
		return nil, errors.New("holds several addresses; repeat --url for each instance")
	}
	u.RawQuery = unsafeInQuery.ReplaceAllStringFunc(u.RawQuery, url.PathEscape)
	return u, nil
}

func hostPort(u *url.URL) string {
	return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme]))
}

// filler fills in digits alone, which are plain text in a URL, a header and any
// kind of body.
func filler(buyer int64, item int) *strings.Replacer {
	b, i := strconv.FormatInt(buyer, 10), strconv.Itoa(item)
	// A browser's address bar percent-encodes the braces.
	return strings.NewReplacer("{buyer}", b, "{item}", i, "%7Bbuyer%7D", b, "%7Bitem%7D", i)
}

func (t *template) request(instance int, buyer int64, item int) (*http.Request, error) {
	fill := filler(buyer, item)
	u, err := parseURL(fill.Replace(t.urls[instance]))
	if err != nil {
		return nil, fmt.Errorf("--url %w", err)
	}
	req, err := http.NewRequest(t.method, u.String(), strings.NewReader(fill.Replace(t.body)))
	if err != nil {
		return nil, fmt.Errorf("--url %w", errURL)
	}
	for name, values := range t.header {
		for _, value := range values {
			req.Header.Add(name, fill.Replace(value))
		}
	}
	req.Host = cmp.Or(req.Header.Get("Host"), req.Host)
	if u.User != nil && req.Header.Get("Authorization") == "" {
		password, _ := u.User.Password()
		req.SetBasicAuth(u.User.Username(), password)
	}
	return req, nil
}
