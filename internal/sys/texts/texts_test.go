package texts

import (
	"reflect"
	"testing"
)

func TestRewriteChangesACopy(t *testing.T) {
	type verdict string
	type record struct {
		Text, Empty string
		Verdict     verdict
		Words, None []string
		Counts      map[string]int64
		Next        *record
		private     string
	}
	sample := func(text, word string, counts map[string]int64) *record {
		return &record{
			Text: text, Verdict: "safe", Words: []string{word}, None: []string{}, Counts: counts,
			Next: &record{Text: text}, private: "mine",
		}
	}
	original := sample("a", "b", map[string]int64{"c": 1, "d": 2})
	got := Rewrite(original, func(field, _ string) string { return field })
	if want := sample("Text", "Words", map[string]int64{"Counts": 3}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if !reflect.DeepEqual(original, sample("a", "b", map[string]int64{"c": 1, "d": 2})) {
		t.Errorf("the original is now %+v", original)
	}
}
