package etcdconn

import (
	"strings"
	"testing"
)

func TestEndpointsAreNormalized(t *testing.T) {
	for address, want := range map[string]string{
		"a, b:1":                        "http://a:2379,http://b:1",
		"https://ann:x@a:1/,https://b/": "https://ann:x@a:1,https://b:2379",
	} {
		if list, err := Parse(address); err != nil || list.String() != want {
			t.Errorf("Parse(%q) = %q, %v; want %q", address, list, err, want)
		}
	}
	for _, address := range []string{"redis://ann:s3cret@a", "http://a/v3", "http://a,https://b", "ann:s3cret"} {
		if _, err := Parse(address); err == nil || !strings.Contains(err.Error(), "host:port") ||
			strings.Contains(err.Error(), "s3cret") {
			t.Errorf("Parse(%q): %v", address, err)
		}
	}
}
