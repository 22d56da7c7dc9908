package results_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/lockbench/lockbench/results"
)

// The files in testdata/format1 are real runs, and are never rewritten.
func TestRunsSavedInFormat1OpenWhole(t *testing.T) {
	for _, command := range []string{results.CommandRun, results.CommandFaults, results.CommandCapacity} {
		text := must(os.ReadFile(filepath.Join("testdata", "format1", command+".json")))
		run, err := results.Read(bytes.NewReader(text))
		if err != nil {
			t.Fatal(command, err)
		}
		var before, after map[string]any
		if err := errors.Join(json.Unmarshal(text, &before), json.Unmarshal(must(json.Marshal(run)), &after)); err != nil {
			t.Fatal(err)
		}
		delete(before, "notes") // derived when a run is written
		checkKept(t, command, before, after)
	}
}

// checkKept allows for the fields that later versions add.
func checkKept(t *testing.T, path string, before, after any) {
	t.Helper()
	switch before := before.(type) {
	case map[string]any:
		fields, _ := after.(map[string]any)
		for name, value := range before {
			kept, found := fields[name]
			if !found {
				t.Fatalf("%s.%s is lost", path, name)
			}
			checkKept(t, path+"."+name, value, kept)
		}
	case []any:
		items, _ := after.([]any)
		if len(items) != len(before) {
			t.Fatalf("%s had %d items, and has %d", path, len(before), len(items))
		}
		for i, item := range before {
			checkKept(t, fmt.Sprintf("%s[%d]", path, i), item, items[i])
		}
	default:
		if before != after {
			t.Fatalf("%s was %v, and is %v", path, before, after)
		}
	}
}

func TestTheManualNamesEveryFieldOfTheSavedFormat(t *testing.T) {
	manual := string(must(os.ReadFile(filepath.Join("..", "docs", "results.md"))))
	var check func(reflect.Type)
	check = func(kind reflect.Type) {
		switch kind.Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Map:
			check(kind.Elem())
		case reflect.Struct:
			for field := range kind.Fields() {
				if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && !strings.Contains(manual, "`"+name+"`") {
					t.Errorf("docs/results.md does not name %s of %s", name, kind.Name())
				}
				if field.IsExported() {
					check(field.Type)
				}
			}
		default:
		}
	}
	check(reflect.TypeFor[results.Run]())
}
