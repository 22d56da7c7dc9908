// Package sqlconn reads MySQL and PostgreSQL addresses and opens pools that are
// fit for measuring: connected before the clock starts, first come first served,
// and never sending a statement twice.
package sqlconn

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"database/sql/driver"
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/lockbench/lockbench/internal/conn"
)

// A Dialect is what differs between the kinds of SQL server.
type Dialect struct {
	// Normalize turns an address as users spell it into a URL that needs nothing
	// from the environment. With haveCA, one that says nothing of TLS asks for a
	// verified server. Its errors never quote the address.
	Normalize func(address string, haveCA bool) (string, error)

	connector func(address string, tlsCA []byte) (driver.Connector, error)
	// setup gives what runs on every new session, and begin stands for BEGIN, so that
	// no figure or verdict depends on the server's default isolation.
	setup func(driver.Conn) []string
	begin string
	// requireOwnSessions, if set, is RequireOwnSessions.
	requireOwnSessions func(context.Context, driver.Connector) error
	// tableOptions ends a CREATE TABLE.
	tableOptions string
	// numbered says that placeholders are $1, $2 and so on.
	numbered bool
}

func (d Dialect) bind(query string) string {
	if !d.numbered {
		return query
	}
	parts := strings.Split(query, "?")
	for n := 1; n < len(parts); n++ {
		parts[n] = "$" + strconv.Itoa(n) + parts[n]
	}
	return strings.Join(parts, "")
}

// ErrNoProxy is why an address cannot be rerouted.
const ErrNoProxy = conn.NotAtHand("network faults and --add-rtt go through a TCP proxy, so they do not work with a " +
	"Unix socket, with several hosts, or with TLS that checks the host name")

// Reroute replaces the host and port of a normalized address.
func Reroute(address string, via func(hostPort string) (string, error)) (string, error) {
	u, err := url.Parse(address)
	if err != nil {
		return "", ErrNoProxy
	}
	query := u.Query()
	if u.Port() == "" || strings.Contains(u.Host, ",") || query.Has("host") ||
		query.Get("ssl-mode") == verifyIdentity || query.Get("sslmode") == "verify-full" {
		return "", ErrNoProxy
	}
	u.Host, err = via(u.Host)
	return u.String(), err
}

// WholeMs rounds a time limit up, and to at least one: to the servers zero means no limit.
func WholeMs(limit time.Duration) int64 {
	return max(1, (limit + time.Millisecond - 1).Milliseconds())
}

// PostgreSQL cuts names at 63 bytes, and derives those of indexes from the table's.
var tableName = regexp.MustCompile(`^[a-z][a-z0-9_]{0,62}$`)

// Table names one of a trial's tables. The name needs no quoting.
func Table(namespace, suffix string) (string, error) {
	name := namespace + "_" + suffix
	if !tableName.MatchString(name) {
		return "", fmt.Errorf("%q cannot name a table: use at most 63 lower-case letters, digits and underscores", name)
	}
	return name, nil
}

func account(user, password string) *url.Userinfo {
	if password == "" {
		return url.User(user)
	}
	return url.UserPassword(user, password)
}

// encodeQuery avoids "+" for a space, which libpq takes literally.
func encodeQuery(query url.Values) string { return strings.ReplaceAll(query.Encode(), "+", "%20") }

// spell makes a normalized address.
func spell(scheme string, login *url.Userinfo, host, database string, options url.Values) string {
	u := url.URL{Scheme: scheme, User: login, Host: host, Path: "/" + database, RawQuery: encodeQuery(options)}
	u.RawPath = "/" + strings.ReplaceAll(url.PathEscape(database), "@", "%40") // a bare @ would end a password
	return u.String()
}

// strayAt finds an @ in an option where none belongs: the sign of a password
// whose own ? began the options, and whose pieces a server's error would quote.
func strayAt(query string) bool {
	for option := range strings.SplitSeq(query, "&") {
		name, _, _ := strings.Cut(option, "=")
		if strings.Contains(option, "@") && name != "user" && !strings.HasSuffix(name, "password") {
			return true
		}
	}
	return false
}

// verifyChainOnly makes config check who signed the server's certificate but
// not whom it names: MySQL's self-made certificates name no host.
func verifyChainOnly(config *tls.Config) {
	config.InsecureSkipVerify = true
	config.VerifyPeerCertificate = nil
	config.VerifyConnection = func(state tls.ConnectionState) error {
		options := x509.VerifyOptions{Roots: config.RootCAs, Intermediates: x509.NewCertPool()}
		for _, certificate := range state.PeerCertificates[1:] {
			options.Intermediates.AddCert(certificate)
		}
		if _, err := state.PeerCertificates[0].Verify(options); err != nil {
			return &tls.CertificateVerificationError{UnverifiedCertificates: state.PeerCertificates, Err: err}
		}
		return nil
	}
}
