package secret

import (
	"encoding/base64"
	"encoding/json"
	"html"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/lockbench/lockbench/internal/sys/placeholder"
)

const secretName = `(?i:pass|pwd|secret|token|auth|api.?key|cookie)[\w.-]*`

var (
	namedSecret = regexp.MustCompile(secretName)
	// Both user:password@host in a URL and a MySQL DSN.
	userinfo = regexp.MustCompile(`(?:://|^|[\s="'])([^\s:/@="']*):([^\s/]\S*)@`)
	// The same of an address that stands alone, whose password may hold anything.
	wholeUserinfo = regexp.MustCompile(`^(?:\S*?://)([^:/@]*):(.+)@`)
	// Options that are named like a secret, and those of redis-cli, mysql and curl.
	secretOptions = []*regexp.Regexp{
		regexp.MustCompile(
			secretName + `["']?\s*(?:=|:\s|:")\s*(?i:bearer |basic )?(?:'([^']+)'|"([^"]+)"|([^\s"'&]+))`,
		),
		regexp.MustCompile(`(?:^|\s)--?[\w.-]*` + secretName + `\s+(?:'([^']+)'|"([^"]+)"|([^\s"'/.-][^\s"']*))`),
		regexp.MustCompile(`(?:redis|valkey)-cli.*?\s-a\s+(?:'([^']+)'|"([^"]+)"|([^\s"']+))`),
		regexp.MustCompile(`(?:mysql|mariadb).*?\s-p(?:'([^']+)'|"([^"]+)"|([^\s"']+))`),
		regexp.MustCompile(`curl.*?\s(?:-u|--user)\s*["']?[^\s:]*:([^\s"']+)`),
	}
	secretVariable = regexp.MustCompile(
		`(?i)(^|_)(PG|REDISCLI_)?(PASS(WORD|WD|PHRASE)?|SECRET|TOKEN|API_?KEY|ACCESS_KEY|AUTH)$|_PWD$`,
	)
	inBraces   = regexp.MustCompile(`\{\w+\}|%7B\w+%7D`)
	jsonMember = regexp.MustCompile(
		`\{\w+\}|(?:"((?:[^"\\]|\\.)*)"\s*:\s*)?(?:"((?:[^"\\]|\\.)*)"|(-?\b\d[\w.+-]*))?`,
	)
	xmlElement = regexp.MustCompile(`<([\w:-]+)[^<>]*>([^<>]+)<`)
)

// Public names longer words that lockbench prints, so that a password that happens to be
// one counts as ordinary. Call it first.
func (s *Set) Public(words ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, word := range words {
		s.public = append(s.public, lowerASCII(word))
	}
}

func (s *Set) add(value string, e entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.entries == nil {
		s.entries = map[entry]bool{}
	}
	ordinary := e.ordinary
	for _, spelling := range spellings(strings.TrimSpace(value)) {
		e.text = lowerASCII(spelling)
		e.ordinary = ordinary || figureOrWord.MatchString(spelling) || slices.Contains(s.public, e.text)
		if strings.TrimSpace(spelling) != "" && !alreadyShown.MatchString(spelling) {
			s.entries[e] = true
		}
	}
}

// Values lists every spelling of every secret, in lower case.
func (s *Set) Values() (values []string) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for e := range s.entries {
		values = append(values, e.text)
	}
	return values
}

// spellings are the ways in which a value comes back in an error or a reply.
func spellings(value string) (all []string) {
	if url.QueryEscape(value) == value { // as nearly all of a file's values are
		return []string{value}
	}
	// Where a value cannot be decoded, these are empty, and so no secrets.
	fromPath, _ := url.PathUnescape(value)
	fromQuery, _ := url.QueryUnescape(value)
	for _, text := range slices.Compact([]string{value, fromPath, fromQuery}) {
		inGo := strconv.Quote(text)
		all = append(all, text, url.QueryEscape(text), url.PathEscape(text), placeholder.InURL(text),
			url.User(text).String(), html.EscapeString(text), inGo[1:len(inGo)-1], placeholder.InJSON(text))
	}
	return all
}

// Password learns a password or a token.
func (s *Set) Password(value string) {
	for _, part := range append(strings.Split(value, ","), value) { // a flag that takes a list quotes only a part
		s.add(part, entry{shown: Mask, places: inQuotes | asPassword})
	}
}

