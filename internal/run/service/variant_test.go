package service

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/lockbench/lockbench/workload/httpshop"
)

const oddName = `it's "a&b" $(x);/`

func variantOf(t *testing.T, shop Shop, name string) *Shop {
	t.Helper()
	shops, err := shop.Variants([]string{name}, false)
	if err != nil {
		t.Fatal(err)
	}
	return shops[0]
}

func TestAVariantIsOneWordOfACommandOrAScript(t *testing.T) {
	for _, command := range [][]string{
		{"printf", "%s", "{variant}"},
		{"sh", "-c", "printf %s {variant}${variant}"},
		{"env", "A=1", "sh", "-ec", `printf %s "{variant}"`},
		{"sh", "-c", `: \" "'"; printf '%s' '{variant}'`},
	} {
		template := Shop{Before: command}
		filled := variantOf(t, template, oddName).Before
		if out, err := exec.CommandContext(t.Context(), filled[0], filled[1:]...).Output(); string(out) != oddName {
			t.Errorf("%q printed %q, %v", filled, out, err)
		}
		if !strings.Contains(command[len(command)-1], "{variant}") {
			t.Error("the next variant would get this one's name")
		}
	}
}

func TestAVariantIsTextInARequest(t *testing.T) {
	got := make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		got <- strings.Join([]string{r.URL.Path[1:], r.URL.Query().Get("v"), r.Header.Get("V"), string(body)}, "|")
	}))
	defer server.Close()
	shop := variantOf(t, Shop{Config: httpshop.Config{
		URLs: []string{server.URL + "/{variant}?v=%7Bvariant%7D"}, Headers: []string{"V: {variant}"},
		Body: `{"v": "{variant}"}`, Sold: "^{variant}$",
	}}, oddName)
	client, err := httpshop.Open(shop.Config, httpshop.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	client.NewVisit([]string{"1"}, 0).Steps(t.Context(), 0, 0, 1)
	if got, want := <-got, strings.Repeat(oddName+"|", 3)+`{"v": "it's \"a\u0026b\" $(x);/"}`; got != want {
		t.Errorf("got %s", got)
	}
	if !regexp.MustCompile(shop.Sold).MatchString(oddName) {
		t.Error(shop.Sold)
	}
}

func TestAVariantIsTextInAnInvariant(t *testing.T) {
	for name, want := range map[string]string{
		"new":    `SELECT new FROM "t_new" WHERE v = 'new'`,
		`o'b" x`: `SELECT 'o''b" x' FROM "t_o'b"" x" WHERE v = 'o''b" x'`,
	} {
		invariants := []httpshop.Invariant{{Query: `SELECT {variant} FROM "t_{variant}" WHERE v = '{variant}'`}}
		shop := variantOf(t, Shop{Config: httpshop.Config{Flow: &httpshop.Flow{Invariants: invariants}}}, name)
		if got := shop.Flow.Invariants[0].Query; got != want {
			t.Error(got)
		}
	}
}
