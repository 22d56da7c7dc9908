package hostlist

import (
	"net/url"
	"reflect"
	"strings"
	"testing"

	"github.com/lockbench/lockbench/internal/sys/secret"
)

func TestAListIsReadAsPeopleTypeIt(t *testing.T) {
	for text, want := range map[string]string{
		"a":                             "a:9",
		" a:1 , b ,\n":                  "a:1,b:9",
		"a:1,a:01":                      "a:1",
		"[::1],[::1]:2":                 "[::1]:9,[::1]:2",
		"a:1,b:2/apps/shop/":            "a:1,b:2/apps/shop",
		"a:1/shop,b:2/shop":             "a:1,b:2/shop",
		"a:1/":                          "a:1",
		"HTTPS://a:1/,b:2":              "https://a:1,https://b:2",
		"ann:p@ss@a:1,b:2":              "ann:p%40ss@a:1,b:2",
		"http://ann:x@a,http://ann:x@b": "http://ann:x@a:9,http://b:9",
		"ann:a%2Cb%2Fc@my_host.example": "ann:a%2Cb%2Fc@my_host.example:9",
	} {
		if list, err := Parse(text, "9"); err != nil || list.String() != want {
			t.Errorf("Parse(%q) = %q, %v; want %q", text, list, err, want)
		}
	}
}

func TestAMalformedListIsRefusedWithoutQuotingIt(t *testing.T) {
	for _, text := range []string{
		"", " , ", ":1", "a:0", "a:65536", "a:b", "::1", "a:1 b:2", "a:1;b:2", "a:1?x=1", "http://a,https://b",
		"a/x,b/y", "//a/://b",
		"ann:s3cret", "ann@a", ":s3cret@a", "ann:s3cret@", "ann:s3cret@a,bob:s3cret@b", "a,ann:s3cret@b",
		"ann:12/s3cret@a", "ann:12#s3cret@a", "ann:12?s3cret@a", "ann:12,s3cret@a", "ann:12,s3cret:x@a",
		"ann:s3cret%@a",
	} {
		if list, err := Parse(text, "9"); err == nil || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("Parse(%q) = %q, %v", text, list, err)
		}
	}
}

func FuzzAListSurvivesBeingSpeltAgain(f *testing.F) {
	for _, seed := range []string{"a", "zk://ann:p%2Cw@a:1,[::1]/x%20y", "https://a:1/,https://b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		list, err := Parse(text, "9")
		if err != nil {
			return
		}
		if again, err := Parse(list.String(), "9"); err != nil || !reflect.DeepEqual(again, list) {
			t.Errorf("%q is %#v, but %q is %#v, %v", text, list, list, again, err)
		}
	})
}

func FuzzAnyEncodedPasswordIsKeptAndRedacted(f *testing.F) {
	f.Add("p@ss,w/o:r#d? %")
	f.Fuzz(func(t *testing.T, password string) {
		list, err := Parse("ann:"+url.PathEscape("x"+password)+"@a:1,b:2", "9")
		if err != nil || list.Password != "x"+password || secret.ShownAddress(list.String()) != "ann:***@a:1,b:2" {
			t.Errorf("%q gave %#v, %v", password, list, err)
		}
	})
}
