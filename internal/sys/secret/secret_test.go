package secret

import (
	"fmt"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func TestSecretsAreMaskedInEverySpelling(t *testing.T) {
	for _, c := range []struct {
		learn             func(*Set, string)
		given, text, want string
	}{
		{(*Set).Passwords, "--redis=redis://:hunter2@db", `unknown strategy "--redis=redis://:hunter2@db"`,
			`unknown strategy "--redis=redis://:***@db"`},
		{(*Set).Passwords, "redis://:hunter2,more9@db", `unknown strategy "redis://:hunter2"`,
			`unknown strategy "redis://:***"`},
		{(*Set).Passwords, "redis://u:Hun%2Fter2@db", "AUTH hun/ter2 failed", "AUTH *** failed"},
		{(*Set).Passwords, "redis://u:two words@db", "got two+words, two%20words", "got ***, ***"},
		{(*Set).Passwords, `app:a"b\c1@tcp(db)/x`, `bad "a\"b\\c1"`, `bad "***"`},
		{(*Set).Passwords, "host=db password='a b c d'", "got a b c d", "got ***"},
		{(*Set).Passwords, "curl -u admin:hunter2 db", "hunter2", "***"},
		{(*Set).Passwords, "java -jar shop.jar --db.password hunter2", "hunter2", "***"},
		{(*Set).URL, "http://me:hunter2@shop/", "Basic bWU6aHVudGVyMg==", "Basic ***"},
		{(*Set).URL, "http://shop/buy?u={buyer}&sig=a%2Bb9z&n=1", `reply "GET /buy?u=1&sig=a%2Bb9z&n=1 HTTP/1.1"`,
			`reply "GET /buy?u=1&sig=***&n=*** HTTP/1.1"`},
		{(*Set).Header, "Authorization: Bearer tok-12345", "no such token tok-12345", "no such token ***"},
		{(*Set).Header, "Authorization: Basic bWU6aHVudGVyMg==", "wrong: hunter2", "wrong: ***"},
		{(*Set).Header, "Cookie: a=1; sid=s3ss10n", "session s3ss10n ended", "session *** ended"},
		{(*Set).Header, "X-Key: 0123456789abcdef", "it said `0123456789a...`", "it said `***...`"},
		{(*Set).Header, "X-Key: 0123456789abcdef", "6789abcdef is wrong", "*** is wrong"},
		{(*Set).Body, `{"user":{buyer},"card":"4111-1111","qty":1}`,
			`echo "{\"user\":1,\"card\":\"4111-1111\",\"qty\":1}"`, `echo "{\"user\":1,\"card\":\"***\",\"qty\":***}"`},
		{(*Set).Body, "user={buyer}&code=x7-k9-q2", "x7-k9-q2 is used", "*** is used"},
		{(*Set).Body, "<order><code>x7-k9-q2</code></order>", "x7-k9-q2 is used", "*** is used"},
		{func(s *Set, v string) { s.Environment([]string{v, "PWD=/home/me"}) }, "PGPASSWORD=hunter2",
			"hunter2 in /home/me", "*** in /home/me"},
		{func(s *Set, v string) { s.Variable("PORT", v) }, "6379", "db:6379 sold 6379", "db:${PORT} sold 6379"},
		{func(s *Set, v string) { s.Variable("PW", v); s.Password(v) }, "hunter2", "redis://:hunter2@db",
			"redis://:${PW}@db"},
		{(*Set).Passwords, "", "write mysql://user:password@host", "write mysql://user:password@host"},
		{(*Set).Passwords, "mysql://u:password@db", "mysql://u:password@db", "mysql://u:***@db"},
		{(*Set).Passwords, "", "redis://u:unlearnt@db and redis://u:xxxxx@db",
			"redis://u:***@db and redis://u:xxxxx@db"},
	} {
		var s Set
		c.learn(&s, c.given)
		if got := s.Text(c.text); got != c.want {
			t.Errorf("given %s:\n got %s\nwant %s", c.given, got, c.want)
		}
	}
}

func TestAnOrdinarySecretIsMaskedOnlyAsASecret(t *testing.T) {
	const report = "lua: inconclusive, not safe: sold 100 of 1 in 10ms, required unserved=1"
	for _, password := range []string{"safe", "1", "100", "10ms", "lua", "inconclusive", "e", "unserved"} {
		var s Set
		s.Public("inconclusive")
		s.Passwords("redis://:" + password + "@db")
		if got := s.Text(report); got != report {
			t.Errorf("the password %s made it %q", password, got)
		}
		got := s.Text(fmt.Sprintf(`u:%s@db, password=%[1]s, "got %[1]s"`, password))
		if got != `u:***@db, password=***, "got ***"` {
			t.Errorf("the password %s shows in %q", password, got)
		}
	}
}

func TestMaskedCopiesAndKeepsNames(t *testing.T) {
	type verdict string
	type trial struct {
		Name, Evidence string
		Verdict        verdict
		Errors         map[string]int64
		Next           *trial
	}
	build := func(text string, errors map[string]int64) []trial {
		return []trial{{Name: "hunter2", Verdict: "hunter2", Errors: errors, Next: &trial{Evidence: text}}}
	}
	var s Set
	s.Password("hunter2")
	s.Password("hunter3")
	errors := map[string]int64{"no hunter2": 1, "no hunter3": 2}
	given := build("no hunter2", errors)
	got := Masked(&s, given, func(field string) bool { return field == "Name" })
	if !reflect.DeepEqual(got, build("no ***", map[string]int64{"no ***": 3})) ||
		!reflect.DeepEqual(given, build("no hunter2", errors)) {
		t.Errorf("got %+v from %+v", got, given)
	}
}

func FuzzNoPasswordSurvives(f *testing.F) {
	f.Add("p@ss w/\"rd", "a=b&c")
	f.Fuzz(func(t *testing.T, password, other string) {
		password = "Zq9" + password + "7kX"
		var s Set
		for _, learn := range []func(string){s.URL, s.Header, s.Body} {
			learn(other)
		}
		s.Passwords("redis://" + url.UserPassword("u", password).String() + "@db")
		got := s.Text(fmt.Sprintf("%s %[1]q %s %s", password, url.QueryEscape(password), other))
		if strings.Contains(got, password) {
			t.Errorf("%q shows in %q", password, got)
		}
	})
}

func TestAValueIsHiddenInEverySpelling(t *testing.T) {
	secrets := slices.Values([]string{"open sesame/42", "17", "", "密码"})
	for text, want := range map[string]string{
		"bad open sesame/42!":                 "bad ***!",
		"bad open+sesame%2f42":                "bad ***",
		"bad OPEN SES...":                     "bad ***...",
		"17 of 170, 密码":                       "*** of 170, ***",
		"try 3f2a9c0d1b4e5f60718293a4b5c6d7e": "try ***",
		"log in first":                        "log in first",
	} {
		if got := Hide(text, secrets); got != want {
			t.Errorf("%q: got %q", text, got)
		}
	}
}

func FuzzNoLongValueSurvives(f *testing.F) {
	f.Add("token=", "hunter2", "&x")
	f.Fuzz(func(t *testing.T, before, value, after string) {
		got := Hide(before+value+after, slices.Values([]string{value}))
		if len(value) >= fragment && !strings.Contains(value, "*") && strings.Contains(got, value) {
			t.Errorf("got %q", got)
		}
	})
}

func TestWhatIsShownKeepsOnlyItsShape(t *testing.T) {
	for _, c := range []struct {
		show        func(string) string
		given, want string
	}{
		{ShownURL, "https://hunter2:hunter2@h:1/buy/{item};s=hunter2?key=hunter2&hunter2&hunter2==#hunter2",
			"https://***@h:1/buy/{item}?key=***&***&***"},
		{ShownURL, "{buyer}:{pin}@h:{port}/", "***@h:{port}/"},
		{ShownURL, "http://[::1]:80/buy", "http://[::1]:80/buy"},
		{ShownURL, "::hunter2", "***"},
		{ShownURL, "http://me:12/hunter2@h/", "***"},
		{ShownHeader, "Cookie: hunter2", "Cookie: ***"},
		{ShownHeader, "Bearer hunter2:x", "***"},
		{ShownAddress, "redis+sentinel://app:one@a:1/m/3?addr=b%3A2&sentinel_password=two",
			"redis+sentinel://app:***@a:1/m/3?addr=b:2"},
		{ShownAddress, "postgres://app@/shop?host=%2Frun&sslpassword=hunter2", "postgres://app@/shop?host=/run"},
		{ShownAddress, "ann:hunter%2C2@a:1,b:2/root", "ann:***@a:1,b:2/root"},
	} {
		if got := c.show(c.given); got != c.want {
			t.Errorf("%s is shown as %s, want %s", c.given, got, c.want)
		}
	}
}

func TestAValueThatIsNamedLikeASecretIsHidden(t *testing.T) {
	for text, want := range map[string]string{
		`{"access_token": "a b\"c", "refreshToken":"r","id":7}`: `{"access_token": "***", "refreshToken":"***","id":7}`,
		`{"user": {"password": 1234, "name": "ann"}}`:           `{"user": {"password": ***, "name": "ann"}}`,
		`{"pin":1234,"id":7}`:                                   `{"pin":***,"id":7}`,
		`{"tokens": {"access": "a"}, "secrets": ["a", "b"]}`:    `{"tokens": {***}, "secrets": [***]}`,
		`{"data": "{\"id_token\":\"abc\",\"id\":7}"}`:           `{"data": "{\"id_token\":\"***\",\"id\":7}"}`,
		`{'client_secret': 'abc'}`:                              `{'client_secret': '***'}`,
		`{"password": "cut sho`:                                 `{"password": "***`,
		`{"password": "", "id": 7}`:                             `{"password": "", "id": 7}`,
		"access_token=a%2Fb&scope=buy&PHPSESSID=1":              "access_token=***&scope=buy&PHPSESSID=***",
		"Authorization: Bearer abc\nX-Api-Key: def":             "Authorization: ***\nX-Api-Key: ***",
		"<login><token>abc</token> <id>7</id></login>":          "<login><token>***</token> <id>7</id></login>",
		`<input name="csrf" value="abc">`:                       `<input name="csrf" value="***">`,
		`Unauthorized: {"passenger": "ann", "shipping": 5}`:     `Unauthorized: {"passenger": "ann", "shipping": 5}`,
	} {
		if got := HideNamed(text); got != want {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	}
}
