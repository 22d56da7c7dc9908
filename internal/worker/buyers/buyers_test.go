package buyers

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/lockbench/lockbench/internal/sys/placeholder"
)

func load(t *testing.T, content string, names ...string) (*File, error) {
	path := filepath.Join(t.TempDir(), "buyers.csv")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	f, err := Load(path, path+".table", names)
	if err == nil {
		t.Cleanup(func() { _ = f.Close() })
	}
	return f, err
}

const clean = "id,token\n7,hunter2\n08,\"é,\"\"x\"\n"

func saved() map[string]string {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(
		strings.ReplaceAll(clean, "\n", "\r\n"),
	)
	return map[string]string{
		"clean":           clean,
		"byte order mark": "\ufeff" + clean,
		"UTF-16":          utf16,
		"CR":              strings.ReplaceAll(clean, "\n", "\r"),
		"semicolons":      "sep=;\r\nID;Token\r\n7;hunter2\r\n08;\"é,\"\"x\"",
		"tabs":            "id\tTOKEN\n7\thunter2\n08\t\"é,\"\"x\"\n",
		"spaces":          " id , \"token\"\n7 ,\u00a0hunter2\n\"08\", \"é,\"\"x\"\n",
		"empty rows":      "\n,\n" + strings.ReplaceAll(clean, "\n", ",\n,,\n\n"),
		"title":           "The \"spring\" sale\n\n" + clean,
		"padded title":    "Buyers,\nExported 2026-01-02,\n,\n" + clean,
		"title, as wide":  "Buyers, spring sale\n" + clean,
		"index":           ",id,token\n0,7,hunter2\n1,08,\"é,\"\"x\"\n",
		"joined":          strings.Replace(clean, "08", "id,token\n08", 1),
		"Markdown":        "```csv\n" + clean + "```\n",
	}
}

func TestAFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	for name, content := range saved() {
		for _, names := range [][]string{nil, {"token"}} {
			f, err := load(t, content, names...)
			if err != nil {
				t.Errorf("%s %v: %v", name, names, err)
				continue
			}
			first, _ := f.Row(1)
			second, _ := f.Row(2)
			got := fmt.Sprint(f.Rows(), first, second, f.Person("08"), f.Person("8"), slices.Collect(f.Secrets()),
				placeholder.Same(f.Columns[1], "token"))
			if want := `2 [7 hunter2] [08 é,"x] 2 0 [hunter2 é,"x] true`; got != want {
				t.Errorf("%s %v: got %s", name, names, got)
			}
		}
	}
}

func TestATitleAboveOneColumnIsNobody(t *testing.T) {
	for _, content := range []string{"id\n7\n8\n", "Buyers\nid\n7\n8\n", "Our buyers\n\nlogin\nann\nbob\n",
		"login\nann\nbob\n", "login\nann\nbob2\n"} {
		if f, err := load(t, content); err != nil || f.Rows() != 2 {
			t.Errorf("%q: %+v, %v", content, f, err)
		}
	}
}

func TestAMistakeIsNamedAndNoValueIsQuoted(t *testing.T) {
	for content, want := range map[string]string{
		"":                                     "empty",
		"id,token\n":                           "no rows",
		"7,hunter2\n8,hunter2\n":               "{token}",
		"id,token,Token\n7,hunter2,hunter2\n":  "two columns",
		"id,token,buyer\n7,hunter2,hunter2\n":  "two columns",
		clean + "9,\n":                         "line 4 has no value in column 2",
		clean + "9,hunter2,hunter2\n":          "line 4 does not fit",
		clean + "Total: 2\n":                   "line 4 does not fit",
		clean + "7,hunter2\n":                  "lines 2 and 4",
		clean + "9,\"hunter2\n10,a\n":          "line 4 has a stray or unclosed quote",
		clean + "9,hunter2\xe9\n":              "not UTF-8",
		clean + "1.23457E+17,hunter2\n":        "rounded",
		clean + "9.0,hunter2\n":                "ends in .0",
		"PK\x03\x04hunter2":                    "CSV UTF-8",
		clean + strings.Repeat("hunter2", 1e5): "64 KiB",
	} {
		_, err := load(t, content, "token")
		if err == nil || !strings.Contains(err.Error(), want) ||
			strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.60q: got %v, want %q", content, err, want)
		}
	}
	if _, err := load(t, "7\n8\n"); err == nil || !strings.Contains(err.Error(), "no header") {
		t.Error(err)
	}
}

func TestAFilePastTheLimitIsNotRead(t *testing.T) {
	path := filepath.Join(t.TempDir(), "buyers.csv")
	if os.WriteFile(path, []byte(clean), 0o600) != nil || os.Truncate(path, MaxBytes+1) != nil {
		t.Fatal("cannot make a sparse file")
	}
	if _, err := Load(path, path+".table", nil); err == nil || !strings.Contains(err.Error(), "1 GiB") {
		t.Error(err)
	}
}

func FuzzEveryRowThatLoadsHasAnIDOfItsOwn(f *testing.F) {
	for _, content := range saved() {
		f.Add(content, "token")
		f.Add(content, "")
	}
	f.Fuzz(func(t *testing.T, content, names string) {
		file, err := load(t, content, strings.Fields(names)...)
		if err != nil {
			return
		}
		for person := int64(1); person <= file.Rows(); person++ {
			row, err := file.Row(person)
			if err != nil || len(row) != len(file.Columns) || row[0] == "" ||
				file.Person(row[0]) != person {
				t.Fatalf("person %d: %q, %v", person, row, err)
			}
		}
	})
}
