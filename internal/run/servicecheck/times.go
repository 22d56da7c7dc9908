package servicecheck

import (
	"cmp"
	"regexp"
	"slices"
	"time"
)

// coarsestClock is the most by which a service is taken to round the time.
const coarsestClock = time.Minute

var timestamp = regexp.MustCompile(`^(\d{4}-\d\d-\d\d)(?:[ T](\d\d:\d\d:\d\d)[\d.:+Z-]*)?$`)

// times compares dates and times. Two that come from the clock, with whatever offset, are no further apart than the
// check has lasted, and count as the same. Two appointments, or two ends of a subscription, do not.
type times struct {
	began time.Time
	// distinct has a field's times that are not the same, and rounded what each of its values has been taken for.
	distinct map[field][]time.Time
	rounded  map[fieldValue]string
}

type fieldValue struct {
	field
	text string
}

func newTimes() times {
	return times{began: time.Now(), distinct: map[field][]time.Time{}, rounded: map[fieldValue]string{}}
}

// round replaces each time among a field's values by the first that counts as the same.
func (t times) round(f field, values []string) (all []string) {
	for _, text := range values {
		key := fieldValue{f, text}
		at, isTime := parseTime(text)
		if isTime && t.rounded[key] == "" {
			t.rounded[key] = "about " + t.firstNear(f, at).Format("2006-01-02 15:04")
		}
		if isTime {
			text = t.rounded[key]
		}
		all = append(all, text)
	}
	return all
}

func (t times) firstNear(f field, at time.Time) time.Time {
	tolerance := time.Since(t.began) + coarsestClock
	i := slices.IndexFunc(t.distinct[f], func(known time.Time) bool { return at.Sub(known).Abs() <= tolerance })
	if i >= 0 {
		return t.distinct[f][i]
	}
	t.distinct[f] = append(t.distinct[f], at)
	return at
}

// parseTime leaves out the zone, which is the same in every run.
func parseTime(text string) (time.Time, bool) {
	parts := timestamp.FindStringSubmatch(text)
	if parts == nil {
		return time.Time{}, false
	}
	at, err := time.Parse(time.DateTime, parts[1]+" "+cmp.Or(parts[2], "00:00:00"))
	return at, err == nil
}
