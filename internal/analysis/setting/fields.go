package setting

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/analysis/jsonfield"
)

// Field is the setting's name in the saved format, such as "add_rtt_ms". It is saved in
// results.Settings, and in results.Result, if they have a field of that name.
func (s *Setting) Field() string {
	name := strings.ReplaceAll(s.Flag, "-", "_")
	if s.Type.timed {
		name += "_ms"
	}
	return name
}

// SettingsField is its name in results.Settings.
func (s *Setting) SettingsField() string { return cmp.Or(s.SavedAs, s.Field()) }

// Store puts values into the setting's field of a *campaign.Config. The field of a
// setting that sweeps gets the first.
func (s *Setting) Store(config any, values ...any) {
	assign(s.fieldIn(config), s.Type.Form != Single, values)
}

// Stored is the value in the setting's field of a *campaign.Config, or nil if it has none.
func (s *Setting) Stored(config any) any {
	if field := s.fieldIn(config); field.IsValid() {
		return field.Interface()
	}
	return nil
}

// fieldIn is invalid where the path leads through nil, as a service's does without a service.
func (s *Setting) fieldIn(config any) reflect.Value {
	field := reflect.ValueOf(config)
	for name := range strings.SplitSeq(s.Into, ".") {
		field = reflect.Indirect(field)
		if field.IsValid() {
			field = field.FieldByName(name)
		}
	}
	return field
}

// Save puts values into the field of that name in a *results.Settings or a *results.Result.
func Save(record any, name string, values ...any) {
	var saved []any
	for _, value := range values {
		if d, timed := value.(time.Duration); timed {
			value = float64(d) / float64(time.Millisecond)
		}
		saved = append(saved, value)
	}
	assign(jsonfield.Find(record, name), true, saved)
}

// assign gives a slice all of the values if they are its elements, and any other field the first.
func assign(field reflect.Value, elements bool, values []any) {
	if elements && field.Kind() == reflect.Slice {
		field.Set(reflect.MakeSlice(field.Type(), len(values), len(values)))
		for i := range values {
			assign(field.Index(i), false, values[i:])
		}
	} else if field.IsValid() && len(values) > 0 {
		field.Set(reflect.ValueOf(values[0]).Convert(field.Type()))
	}
}

// Swept are the settings in which the results of one run can differ.
var Swept = slices.DeleteFunc(slices.Clone(All), func(s *Setting) bool { return s.Label == "" })

// Spell gives a saved value bare, as in "4" or "5ms".
func (s *Setting) Spell(value float64) string {
	switch {
	case s.Type.timed:
		return display.ExactMs(value)
	case s.Type.share:
		return fmt.Sprintf("%.6g%%", 100*value)
	}
	return display.Exact(display.Sane(value))
}

// Phrase gives a saved value for a sentence, as in "4 threads" or "hold 5ms".
func (s *Setting) Phrase(value float64) string {
	if strings.Contains(s.Label, "%s") {
		return fmt.Sprintf(s.Label, s.Spell(value))
	}
	return display.Count(int64(value), s.Label)
}

// Varies tells whether the results' values of a swept setting differ. The zeros of the
// strategies that do not use it are no difference.
func (s *Setting) Varies(values []float64) bool {
	values = slices.DeleteFunc(slices.Clone(values), func(v float64) bool { return !s.Applies(v) })
	return len(values) > 0 && slices.Min(values) != slices.Max(values)
}
