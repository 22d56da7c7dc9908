package fault

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lockbench/lockbench/internal/servers"
	"github.com/lockbench/lockbench/strategies"
	"github.com/lockbench/lockbench/workload"
)

// Scheduled is one strike that is planned during a sale. At counts from the start of the measured
// window. Length is zero for the kind's default.
type Scheduled struct {
	*Kind
	At, Length time.Duration
	// NoLag is a failover's +0s: the replica confirms every commit.
	NoLag bool
}

func (s Scheduled) String() string {
	if s.Length == 0 && !s.NoLag {
		return fmt.Sprintf("%s@%s", s.Kind, s.At)
	}
	return fmt.Sprintf("%s@%s+%s", s.Kind, s.At, s.Length)
}

// Lasts is how long the strike goes on. It is zero for one that takes as long as it takes.
func (s Scheduled) Lasts(lease time.Duration) time.Duration {
	if s.Lags {
		return 0
	}
	return cmp.Or(s.Length, s.Kind.Length, time.Duration(s.Leases)*lease)
}

// Lag is how long before a failover the replica stops following.
func (s Scheduled) Lag() time.Duration {
	if s.Length > 0 || s.NoLag {
		return s.Length
	}
	return usualLag
}

// A Schedule is the strikes of one trial, in order of time.
type Schedule []Scheduled

// String is the schedule as --during takes it.
func (s Schedule) String() string { return join(s, ",") }

func join[T fmt.Stringer](all []T, separator string) string {
	var parts []string
	for _, one := range all {
		parts = append(parts, one.String())
	}
	return strings.Join(parts, separator)
}

// Has tells whether any strike is of such a kind.
func (s Schedule) Has(such func(*Kind) bool) bool {
	return slices.ContainsFunc(s, func(strike Scheduled) bool { return such(strike.Kind) })
}

// Surges are the stretches in which buyers arrive factor times as fast. Those that overlap count as one.
func (s Schedule) Surges(factor float64) (surges workload.Surges) {
	var over time.Duration
	for _, strike := range s {
		from := max(strike.At, over)
		to := strike.At + strike.Lasts(0)
		if strike.IsSurge() && to > from {
			surges = append(surges, workload.Surge{At: from, Length: to - from, Factor: factor})
			over = to
		}
	}
	return surges
}

// Fit refuses a schedule that falls outside a sale of that length.
func (s Schedule) Fit(sale, lease time.Duration) error {
	for _, strike := range s {
		lasts := strike.Lasts(lease)
		switch {
		case strike.At >= sale:
			return fmt.Errorf("%s falls outside the sale, which lasts %s: strike earlier, or make the sale longer",
				strike, sale)
		case strike.At+lasts > sale && strike.Length == 0 && strike.Leases > 0:
			return fmt.Errorf("%s lasts two leases, %s, and the sale ends after %s: lower --ttl, give it a +LENGTH, "+
				"or make the sale longer", strike, lasts, sale)
		case strike.At+lasts > sale:
			return fmt.Errorf("%s lasts until %s, and the sale ends after %s: shorten it, or make the sale longer",
				strike, strike.At+lasts, sale)
		}
	}
	return nil
}

// During is the value of --during: a schedule, or the kinds to draw one from.
type During struct {
	Schedule Schedule
	Random   []*Kind
	// Named means that the user chose the kinds.
	Named bool
}

func (d During) String() string {
	if d.Random == nil {
		return d.Schedule.String()
	}
	if !d.Named {
		return random
	}
	return random + ":" + join(d.Random, ",")
}

// Has tells whether any kind that may strike is such.
func (d During) Has(such func(*Kind) bool) bool { return slices.ContainsFunc(d.Kinds(), such) }

// Kinds lists those that may strike.
func (d During) Kinds() []*Kind {
	kinds := slices.Clone(d.Random)
	for _, strike := range d.Schedule {
		kinds = append(kinds, strike.Kind)
	}
	return kinds
}

const (
	random     = "random"
	maxStrikes = 100
	longest    = 24 * time.Hour
)

