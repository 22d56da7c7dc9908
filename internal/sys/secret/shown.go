package secret

import (
	"net/url"
	"regexp"
	"strings"
)

// These functions show what the user gave with its secrets left out, so they need not learn any.

var (
	// The passwords of a normalized address are percent-encoded.
	normalPassword = regexp.MustCompile(`^((?:[\w+]+://)?[^:/@]*):[^/@]*@`)
	urlParts       = regexp.MustCompile(
		`(?s)^(\w+://)?(.*@)?([\w.{}-]+(?::(?:\d+|\{\w+\}))?|\[[\w:.%]+\](?::[\w{}]+)?)([/?;][^#]*)?(?:#.*)?$`,
	)
	// lonePlaceholder stands for a value, and is none. Any other name in braces may be a password.
	lonePlaceholder = regexp.MustCompile(`^\{(buyer|item)\}$`)
	headerName      = regexp.MustCompile(`^\s*([\w-]+)\s*:`)
)

// ShownAddress is a server's normalized address without its password, and with only those
// options that say where the server is.
func ShownAddress(address string) string {
	place, options, _ := strings.Cut(address, "?")
	query, _ := url.ParseQuery(options)
	var kept []string
	for _, name := range []string{"socket", "host", "addr", "db"} {
		for _, value := range query[name] {
			kept = append(kept, name+"="+value)
		}
	}
	return strings.TrimSuffix(normalPassword.ReplaceAllString(place, "$1:"+Mask+"@")+"?"+strings.Join(kept, "&"), "?")
}

// ShownURL is a service's URL without its credentials and the values of its query.
func ShownURL(address string) string {
	parts := urlParts.FindStringSubmatch(strings.TrimSpace(address))
	// An @ after a slash or a question mark may end a password, or be part of a value.
	if parts == nil || strings.ContainsAny(parts[2], "/?#") {
		return Mask
	}
	shown := parts[1]
	if parts[2] != "" {
		shown += Mask + "@"
	}
	return shown + parts[3] + ShownTarget(parts[4])
}

// ShownTarget is a request's path, and the names in its query.
func ShownTarget(target string) string {
	path, query, _ := strings.Cut(target, "?")
	path, _, _ = strings.Cut(path, ";") // as in ;jsessionid=
	var pairs []string
	for pair := range strings.SplitSeq(query, "&") {
		name, value, _ := strings.Cut(pair, "=")
		switch {
		case pair == "":
		case strings.Trim(value, "=") == "":
			pairs = append(pairs, Mask)
		case lonePlaceholder.MatchString(value):
			pairs = append(pairs, pair)
		default:
			pairs = append(pairs, name+"="+Mask)
		}
	}
	return strings.TrimSuffix(path+"?"+strings.Join(pairs, "&"), "?")
}

// ShownHeader is a line such as "Name: value" without the value.
func ShownHeader(line string) string {
	if name := headerName.FindStringSubmatch(line); name != nil {
		return name[1] + ": " + Mask
	}
	return Mask
}
