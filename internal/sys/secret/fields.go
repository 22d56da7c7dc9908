package secret

import "github.com/lockbench/lockbench/internal/sys/texts"

// Masked returns value with the secrets masked in every string of it, but for the fields that keep names.
func Masked[T any](s *Set, value T, keep func(field string) bool) T {
	return texts.Rewrite(value, func(field, text string) string {
		if keep(field) {
			return text
		}
		return s.Text(text)
	})
}
