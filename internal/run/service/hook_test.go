//go:build unix

package service

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"
)

func TestCountReadsWhatToolsPrint(t *testing.T) {
	for output, want := range map[string]int64{"5": 5, " 12 \r\n\n": 12, "\uFEFF0\n": 0, "(integer) 7\n": 7, `"-3"`: -3,
		"010": 10} {
		if got, err := readCount(t.Context(), []string{"printf", "%s", output}); got != want || err != nil {
			t.Errorf("%q: got %d, %v", output, got, err)
		}
	}
}

func TestCountNeverGuesses(t *testing.T) {
	for _, output := range []string{"", "count(*)\n5\n", "1 2", "1.5", "1,000", "ERR 7", "99999999999999999999"} {
		got, err := readCount(t.Context(), []string{"printf", "%s", output})
		if err == nil || !strings.Contains(err.Error(), "one integer") || strings.Contains(err.Error(), "\n") {
			t.Errorf("%q: got %d, %v", output, got, err)
		}
	}
}

func TestAFailingHookIsQuotedWithoutItsPassword(t *testing.T) {
	_, err := readCount(
		t.Context(),
		[]string{"sh", "-c", `echo 5; echo "denied: $0" >&2; exit 4`, "--password=hunter2"},
	)
	if want := "sh failed: exit status 4; its standard error ends: denied: --password=***"; err == nil ||
		err.Error() != want {
		t.Error(err)
	}
	_, err = runHook(t.Context(), []string{"no-such-program"})
	if err == nil || !strings.Contains(err.Error(), "no-such-program") {
		t.Error(err)
	}
}

func TestAnEndlessHookIsEnded(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := runHook(ctx, []string{"yes"}); !errors.Is(err, context.DeadlineExceeded) {
		t.Error(err)
	}
}
