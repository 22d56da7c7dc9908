// Package hostlist reads the comma-separated addresses of replicated servers:
// [scheme://][user:password@]host[:port],host[:port][/path].
package hostlist

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A List is the servers of one cluster, and what they have in common.
type List struct {
	Scheme         string
	User, Password string
	// Hosts are distinct, and each has a port.
	Hosts []string
	// Path is empty, or starts with a slash and does not end with one.
	Path string
}

var errMalformed = errors.New(
	"a host or port is malformed, or a special character in the password is not percent-encoded")

// Parse reads a list. Scheme, credentials and path may be repeated for each
// host. Errors never quote the text, which may hold a password.
func Parse(text, defaultPort string) (List, error) {
	var list List
	for entry := range strings.SplitSeq(text, ",") {
		entry = strings.TrimSpace(entry)
		if entry == "" {
			continue
		}
		one, err := parseEntry(entry, defaultPort)
		if list.Hosts == nil {
			list = one
		} else if err == nil {
			err = list.add(one)
		}
		if err != nil {
			return List{}, err
		}
	}
	if len(list.Hosts) == 0 {
		return List{}, errors.New("it names no host")
	}
	return list, nil
}

var (
	hostName = regexp.MustCompile(`^[\w.-]+$`)
	// An @ after the host means that part of a password was taken for the host.
	notAPath = regexp.MustCompile(`[@,]|://`)
)

func parseEntry(entry, defaultPort string) (List, error) {
	if !strings.Contains(entry, "://") {
		entry = "//" + entry
	}
	u, err := url.Parse(entry)
	if err != nil || strings.ContainsAny(entry, "?#") || notAPath.MatchString(u.Path) || !isHost(u) {
		return List{}, errMalformed
	}
	port, err := strconv.ParseUint(cmp.Or(u.Port(), defaultPort), 10, 16)
	if err != nil || port == 0 {
		return List{}, errors.New("a port is not from 1 to 65535")
	}
	password, _ := u.User.Password()
	if u.User != nil && (u.User.Username() == "" || password == "") {
		return List{}, errors.New("credentials need both a user and a password")
	}
	return List{
		Scheme: u.Scheme, User: u.User.Username(), Password: password,
		Hosts: []string{net.JoinHostPort(u.Hostname(), strconv.FormatUint(port, 10))},
		Path:  strings.TrimRight(u.Path, "/"),
	}, nil
}

func isHost(u *url.URL) bool {
	if strings.HasPrefix(u.Host, "[") {
		return net.ParseIP(u.Hostname()) != nil
	}
	return hostName.MatchString(u.Hostname())
}

func (l *List) add(next List) error {
	switch {
	case next.User != "" && (next.User != l.User || next.Password != l.Password):
		return errors.New(
			"credentials go before the first host and hold for all, and a comma in a password is written %2C")
	case next.Scheme != "" && l.Scheme != "" && next.Scheme != l.Scheme:
		return errors.New("its hosts differ in scheme")
	case next.Path != "" && l.Path != "" && next.Path != l.Path:
		return errors.New("its hosts differ in path")
	}
	l.Scheme, l.Path = cmp.Or(l.Scheme, next.Scheme), cmp.Or(l.Path, next.Path)
	if !slices.Contains(l.Hosts, next.Hosts[0]) {
		l.Hosts = append(l.Hosts, next.Hosts[0])
	}
	return nil
}

// String spells the list as the servers' own clients take it, password included.
func (l List) String() string {
	entries := slices.Clone(l.Hosts)
	if l.User != "" {
		entries[0] = strings.ReplaceAll(url.UserPassword(l.User, l.Password).String(), ",", "%2C") + "@" + entries[0]
	}
	if l.Scheme != "" {
		for i := range entries {
			entries[i] = l.Scheme + "://" + entries[i]
		}
	}
	return strings.Join(entries, ",") + (&url.URL{Path: l.Path}).EscapedPath()
}
