package wire

import (
	"errors"
	"path/filepath"
	"testing"
)

func TestAMirrorGivesExactlyWhatWasNotReceived(t *testing.T) {
	path := filepath.Join(t.TempDir(), "mirror")
	created := CreateMirror(path)
	m, err := OpenMirror(path)
	if err = errors.Join(created, err); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = m.unmap() }()
	for _, batch := range []string{"first ", "second "} {
		m.Copy([]byte(batch))
		m.Turn()
	}
	m.Copy([]byte("th"))
	m.Copy([]byte("third"))
	for received, want := range map[int64]string{6: "second third", 13: "third", 18: ""} {
		got, err := Unsent(path, received)
		if string(got) != want || err != nil {
			t.Errorf("after %d bytes: %q, %v", received, got, err)
		}
	}
	if _, err := Unsent(path, 0); err == nil {
		t.Error("a gap went unnoticed")
	}
}
