// Package httpshop sends buyers to a user's own service, and judges each
// purchase by the reply.
package httpshop

import (
	"cmp"
	"errors"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

// Config describes the purchase and its replies. In URLs, Headers and Body, {buyer}
// and {item} are replaced by decimal numbers.
type Config struct {
	// URLs has one endpoint for each instance of the service, or under a Flow its base address.
	URLs []string `json:"urls"`
	// Flow, if set, takes the place of Method, Body, the patterns and the statuses.
	// Headers then go with every step.
	Flow *Flow `json:"-"`
	// Method is GET when empty, or POST if there is a Body.
	Method string `json:"method"`
	// Headers are lines such as "Name: value".
	Headers []string `json:"headers"`
	Body    string   `json:"body"`
	// Columns names the values that [Shop.NewVisit] is given. Each fills {its name},
	// in any letter case, and the first also {buyer}. With any, a {name} that is
	// none of them is a mistake.
	Columns []string `json:"columns,omitempty"`
	// Variant, if set, fills {variant}.
	Variant string `json:"variant,omitempty"`

	// Sold, SoldOut and Limit are regular expressions, sought in the reply's body.
	Sold    string `json:"sold"`
	SoldOut string `json:"sold_out"`
	Limit   string `json:"limit,omitempty"`
	// A reply must have one of these statuses, if any are given, as well as match
	// the expression, if one is given.
	SoldStatus    []int `json:"sold_status,omitempty"`
	SoldOutStatus []int `json:"sold_out_status,omitempty"`
	LimitStatus   []int `json:"limit_status,omitempty"`
	// Again and AgainStatus recognise a reply after which the request is sent again.
	Again       string `json:"again,omitempty"`
	AgainStatus []int  `json:"again_status,omitempty"`
	// AnyReply is for a service whose replies do not tell what happened. Every 2xx
	// reply is then reported as sold out, and the caller counts the orders.
	AnyReply bool `json:"any_reply,omitempty"`

	// TLSCA is the PEM of an authority to trust for https.
	TLSCA []byte `json:"tls_ca,omitempty"`
}

// Check reports the first mistake, by its flag or its line. It quotes no URL or header.
func (c Config) Check() error {
	_, err := c.compile()
	return err
}

func (s Step) method() (string, error) {
	method := strings.ToUpper(strings.TrimSpace(s.Method))
	switch {
	case method == "" && s.Body == "":
		return http.MethodGet, nil
	case method == "":
		return http.MethodPost, nil
	case strings.Trim(method, "ABCDEFGHIJKLMNOPQRSTUVWXYZ-_") != "" || method == http.MethodHead:
		return "", errors.New("must be an HTTP method whose reply has a body, such as GET or POST")
	}
	return method, nil
}

func position(i int, list []string) string {
	if len(list) == 1 {
		return ""
	}
	return " number " + strconv.Itoa(i+1)
}

var (
	hasScheme = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]*://`)
	// net/url escapes a path, but sends a query as it was typed.
	unsafeInQuery = regexp.MustCompile(`[^!-~]|["<>\\^` + "`" + `|]`)
	errURL        = errors.New(
		"is not an address such as http://host:8080/buy?user={buyer}; percent-encode special characters in a password",
	)
)

func parseURL(raw string) (*url.URL, error) {
	raw = strings.TrimSpace(raw)
	if !hasScheme.MatchString(raw) {
		raw = "http://" + raw
	}
	u, err := url.Parse(raw)
	if err != nil || u.Hostname() == "" || defaultPorts[u.Scheme] == "" {
		return nil, errURL
	}
	if _, err := strconv.ParseUint(port(u), 10, 16); err != nil {
		return nil, errURL
	}
	if strings.Contains(raw, ",http://") || strings.Contains(raw, ",https://") {
		return nil, errors.New("holds several addresses; repeat --url for each instance")
	}
	u.RawQuery = unsafeInQuery.ReplaceAllStringFunc(u.RawQuery, url.PathEscape)
	return u, nil
}

var defaultPorts = map[string]string{"http": "80", "https": "443"}

func port(u *url.URL) string { return cmp.Or(u.Port(), defaultPorts[u.Scheme]) }

func hostPort(u *url.URL) string { return net.JoinHostPort(u.Hostname(), port(u)) }
