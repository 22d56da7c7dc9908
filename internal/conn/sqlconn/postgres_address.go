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

var errPostgresAddress = errors.New("not a PostgreSQL address, or one with a bad port, sslmode or service; write " +
	"postgres://user:password@host:port/database, with special characters in a password percent-encoded, or " +
	"'host=... user=... dbname=...'")

var (
	postgresScheme = regexp.MustCompile(`(?i)^(jdbc:)?postgres(ql)?(\+\w+)?://`)
	keywordStart   = regexp.MustCompile(`^\w+\s*=`)
	keywordPair    = regexp.MustCompile(`(?s)(\w+)\s*=\s*(?:'((?:\\.|[^'\\])*)'|((?:\\.|\S)*))`)
	backslashed    = regexp.MustCompile(`(?s)\\(.)`)
	notAHostName   = regexp.MustCompile(`^$|[^\w.:-]`)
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
	mode := os.Getenv("PGSSLMODE")
	if mode == "" && haveCA {
		mode = "verify-full"
	}
	if mode != "" && !options.Has("sslmode") && !options.Has("ssl") && !options.Has("service") {
		options.Set("sslmode", mode)
	}

	var hosts, ports, places []string
	first := &pgconn.FallbackConfig{Host: config.Host, Port: config.Port}
	for _, server := range slices.Insert(config.Fallbacks, 0, first) {
		port := strconv.Itoa(int(server.Port))
		place := net.JoinHostPort(server.Host, port)
		if !slices.Contains(places, place) {
			hosts = append(hosts, server.Host)
			ports = append(ports, port)
			places = append(places, place)
		}
	}
	if slices.ContainsFunc(hosts, notAHostName.MatchString) {
		options.Set("host", strings.Join(hosts, ",")) // a socket's folder
		options.Set("port", strings.Join(ports, ","))
		places = nil
	}
	login := account(cmp.Or(config.User, loginName()), config.Password)
	normal := spell("postgres", login, strings.Join(places, ","), config.Database, options)
	_, err = postgresConfig(normal)
	return normal, err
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

	rest := address[len(scheme):]
	login := ""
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