// Variable learns the value of an environment variable, which is then shown as ${NAME}.
func (s *Set) Variable(name, value string) {
	s.add(value, entry{shown: "${" + name + "}", places: inQuotes | asPassword | inAddress})
}

// value learns a value of a query, a header or a body, around its placeholders.
func (s *Set) value(name, value string) {
	for _, part := range inBraces.Split(value, -1) {
		s.add(part, entry{shown: Mask, name: lowerASCII(name)})
		if part == value && namedSecret.MatchString(name) {
			s.Password(part)
		}
	}
}

// Passwords learns those in an address or a command.
func (s *Set) Passwords(text string) {
	found := userinfo.FindAllStringSubmatch(text, -1)
	for _, match := range append(found, wholeUserinfo.FindAllStringSubmatch(text, 1)...) {
		s.Password(match[2])
		user, _ := url.PathUnescape(match[1])
		password, _ := url.PathUnescape(match[2])
		s.Password(base64.StdEncoding.EncodeToString([]byte(user + ":" + password)))
	}
	for _, option := range secretOptions {
		for _, match := range option.FindAllStringSubmatch(text, -1) {
			// A placeholder stands for a secret, and messages must be able to name it.
			value := strings.Join(match[1:], "")
			if inBraces.FindString(value) != value {
				s.Password(value)
			}
		}
	}
}

// Environment learns from lines such as os.Environ gives: the values of variables that
// are named like a secret, and the passwords of addresses.
func (s *Set) Environment(lines []string) {
	for _, line := range lines {
		name, value, _ := strings.Cut(line, "=")
		if secretVariable.MatchString(name) {
			s.Password(value)
		} else if strings.HasPrefix(name, "LOCKBENCH_") || strings.Contains(value, "://") {
			s.Passwords(value)
		}
	}
}

// URL learns a service's credentials, and every value of its query.
func (s *Set) URL(address string) {
	s.Passwords(address)
	if u, err := url.Parse(address); err == nil && u.User != nil {
		if _, hasPassword := u.User.Password(); !hasPassword { // then the name is a token
			s.Password(u.User.Username())
			s.Password(base64.StdEncoding.EncodeToString([]byte(u.User.Username() + ":")))
		}
	}
	if i := strings.IndexAny(address, "?;"); i >= 0 {
		s.pairs(address[i+1:])
	}
}

func (s *Set) pairs(text string) {
	for _, pair := range strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune("?&;\n", r) }) {
		name, value, _ := strings.Cut(strings.TrimSpace(pair), "=")
		if strings.Trim(value, "=") == "" { // a bare token, perhaps padded
			name, value = "", pair
		}
		s.value(name, value)
	}
}

// Header learns the value of a line such as "Name: value".
func (s *Set) Header(line string) {
	name, value, found := strings.Cut(line, ":")
	name, value = lowerASCII(strings.TrimSpace(name)), strings.TrimSpace(value)
	if !found {
		s.Password(line)
	}
	if name == "content-type" || name == "accept" {
		return
	}
	s.value(name, value)
	if strings.Contains(value, "=") {
		s.pairs(value)
	}
	if _, token, found := strings.Cut(value, " "); found && namedSecret.MatchString(name) {
		s.value(name, token)
		if plain, err := base64.StdEncoding.DecodeString(token); err == nil {
			_, password, _ := strings.Cut(string(plain), ":")
			s.Password(password)
		}
	}
}

// Body learns the values of a request's body: JSON, XML, a form or plain text.
func (s *Set) Body(body string) {
	body = strings.TrimSpace(body)
	switch {
	case strings.HasPrefix(body, "<"):
		for _, match := range xmlElement.FindAllStringSubmatch(body, -1) {
			s.value(match[1], match[2])
		}
	case strings.HasPrefix(body, "{") || strings.HasPrefix(body, "["):
		for _, match := range jsonMember.FindAllStringSubmatch(body, -1) {
			value := match[2] + match[3]
			_ = json.Unmarshal([]byte(`"`+value+`"`), &value) // or else it stays as it was typed
			if match[1] == "query" && strings.Contains(value, "{") {
				// A GraphQL query is made of the same words as its reply, so only its strings and numbers count.
				s.Body("[" + value)
			} else {
				s.value(match[1], value)
				s.value(match[1], match[2])
			}
		}
	case strings.Contains(body, "="):
		s.pairs(body)
	default:
		s.value("secret", body)
	}
}
