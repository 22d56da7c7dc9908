package secret

import "reflect"

// Masked returns value with the secrets masked in every string of it, at any depth, the keys
// of counters included. It copies what it changes. It leaves alone the fields that keep
// names, and strings of a named type, such as a verdict.
func Masked[T any](s *Set, value T, keep func(field string) bool) T {
	masked, _ := walker{s, keep}.mask(reflect.ValueOf(value))
	return masked.Interface().(T)
}

type walker struct {
	set  *Set
	keep func(field string) bool
}

func (w walker) mask(v reflect.Value) (_ reflect.Value, changed bool) {
	switch v.Kind() {
	case reflect.String:
		if v.Len() > 0 && v.Type() == reflect.TypeFor[string]() {
			if text := w.set.Text(v.String()); text != v.String() {
				return reflect.ValueOf(text), true
			}
		}
	case reflect.Pointer:
		if target, changed := w.mask(v.Elem()); changed {
			return copyOf(target).Addr(), true
		}
	case reflect.Struct:
		for i := range v.NumField() {
			field, differs := w.field(v, i)
			if differs && !changed {
				v, changed = copyOf(v), true
			}
			if differs {
				v.Field(i).Set(field)
			}
		}
	case reflect.Slice:
		for i := range v.Len() {
			element, differs := w.mask(v.Index(i))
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
				merged[w.set.Text(text)] += count
			}
			return reflect.ValueOf(merged), true
		}
	}
	return v, changed
}

func (w walker) field(v reflect.Value, i int) (reflect.Value, bool) {
	field := v.Field(i)
	isText := field.Kind() == reflect.String || field.Type() == reflect.TypeFor[[]string]()
	if !field.CanInterface() || isText && (field.Len() == 0 || w.keep(v.Type().Field(i).Name)) {
		return field, false
	}
	return w.mask(field)
}

func copyOf(v reflect.Value) reflect.Value {
	fresh := reflect.New(v.Type()).Elem()
	fresh.Set(v)
	return fresh
}
