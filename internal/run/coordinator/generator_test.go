package coordinator

import (
	"strings"
	"testing"
	"time"
)

func TestTheGeneratorIsBlamedOnlyForItsOwnLimits(t *testing.T) {
	using := func(cores float64) map[string]hostLoad {
		return map[string]hostLoad{"here": {used: cores, cores: 2, threads: 4}}
	}
	for name, c := range map[string]struct {
		change func(*load)
		remedy string
	}{
		"a slow lock":             {func(l *load) { l.backlog, l.lockWait = 1000, 9*time.Second }, ""},
		"a busy server elsewhere": {func(l *load) { l.serverCores, l.storePoolWait = 0.98, 9*time.Second }, ""},
		"a short burst":           {func(l *load) { l.length, l.hosts = time.Millisecond, using(2) }, ""},
		"busy workers":            {func(l *load) { l.hosts = using(1.9) }, "--procs"},
		"workers and a private server": {func(l *load) {
			l.hosts, l.serverCores, l.serverIsLocal = using(1.2), 0.7,
				true
		}, "--procs"},
		"a small pool":    {func(l *load) { l.storePoolWait = 9 * time.Second }, "--pool"},
		"too few clients": {func(l *load) { l.backlog = 1000 }, "--clients"},
	} {
		l := load{length: 2 * time.Second, busy: 10 * time.Second, clients: 8, hosts: using(0.2)}
		c.change(&l)
		got := generatorLimit(l)
		if (got == "") != (c.remedy == "") || !strings.Contains(got, c.remedy) {
			t.Errorf("%s: got %q, want one that names %q", name, got, c.remedy)
		}
	}
}
