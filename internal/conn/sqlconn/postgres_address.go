package sqlconn

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

var errPostgresAddress = errors.New("not a PostgreSQL address, or one with a bad port, sslmode or service; write postgres://user:password@host:port/database, with special characters in a password percent-encoded, or 'host=... user=... dbname=...'")

var (
	postgresScheme = regexp.MustCompile(`(?i)^(jdbc:)?postgres(ql)?(\+\w+)?://`)
	keywordStart   = regexp.MustCompile(`^\w+\s*=`)
	keywordPair    = regexp.MustCompile(`(?s)(\w+)\s*=\s*(?:'((?:\\.|[^'\\])*)'|((?:\\.|\S)*))`)
	backslashed    = regexp.MustCompile(`(?s)\\(.)`)
	hostName       = regexp.MustCompile(`^[\w.:-]+$`)
)

func normalizePostgres(address string, haveCA bool) (string, error) {
	address, options, err := splitPostgres(strings.TrimSpace(address))
	if err != nil {
		return "", err
	}
	config, err := postgresConfig(address)
	if err != nil {
		return "", err
	}
	for _, resolved := range []string{"host", "port", "user", "password", "dbname", "database"} {
		options.Del(resolved)
	}
	if mode := os.Getenv("PGSSLMODE"); !options.Has("sslmode") && !options.Has("ssl") && !options.Has("service") {
		if mode != "" {
			options.Set("sslmode", mode)
		} else if haveCA {
			options.Set("sslmode", "verify-full")
		}
	}
	normal := url.URL{Scheme: "postgres", User: account(cmp.Or(config.User, loginName()), config.Password), Path: "/" + config.Database}
	normal.RawPath = databasePath(config.Database)

	var hosts, ports, places []string
	for _, server := range append([]*pgconn.FallbackConfig{{Host: config.Host, Port: config.Port}}, config.Fallbacks...) {
		port := strconv.Itoa(int(server.Port))
		if place := net.JoinHostPort(server.Host, port); !slices.Contains(places, place) {
			hosts, ports, places = append(hosts, server.Host), append(ports, port), append(places, place)
		}
	}
	if slices.ContainsFunc(hosts, func(host string) bool { return !hostName.MatchString(host) }) {
		options.Set("host", strings.Join(hosts, ",")) // a socket's folder
		options.Set("port", strings.Join(ports, ","))
	} else {
		normal.Host = strings.Join(places, ",")
	}
	normal.RawQuery = encodeQuery(options)
	if _, err := postgresConfig(normal.String()); err != nil {
		return "", err
	}
	return normal.String(), nil
}

// splitPostgres returns the address in a form that libpq takes, and its options.
func splitPostgres(address string) (string, url.Values, error) {
	options := url.Values{}
	scheme := postgresScheme.FindString(address)
	switch {
	case scheme == "" && keywordStart.MatchString(address):
		for _, pair := range keywordPair.FindAllStringSubmatch(address, -1) {
			options.Set(pair[1], backslashed.ReplaceAllString(pair[2]+pair[3], "$1"))
		}
		return address, options, nil
	case scheme == "" && strings.HasPrefix(address, "/"):
		folder, port, _ := strings.Cut(address, "/.s.PGSQL.")
		options.Set("host", folder)
		if port != "" {
			options.Set("port", port)
		}
		return "postgres://?" + encodeQuery(options), options, nil
	case scheme == "" && otherScheme.MatchString(address):
		return "", nil, errPostgresAddress
	}

	rest, login := address[len(scheme):], ""
	authority, _, _ := strings.Cut(rest, "/")
	if at := strings.LastIndex(authority, "@"); at >= 0 {
		// libpq would take what follows a password's own @ for the host, and print it.
		login, rest = strings.ReplaceAll(rest[:at], "@", "%40")+"@", rest[at+1:]
	}
	place, query, _ := strings.Cut(rest, "?")
	options, err := url.ParseQuery(strings.ReplaceAll(query, "+", "%2B"))
	if err != nil || strings.Contains(place, "@") || strayAt(query) {
		return "", nil, errPostgresAddress
	}
	return "postgres://" + login + rest, options, nil
}

// postgresConfig also reads the PG* variables, .pgpass and the service file.
func postgresConfig(address string) (*pgx.ConnConfig, error) {
	config, err := pgx.ParseConfig(address)
	if file, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("cannot read a file that the PostgreSQL address or a PG variable names: %w", file)
	}
	if err != nil {
		return nil, errPostgresAddress
	}
	return config, nil
}
