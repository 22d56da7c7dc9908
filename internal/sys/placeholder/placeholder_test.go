package placeholder

import (
	"slices"
	"testing"
)

func TestOnlyANameInBracesIsAPlaceholder(t *testing.T) {
	got := Names(`{"a": {User ID}, "q": "query { id }", "b": {}, "c": {1}}`, "/%7Bbuyer%7D/{用户}")
	if want := []string{"User ID", "buyer", "用户"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
