// Package texts changes every text in a value.
package texts

import "reflect"

// Rewrite returns a deep copy of value with each of its strings changed, in order, the keys of
// counters included. change is told the name of the nearest field.
// It leaves alone unexported fields, and strings of a named type, such as a verdict.
func Rewrite[T any](value T, change func(field, text string) string) T {
	rewrite(reflect.ValueOf(&value).Elem(), "", change)
	return value
}

// rewrite changes v in place, after it has given v its own copy of what it points to.
func rewrite(v reflect.Value, field string, change func(field, text string) string) {
	if !v.CanSet() || v.IsZero() {
		return
	}
	switch v.Kind() {
	case reflect.String:
		if v.Type() == reflect.TypeFor[string]() {
			v.SetString(change(field, v.String()))
		}
	case reflect.Pointer:
		original := v.Elem()
		v.Set(reflect.New(original.Type()))
		v.Elem().Set(original)
		rewrite(v.Elem(), field, change)
	case reflect.Struct:
		for about, part := range v.Fields() {
			rewrite(part, about.Name, change)
		}
	case reflect.Slice:
		v.Set(reflect.AppendSlice(v.Slice3(0, 0, 0), v))
		for i := range v.Len() {
			rewrite(v.Index(i), field, change)
		}
	case reflect.Map:
		if counts, ok := v.Interface().(map[string]int64); ok {
			merged := map[string]int64{}
			for text, count := range counts {
				merged[change(field, text)] += count
			}
			v.Set(reflect.ValueOf(merged))
		}
	}
}
