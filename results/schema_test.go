package results_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/invopop/jsonschema"
	validator "github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/lockbench/lockbench/internal/testutil/runtest"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/results/report"
)

var update = flag.Bool("update", false, "rewrite docs/results.schema.json")

const about = `A run that lockbench saved with --out FILE.json, in format 1. Later versions may add fields ` +
	`without raising the number, so ignore those that you do not know. A name that ends in _ms is a time in ` +
	`milliseconds. null means "not measured", which is not the same as zero. An empty list may be [] or null. ` +
	`A field that is empty may be left out, and a file from an earlier release lacks the fields that were added since.`

var schemaPath = filepath.Join("..", "docs", "results.schema.json")

func enum(values ...any) *jsonschema.Schema { return &jsonschema.Schema{Type: "string", Enum: values} }

// generateSchema takes each field's meaning from its comment.
func generateSchema(t *testing.T) *jsonschema.Schema {
	reflector := jsonschema.Reflector{
		Anonymous: true, AllowAdditionalProperties: true, RequiredFromJSONSchemaTags: true,
		Mapper: func(kind reflect.Type) *jsonschema.Schema {
			return map[reflect.Type]*jsonschema.Schema{
				reflect.TypeFor[results.Verdict](): enum(results.Broken, results.Unsafe, results.Stuck,
					results.Inconclusive, results.Overlap, results.Safe, ""),
				reflect.TypeFor[results.Status](): enum(results.StatusKept, results.StatusBroken,
					results.StatusInconclusive, results.StatusNotApplicable),
			}[kind]
		},
	}
	run := reflect.TypeFor[results.Run]()
	if err := reflector.AddGoComments(run.PkgPath(), ".", jsonschema.WithFullComment()); err != nil {
		t.Fatal(err)
	}
	schema := reflector.ReflectFromType(run)
	schema.Title = "A saved run of lockbench"
	schema.Description = about
	finish(t, schema.Definitions, run, map[reflect.Type]bool{})

	whole := schema.Definitions["Run"]
	whole.Required = []string{"format", "command"}
	whole.Properties.Set("notes", &jsonschema.Schema{
		Type:  "array",
		Items: &jsonschema.Schema{Type: "string"},
		Description: "The report's notes, for people. They are derived when the file is written, and ignored when " +
			"it is read.",
	})
	return schema
}

// finish allows null where Go writes it, and calls the fields by their saved names in each meaning.
func finish(t *testing.T, all jsonschema.Definitions, kind reflect.Type, done map[reflect.Type]bool) {
	for kind.Kind() == reflect.Pointer || kind.Kind() == reflect.Slice || kind.Kind() == reflect.Map {
		kind = kind.Elem()
	}
	record := all[kind.Name()]
	if record == nil || done[kind] {
		return
	}
	done[kind] = true

	saved := map[string]string{}
	for _, field := range reflect.VisibleFields(kind) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			saved[field.Name] = name
		}
	}
	reword := func(comment string) string {
		return capitalised.ReplaceAllStringFunc(strings.Join(strings.Fields(comment), " "), func(word string) string {
			if name, isField := saved[word]; isField {
				return "`" + name + "`"
			}
			return word
		})
	}
	record.Description = reword(record.Description)
	for _, field := range reflect.VisibleFields(kind) {
		property, found := record.Properties.Get(saved[field.Name])
		if !found {
			continue
		}
		meaning := reword(property.Description)
		if meaning == "" {
			t.Errorf("%s.%s needs a comment, which becomes its meaning in the schema", kind.Name(), field.Name)
		}
		if mayBeNull(field) {
			value := *property
			value.Description = ""
			*property = jsonschema.Schema{AnyOf: []*jsonschema.Schema{&value, {Type: "null"}}}
		}
		property.Description = meaning
		finish(t, all, field.Type, done)
	}
}

var capitalised = regexp.MustCompile(`\b[A-Z]\w+`)

func mayBeNull(field reflect.StructField) bool {
	kind := field.Type.Kind()
	return (kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Map) &&
		!strings.Contains(field.Tag.Get("json"), ",omit")
}

func TestTheSchemaIsThatOfTheTypes(t *testing.T) {
	want := append(must(json.MarshalIndent(generateSchema(t), "", "  ")), '\n')
	if *update {
		if err := os.WriteFile(schemaPath, want, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got := bytes.ReplaceAll(must(os.ReadFile(schemaPath)), []byte("\r\n"), []byte("\n")); !bytes.Equal(got, want) {
		t.Error("docs/results.schema.json is stale; rewrite it with: go test ./results -run Schema -update")
	}
}

// strictSchema is the published one, but refuses a field that it does not describe.
var strictSchema = sync.OnceValue(func() *validator.Schema {
	published := must(validator.UnmarshalJSON(bytes.NewReader(must(os.ReadFile(schemaPath)))))
	for _, record := range published.(map[string]any)["$defs"].(map[string]any) {
		record.(map[string]any)["additionalProperties"] = false
	}
	compiler := validator.NewCompiler()
	if err := compiler.AddResource("schema.json", published); err != nil {
		panic(err)
	}
	return compiler.MustCompile("schema.json")
})

func validate(saved []byte) error {
	return strictSchema().Validate(must(validator.UnmarshalJSON(bytes.NewReader(saved))))
}

func TestSavedRunsFitTheSchema(t *testing.T) {
	paths := must(filepath.Glob("testdata/*/*.json"))
	if len(paths) < 7 {
		t.Fatal("saved runs are missing:", paths)
	}
	for _, path := range append(paths, "report/testdata/race.json") {
		if err := validate(must(os.ReadFile(path))); err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
	for _, run := range []*results.Run{
		sampleRun(), runtest.CheckRun(), runtest.StruckRun(), runtest.CapacitySweep(), runtest.PlanRun(),
		runtest.WholeSale(), runtest.Plan(results.Experiment{Name: "never begun"}),
	} {
		var fresh bytes.Buffer
		if err := report.Write(&fresh, report.JSON, run, report.Options{}); err != nil {
			t.Fatal(err)
		}
		if err := validate(fresh.Bytes()); err != nil {
			t.Errorf("a fresh %s: %v", run.Command, err)
		}
	}
}

func TestTheSchemaRefusesWhatIsNoSavedRun(t *testing.T) {
	clean := saved(func(*results.Run) {})
	for old, wrong := range map[string]string{
		`"verdict": "safe"`: `"verdict": "fine"`, `"sold": 100`: `"sold": "100"`, `"attempts": 500`: `"attempts": null`,
		`"format": 1,`: ``, `"seconds"`: `"undescribed"`,
	} {
		if validate([]byte(strings.Replace(clean, old, wrong, 1))) == nil {
			t.Errorf("%q passes in place of %q", wrong, old)
		}
	}
}
