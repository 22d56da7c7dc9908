package process

import (
	"math"
	"testing"
)

func TestOthersSlowATrialOnlyWhereWorkQueues(t *testing.T) {
	quiet := ticks{idle: 80, used: 20, own: 20}
	for name, c := range map[string]struct {
		stretches []ticks
		want      Load
	}{
		"quiet":                    {[]ticks{quiet, quiet}, Load{}},
		"full of our own work":     {[]ticks{{used: 200, own: 198}}, Load{Full: true}},
		"full of others' work":     {[]ticks{{used: 200, own: 20}}, Load{Others: 0.9, Busy: true, Full: true}},
		"a local service has room": {[]ticks{{idle: 70, used: 130, own: 30}}, Load{Others: 0.5}},
		"a burst":                  {[]ticks{quiet, {used: 100, own: 20}, quiet, quiet}, Load{Others: 0.2, Busy: true}},
		"stolen": {[]ticks{{idle: 120, used: 20, own: 20, stolen: 60}},
			Load{Others: 0.3, Busy: true}},
		"rounding":                {[]ticks{{used: 6, own: 3}}, Load{Full: true}},
		"an orphan took its time": {[]ticks{quiet, {used: 100, own: -900}}, Load{}},
	} {
		readings := []ticks{{own: 1000}}
		for i, s := range c.stretches {
			last := readings[i]
			readings = append(readings, ticks{last.idle + s.idle, last.used + s.used, last.stolen + s.stolen,
				last.own + s.own})
		}
		got := *loadOf(readings)
		if math.Abs(got.Others-c.want.Others) > 0.02 || got.Busy != c.want.Busy || got.Full != c.want.Full {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
	if got := loadOf([]ticks{{}, {}}); got != nil {
		t.Errorf("a system that tells nothing: %+v", got)
	}
}
