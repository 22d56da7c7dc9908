// Package lockmodel says who may hold a lock together. The audit of a sale and the
// judge of check both ask it, and neither assumes that a lock has one holder.
package lockmodel

import "strconv"

// A Model is a kind of lock. The zero Model is a mutex.
type Model struct {
	// Permits above zero make it a semaphore, which admits that many owners at once.
	Permits int `json:",omitempty"`
	// ReadWrite makes it a read-write lock: any number of readers, or one writer.
	ReadWrite bool `json:",omitempty"`
}

// Holders counts the owners that hold a lock, by the mode that each asked for. An owner
// that has entered the lock twice counts once.
type Holders struct{ Exclusive, Shared int }

// With adds one owner.
func (h Holders) With(shared bool) Holders {
	if shared {
		h.Shared++
	} else {
		h.Exclusive++
	}
	return h
}

// Allows tells whether all these owners may hold the lock at once. Whatever it allows, it
// also allows with an owner fewer. Only a read-write lock tells the modes apart.
func (m Model) Allows(h Holders) bool {
	return m.ReadWrite && h.Exclusive == 0 || h.Exclusive+h.Shared <= m.Capacity()
}

// Admits tells whether one more owner may join these holders.
func (m Model) Admits(h Holders, shared bool) bool { return m.Allows(h.With(shared)) }

// Capacity is the number of exclusive holders that fill the lock, so that it admits nobody.
func (m Model) Capacity() int { return max(1, m.Permits) }

// String names the kind of lock, for use in a sentence.
func (m Model) String() string {
	switch {
	case m.ReadWrite:
		return "a read-write lock"
	case m.Permits == 1:
		return "a semaphore with 1 permit"
	case m.Permits > 1:
		return "a semaphore with " + strconv.Itoa(m.Permits) + " permits"
	}
	return "a mutex"
}
