// Package texts changes every text in a value.
package texts

import "reflect"

// Rewrite returns value with each of its strings changed, in order and at any depth, the keys of
// counters included. change is told the name of the nearest field. Rewrite copies what it changes.
// It leaves alone unexported fields, and strings of a named type, such as a verdict.
func Rewrite[T any](value T, change func(field, text string) string) T {
	rewritten, _ := rewrite(reflect.ValueOf(value), "", change)
	return rewritten.Interface().(T)
}

func rewrite(v reflect.Value, field string, change func(field, text string) string) (_ reflect.Value, changed bool) {
	if !v.IsValid() || !v.CanInterface() {
		return v, false
	}
	switch v.Kind() {
	case reflect.String:
		if v.Len() > 0 && v.Type() == reflect.TypeFor[string]() {
			text := change(field, v.String())
			return reflect.ValueOf(text), text != v.String()
		}
	case reflect.Pointer:
		if target, changed := rewrite(v.Elem(), field, change); changed {
			return copyOf(target).Addr(), true
		}
	case reflect.Struct:
		for i := range v.NumField() {
			if part, differs := rewrite(v.Field(i), v.Type().Field(i).Name, change); differs {
				v, changed = copyOf(v), true
				v.Field(i).Set(part)
			}
		}
	case reflect.Slice:
		for i := range v.Len() {
			element, differs := rewrite(v.Index(i), field, change)
			if differs && !changed {
				v, changed = reflect.AppendSlice(reflect.Zero(v.Type()), v), true
			}
			if differs {
				v.Index(i).Set(element)
			}
		}
	case reflect.Map:
		if counts, ok := v.Interface().(map[string]int64); ok && len(counts) > 0 {
			merged := map[string]int64{}
			for text, count := range counts {
				merged[change(field, text)] += count
			}
			return reflect.ValueOf(merged), true
		}
	}
	return v, changed
}

func copyOf(v reflect.Value) reflect.Value {
	fresh := reflect.New(v.Type()).Elem()
	fresh.Set(v)
	return fresh
}
