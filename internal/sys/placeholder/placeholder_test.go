package placeholder

import (
	"slices"
	"strings"
	"testing"
)

func TestOnlyANameInBracesIsAPlaceholder(t *testing.T) {
	got := Names(`{"a": {User ID}, "q": "query { id }", "b": {}, "c": {1}}`, "/%7Bbuyer%7D/{用户}")
	if want := []string{"User ID", "buyer", "用户"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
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
