package sqlconn

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"os"
	"os/user"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-sql-driver/mysql"
)

var (
	errMySQLAddress = errors.New("not a MySQL address; write mysql://user:password@host:port/database, with special " +
		"characters in a password percent-encoded, or user:password@tcp(host:port)/database")
	errNoDatabase = errors.New("the address names no database for lockbench's tables; write " +
		"mysql://user:password@host:port/database, or user:password@unix(/path/to/socket)/database")
	errSSLMode = errors.New("ssl-mode must be DISABLED, PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY, and tls " +
		"must be false, preferred, skip-verify or true")
)

// The values of ssl-mode.
const (
	disabled       = "DISABLED"
	preferred      = "PREFERRED"
	required       = "REQUIRED"
	verifyCA       = "VERIFY_CA"
	verifyIdentity = "VERIFY_IDENTITY"
)

// sslModes has the spellings of the mysql client, of MariaDB's connectors and
// of the Go driver.
var sslModes = map[string]string{
	"disabled": disabled, "disable": disabled, "false": disabled, "0": disabled,
	"preferred": preferred,
	"required":  required, "trust": required, "skip-verify": required,
	"verify-ca":       verifyCA,
	"verify-identity": verifyIdentity, "verify-full": verifyIdentity, "true": verifyIdentity, "1": verifyIdentity,
}

var (
	mysqlScheme = regexp.MustCompile(`(?i)^(jdbc:)?(mysql|mariadb)(\+\w+)?://`)
	otherScheme = regexp.MustCompile(`^[\w+]+://`)
	// goDSN has the groups: account, network, place, database, options.
	goDSN = regexp.MustCompile(`(?s)^(?:(.*)@)?(?:(tcp[46]?|unix)\(([^()]*)\)|tcp)?(?:/([^/?@]*))?(?:\?([^@]*))?$`)
)

func normalizeMySQL(address string, haveCA bool) (string, error) {
	u, err := parseMySQL(strings.TrimSpace(address))
	if err != nil {
		return "", err
	}
	query, err := url.ParseQuery(u.RawQuery)
	// An @ past the host is the rest of a password that held a slash.
	if err != nil || strings.Contains(u.EscapedPath()+u.Fragment, "@") || strings.Count(u.Path, "/") > 1 ||
		strayAt(u.RawQuery) {
		return "", errMySQLAddress
	}
	if len(u.Path) <= 1 {
		return "", errNoDatabase
	}
	take := func(names ...string) (value string) {
		for _, name := range names {
			value = cmp.Or(value, query.Get(name))
			query.Del(name)
		}
		return value
	}

	password, _ := u.User.Password()
	login := account(cmp.Or(u.User.Username(), take("user"), loginName()),
		cmp.Or(password, take("password"), os.Getenv("MYSQL_PWD")))
	take("serverTimezone", "useUnicode", "characterEncoding", "allowPublicKeyRetrieval", "autoReconnect") // JDBC's own
	useSSL := take("useSSL")

	port := cmp.Or(u.Port(), "3306")
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil || number == 0 || strings.Contains(u.Hostname(), ":") && !strings.HasPrefix(u.Host, "[") {
		return "", errMySQLAddress
	}
	host := net.JoinHostPort(cmp.Or(u.Hostname(), "127.0.0.1"), port)
	if socket := take("socket", "unix_socket", "socketPath"); socket != "" {
		host = "localhost"
		query.Set("socket", socket)
	}

	mode := take("ssl-mode", "ssl_mode", "sslMode", "sslmode", "tls")
	if mode == "" && useSSL != "false" && (query.Has("ssl-ca") || haveCA && !query.Has("socket")) {
		mode = verifyCA // as the mysql client does, given --ssl-ca
	}
	mode = cmp.Or(mode, map[string]string{"true": required, "false": disabled}[useSSL])
	if mode != "" {
		mode = sslModes[strings.ReplaceAll(strings.ToLower(mode), "_", "-")]
		if mode == "" {
			return "", errSSLMode
		}
		query.Set("ssl-mode", mode)
	}

	normal := spell("mysql", login, host, u.Path[1:], query)
	_, err = mysqlConfig(normal, nil)
	return normal, err
}

func parseMySQL(address string) (*url.URL, error) {
	scheme := mysqlScheme.FindString(address)
	rest := address[len(scheme):]
	dsn := goDSN.FindStringSubmatch(rest)
	switch {
	case scheme == "" && otherScheme.MatchString(rest):
		return nil, errMySQLAddress
	case scheme == "" && strings.HasPrefix(rest, "/") &&
		(strings.Count(rest, "/") > 1 || strings.HasSuffix(rest, ".sock")):
		return nil, errNoDatabase // a socket's path alone
	case dsn != nil && (scheme == "" || dsn[2] != ""):
		return fromGoDSN(dsn[1], dsn[2], dsn[3], dsn[4], dsn[5])
	}
	u, err := url.Parse("mysql://" + rest)
	if err != nil {
		return nil, errMySQLAddress
	}
	return u, nil
}

// fromGoDSN takes the password as it stands: a DSN does not encode it.
func fromGoDSN(login, network, place, database, options string) (*url.URL, error) {
	name, password, _ := strings.Cut(login, ":")
	if network == "unix" {
		options += "&socket=" + url.QueryEscape(place)
		place = ""
	}
	u, err := url.Parse("mysql://" + place + "/" + database + "?" + options)
	if err != nil {
		return nil, errMySQLAddress
	}
	u.User = account(name, password)
	return u, nil
}

func loginName() string {
	if current, err := user.Current(); err == nil {
		return current.Username
	}
	return "root"
}

// mysqlConfig reads a normalized address.
func mysqlConfig(address string, tlsCA []byte) (*mysql.Config, error) {
	u, err := url.Parse(address)
	if err != nil {
		return nil, errMySQLAddress
	}
	query := u.Query()
	secure, err := mysqlTLS(u.Hostname(), query, tlsCA)
	if err != nil {
		return nil, err
	}
	socket, mode := query.Get("socket"), query.Get("ssl-mode")
	for _, own := range []string{"socket", "ssl-mode", "ssl-ca", "ssl-cert", "ssl-key", "strict"} {
		query.Del(own)
	}
	// The driver does not decode a list of character sets.
	config, err := mysql.ParseDSN("/?" + strings.ReplaceAll(query.Encode(), "%2C", ","))
	if err != nil {
		return nil, errors.New(
			"the MySQL driver refuses an option after the ? of the address; correct it or leave it out")
	}
	config.Addr = u.Host
	config.DBName = strings.TrimPrefix(u.Path, "/")
	config.User = u.User.Username()
	config.Passwd, _ = u.User.Password()
	if socket != "" {
		config.Net, config.Addr = "unix", socket
	}
	if mode != disabled && (mode != "" || socket == "") {
		config.TLS = secure
		config.AllowFallbackToPlaintext = mode == "" || mode == preferred
	}
	return config, nil
}