// ParseDuring reads KIND@AT[+LENGTH],... or random[:KIND,...]. Its errors name the place.
func ParseDuring(text string) (d During, _ error) {
	text = strings.ToLower(strings.Join(strings.Fields(strings.Trim(text, "' ")), ""))
	if text == random {
		// The store's own failures break every design, and would hide all else. A surge needs an open loop.
		leftOut := func(k *Kind) bool { return k.Aim == AtStore || k.IsSurge() }
		return During{Random: slices.DeleteFunc(slices.Clone(Kinds), leftOut)}, nil
	}
	text, drawn := strings.CutPrefix(text, random+":")
	parts := strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ';' })
	switch {
	case len(parts) == 0:
		return d, errors.New("there is no strike; write KIND@AT[+LENGTH], as in pause@2s+3s,failover@8s, or random")
	case len(parts) > maxStrikes:
		return d, fmt.Errorf("there are %d strikes, and the limit is %d", len(parts), maxStrikes)
	}
	for i, part := range parts {
		var strike Scheduled
		var err error
		if drawn {
			strike.Kind, err = findKind(part)
			d.Random = append(d.Random, strike.Kind)
		} else {
			strike, err = parseStrike(part)
			d.Schedule = append(d.Schedule, strike)
		}
		if err != nil {
			return During{}, fmt.Errorf("strike %d, %.40q: %w", i+1, part, err)
		}
	}
	d.Named = true
	d.Schedule.sort()
	return d, nil
}

func (s Schedule) sort() {
	slices.SortStableFunc(s, func(x, y Scheduled) int { return cmp.Compare(x.At, y.At) })
}

// findKind reads [instanceN:][SERVER:]KIND.
func findKind(text string) (*Kind, error) {
	victims := strings.Split(strings.ReplaceAll(text, "_", "-"), ":")
	name := victims[len(victims)-1]
	i := slices.IndexFunc(Kinds, func(k *Kind) bool { return k.Name == name })
	if i < 0 {
		return nil, errors.New("unknown kind; choose from " + join(Kinds, ", ") + ", or give random alone")
	}
	kind := Kinds[i]
	for _, victim := range victims[:len(victims)-1] {
		kind = new(*kind)
		number, _ := strconv.ParseUint(strings.TrimPrefix(strings.TrimPrefix(victim, "instance"), "-"), 10, 8)
		server := strategies.Server(victim)
		switch {
		case number > 0 && kind.Instance == 0 && kind.Aim <= AtHoldersLink:
			kind.Instance = int(number)
		case slices.Contains(servers.Kinds, server) && kind.Server == "" && kind.Aim != AtHolder && kind.Breaks():
			kind.Server = server
		default:
			return nil, fmt.Errorf("%s cannot strike %.20q: name a server of %v, as in postgres:restart, "+
				"or for pause, crash and partition an instance, as in instance2:crash", name, victim, servers.Kinds)
		}
	}
	return kind, nil
}

func parseStrike(text string) (s Scheduled, err error) {
	name, times, timed := strings.Cut(text, "@")
	if s.Kind, err = findKind(name); err != nil {
		return s, err
	}
	if !timed {
		return s, fmt.Errorf("it has no time; write %s@2s", s.Kind)
	}
	at, length, lasts := strings.Cut(times, "+")
	s.At, err = time.ParseDuration(at)
	if err != nil || s.At < 0 || s.At > longest {
		return s, errors.New("after @ comes a time with its unit, such as 2s or 1500ms")
	}
	if !lasts {
		return s, nil
	}
	if s.Lags && (length == "0" || length == "0s" || length == "0ms") {
		s.NoLag = true
		return s, nil
	}
	if s.Kind.Length == 0 && s.Leases == 0 && !s.Lags {
		return s, fmt.Errorf("%s takes as long as it takes; leave the length out", s.Name)
	}
	s.Length, err = time.ParseDuration(length)
	if err != nil || s.Length < time.Millisecond || s.Length > longest {
		return s, errors.New("after + comes a length of at least 1ms, with its unit, such as 3s")
	}
	return s, nil
}
