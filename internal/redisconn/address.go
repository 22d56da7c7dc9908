package redisconn

import (
	"crypto/x509"
	"errors"
	"net"
	"net/url"
	"strings"

	"github.com/redis/go-redis/v9"
)

var errAddress = errors.New("not a Redis address; write host:port, redis://user:password@host:port/db, rediss://... or unix:///path, with special characters in a password percent-encoded")

// Normalize turns an address as users spell it into a URL. Its errors never
// quote the address, which may hold a password.
func Normalize(address string) (string, error) {
	address = strings.TrimSpace(address)
	if !strings.Contains(address, "://") {
		address = "redis://" + address
	}
	u, err := url.Parse(address)
	if err != nil {
		return "", errAddress
	}
	if _, err := redis.ParseURL(u.String()); err != nil {
		return "", errAddress
	}
	if u.Scheme != "unix" && u.Port() == "" {
		u.Host = net.JoinHostPort(u.Hostname(), "6379")
	}
	return u.String(), nil
}

// Options parses a normalized address.
func Options(address string, tlsCA []byte) (*redis.Options, error) {
	options, err := redis.ParseURL(address)
	if err != nil {
		return nil, errAddress
	}
	if options.TLSConfig != nil && len(tlsCA) > 0 {
		options.TLSConfig.RootCAs = x509.NewCertPool()
		if !options.TLSConfig.RootCAs.AppendCertsFromPEM(tlsCA) {
			return nil, errors.New("--tls-ca holds no PEM certificate")
		}
	}
	return options, nil
}
