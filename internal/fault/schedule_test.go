package fault

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func schedule(t *testing.T, text string) Schedule {
	t.Helper()
	d, err := ParseDuring(text)
	if err != nil {
		t.Fatal(err)
	}
	return d.Schedule
}

func TestAScheduleIsReadAsPeopleTypeIt(t *testing.T) {
	for _, text := range []string{
		"pause@2s+3s,store-failover@8s", " Pause @ 2s + 3s , STORE_FAILOVER@8s, ",
		"'store-failover@8000ms;pause@2s+3s'",
	} {
		if got := schedule(t, text).String(); got != "pause@2s+3s,store-failover@8s" {
			t.Errorf("%q: %s", text, got)
		}
	}
}

func TestAFailoversLagMayBeZero(t *testing.T) {
	for text, want := range map[string]time.Duration{"store-failover@1s": usualLag, "store-failover@1s+0s": 0,
		"store-failover@1s+0": 0, "failover@1s+1s": time.Second} {
		if s := schedule(t, text); s[0].Lag() != want || !slices.Equal(s, schedule(t, s.String())) {
			t.Errorf("%s is read as %s, with a lag of %s", text, s, s[0].Lag())
		}
	}
}

func TestABadScheduleIsRefusedAtItsPlace(t *testing.T) {
	for text, want := range map[string]string{
		"":                               "no strike",
		"pause@1s,paws@2s":               `strike 2, "paws@2s": unknown kind`,
		"pause":                          "no time",
		"pause@2":                        "with its unit",
		"pause@-1s":                      "after @",
		"pause@1s+0s":                    "after +",
		"reset@1s+1s":                    "leave the length out",
		"pause@1s,random":                "random alone",
		"random:pause@1s":                "unknown kind",
		strings.Repeat("reset@1s,", 101): "the limit is 100",
	} {
		if _, err := ParseDuring(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30q: %v", text, err)
		}
	}
	for text, want := range map[string]string{"reset@5s": "outside the sale", "pause@4s": "two leases",
		"outage@1s+5s": "lasts until 6s"} {
		err := schedule(t, text).Fit(5*time.Second, time.Second)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestADrawnScheduleFollowsItsSeedAndFitsTheSale(t *testing.T) {
	distinct, overlapping := map[string]bool{}, 0
	for seed := range int64(500) {
		sale := (LeasesToDrawIn + time.Duration(seed%5)) * time.Second
		s := Draw(Kinds, seed, sale, time.Second)
		err := s.Fit(sale, time.Second)
		if err != nil || !slices.Equal(s, Draw(Kinds, seed, sale, time.Second)) ||
			!slices.Equal(s, schedule(t, s.String())) {
			t.Fatalf("seed %d: %s: %v", seed, s, err)
		}
		distinct[s.String()] = true
		if s[0].At+s[0].Lasts(time.Second) > s[1].At {
			overlapping++
		}
	}
	if len(distinct) < 490 || overlapping < 50 {
		t.Errorf("%d distinct schedules, %d with overlapping strikes", len(distinct), overlapping)
	}
}

func TestAStrikeIsNotDrawnWhereTheSaleMayEndBeforeItFindsAHolder(t *testing.T) {
	const drawn = "crash@1s+100ms,crash@1.1s+100ms,crash@1.2s+100ms,reset@1.3s"
	for end, want := range map[time.Duration]string{
		3100 * time.Millisecond: drawn,
		3 * time.Second:         "crash@1s+100ms,crash@1.1s+100ms,reset@1.3s",
	} {
		if got := schedule(t, drawn).landing(end, time.Second); got.String() != want {
			t.Errorf("by %s: %s, want %s", end, got, want)
		}
	}
}

func TestShrinkingKeepsOnlyTheStrikesThatAreNeeded(t *testing.T) {
	for _, needed := range []string{"crash@2s", "reset@1s,outage@4s"} {
		shows := func(candidate Schedule) (bool, error) {
			leftOut := func(s Scheduled) bool { return !slices.Contains(candidate, s) }
			return !slices.ContainsFunc(schedule(t, needed), leftOut), nil
		}
		shortest, _ := schedule(t, "reset@1s,crash@2s,pause@3s,outage@4s").Shrink(shows)
		if shortest.String() != needed {
			t.Errorf("%s, want %s", shortest, needed)
		}
	}
}

func FuzzAScheduleReadsBackAsItIsPrinted(f *testing.F) {
	for _, seed := range []string{"pause@2s+3s,failover@8s", "random", "random:crash,reset", "outage@1.5us+1h", "@+,"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		d, err := ParseDuring(text)
		if err != nil {
			return
		}
		again, err := ParseDuring(d.String())
		if err != nil || !slices.Equal(again.Schedule, d.Schedule) || !slices.Equal(again.Random, d.Random) {
			t.Errorf("%q was printed as %q, which reads as %q: %v", text, d, again, err)
		}
	})
}

func TestAStrikeNamesItsVictim(t *testing.T) {
	const want = "postgres:restart@1s,instance2:crash@2s,instance1:redis:partition@3s+1s,restart@4s"
	typed := "Postgres: restart@1s, 2:crash@2s, redis:instance-1:partition@3s+1s, restart@4s"
	if got := schedule(t, typed).String(); got != want || schedule(t, want).String() != want {
		t.Error(got)
	}
	if d, err := ParseDuring("random:mysql:outage,crash"); err != nil || d.String() != "random:mysql:outage,crash" {
		t.Error(d, err)
	}
	for _, victim := range []string{
		"postgre:restart", "redis:pause", "instance1:restart", "instance0:crash", "redis:surge", "redis:mysql:reset",
	} {
		if _, err := ParseDuring(victim + "@1s"); err == nil || !strings.Contains(err.Error(), "cannot strike") {
			t.Errorf("%s: %v", victim, err)
		}
	}
}
