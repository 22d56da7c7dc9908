//go:build unix

package execlock

import (
	"strings"
	"testing"
	"time"

	"github.com/lockbench/lockbench/strategies"
)

func TestTheLeaseIsThatOfAStoppedHolder(t *testing.T) {
	t.Parallel()
	const long, briefly = time.Minute, 1100 * time.Millisecond
	for mode, c := range map[string]struct {
		stopped, dead time.Duration
		want          LeaseKind
	}{
		"renewed":    {long, long, AsAsked},
		"session":    {long, long, Timed},
		"connection": {briefly, long, UntilDeath},
		"endless":    {briefly, 500 * time.Millisecond, Endless},
	} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			var lines []string
			env := strategies.Env{Namespace: "lockbench_test", TTL: time.Second}
			d := fakeDefinition(mode, t.TempDir())
			d.limits = usualPatience
			d.limits.stopped, d.limits.dead = c.stopped, c.dead
			got, err := MeasureLease(t.Context(), d, nil, env, func(line string) { lines = append(lines, line) })
			if err != nil || got.Kind != c.want || (got.Remark() == "") != (c.want == AsAsked) {
				t.Fatalf("got %+v, %v", got, err)
			}
			if c.want == Timed &&
				(got.Length < fileSession || len(lines) == 0 || !strings.Contains(lines[0], "lease_ms")) {
				t.Errorf("got %+v after %q", got, lines)
			}
		})
	}
}

func TestAClaimSavesTheMeasuring(t *testing.T) {
	t.Parallel()
	got, err := MeasureLease(t.Context(), fakeDefinition("claims"), nil, strategies.Env{TTL: time.Second}, nil)
	if err != nil || got.Kind != Claimed || got.At(time.Hour) != 30*time.Second {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestAServerThatHasGoneIsNoEndlessLease(t *testing.T) {
	t.Parallel()
	d := fakeDefinition("failing", t.TempDir())
	d.limits = usualPatience
	d.limits.stopped = 0
	_, err := MeasureLease(t.Context(), d, nil, strategies.Env{TTL: time.Second}, nil)
	wantError(t, err, "measuring the lease of mine", "connection refused")
}

func TestALeaseIsNamedByItsBounds(t *testing.T) {
	const ms, s = time.Millisecond, time.Second
	for _, c := range []struct{ least, most, ttl, want, at30s time.Duration }{
		{980 * ms, 1020 * ms, s, s, 30 * s},
		{-s, 3 * ms, s, s, 30 * s},                  // it keeps nobody out
		{500 * ms, 1900 * ms, s, s, 30 * s},         // a stall
		{500 * ms, 10200 * ms, s, 10 * s, 30 * s},   // a stall that hides too much
		{1980 * ms, 2030 * ms, s, 2 * s, 30 * s},    // a server's minimum
		{59800 * ms, 60100 * ms, s, 60 * s, 60 * s}, // a library's default
		{290 * ms, 312 * ms, s, 310 * ms, 310 * ms}, // a short one
		{980 * ms, 1020 * ms, 1500 * ms, s, s},      // whole seconds
	} {
		if got := leaseBetween(c.least, c.most, c.ttl); got.At(c.ttl) != c.want || got.At(30*s) != c.at30s {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}
