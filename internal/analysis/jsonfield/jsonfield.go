// Package jsonfield finds a struct's field by its name in the saved format. It lets a
// setting or a figure be described by that name alone.
package jsonfield

import (
	"reflect"
	"strings"
	"sync"
)

// indexes has each struct type's fields by name, since a large report looks up millions.
var indexes sync.Map

// Find returns the field of a struct, or of a pointer to one, at a path such as
// "outcomes.sold". The field is invalid if there is none, or the pointer is nil.
func Find(record any, path string) reflect.Value {
	field := reflect.ValueOf(record)
	for name := range strings.SplitSeq(path, ".") {
		field = reflect.Indirect(field)
		if !field.IsValid() {
			break
		}
		index, found := indexOf(field.Type())[name]
		if !found {
			return reflect.Value{}
		}
		field = field.Field(index)
	}
	return field
}

// Number is the value of a numeric field. It is nil if the field is null, or there is none.
func Number(record any, path string) *float64 {
	field := reflect.Indirect(Find(record, path))
	switch {
	case !field.IsValid():
		return nil
	case field.CanInt():
		return new(float64(field.Int()))
	default:
		return new(field.Float())
	}
}

// SetNumber sets a numeric field, or a pointer to one, if the record has it.
func SetNumber(record any, path string, value float64) {
	field := Find(record, path)
	if field.Kind() == reflect.Pointer {
		field.Set(reflect.New(field.Type().Elem()))
	}
	field = reflect.Indirect(field)
	if field.IsValid() {
		field.Set(reflect.ValueOf(value).Convert(field.Type()))
	}
}

func indexOf(record reflect.Type) map[string]int {
	if known, found := indexes.Load(record); found {
		return known.(map[string]int)
	}
	index := map[string]int{}
	for field := range record.Fields() {
		index[Name(field)] = field.Index[0]
	}
	indexes.Store(record, index)
	return index
}

// Name is a field's name in the saved format.
func Name(field reflect.StructField) string {
	name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	return name
}
