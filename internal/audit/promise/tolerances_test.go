package promise

import (
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"
)

// A boundary is a history on either side of a tolerance: @ stands for each side's value in turn.
type boundary struct {
	traits  Traits
	history string
	// A side is a value and what the judge then says.
	sides [2][2]string
}

func boundaries() map[string]boundary {
	const refusals = "@ @ X take no; @ @ Y take no"
	const waits = "0 1 X take yes; 2 602 A wait:600 no; "
	on := func(traits Traits, history, within, beyond, broken string) boundary {
		return boundary{traits, history, [2][2]string{{within, ""}, {beyond, broken}}}
	}
	slow := Traits{Lease: time.Second, Renewed: true, Handover: 100 * time.Millisecond}
	return map[string]boundary{
		"Drift":    on(leased, held+"@ @ X take yes", "955", "945", "exclusion lease"),
		"Rounding": on(Traits{Lease: 2400 * time.Millisecond}, held+"2 2 1 killed; "+refusals, "3480", "3500", "lease"),
		"QueuedLease": on(leased, "0 1 X take yes; 2 1010 A wait:5000 yes; @ @ Y take yes", "1410", "1390",
			"exclusion lease"),
		"Moment": on(renewed, held+"300 @ 1 withheld; 1100 1101 X take yes", "640", "620", "exclusion renewal"),
		"FailedRenewal": on(renewed, held+"300 300 1 refused; 600 @ 1 withheld; 1100 1101 X take yes", "690", "675",
			"exclusion renewal"),
		"Recovery":   on(leased, "0 1 1 refused; @ @ A take failed", "990", "1010", "recovery"),
		"Slack":      on(leased, held+"2 3 A free yes; "+refusals, "345", "360", "release"),
		"SlackShare": on(Traits{Lease: 3 * time.Second}, held+"2 3 A free yes; "+refusals, "545", "560", "release"),
		"MostSlackShare": on(Traits{Lease: 20 * time.Second}, held+"2 3 A free yes; "+refusals, "745", "760",
			"release"),
		"RefusalsInARow": on(leased, held+"2 3 A free yes; 400 401 X take no; 500 501 Y take @", "yes", "no",
			"release"),
		"Handovers":        on(slow, held+"2 @ X wait:3000 yes; 2 3 A free yes", "545", "560", "waiting"),
		"HandoversASecond": on(slow, held+"2 @ X wait:5000 yes; 2001 2002 A free yes", "2945", "2965", "waiting"),
		"SleepPastExpiry":  on(leased, held+"1 1 1 killed; 2 @ X wait:5000 yes", "2380", "2400", "waiting"),
		"Overrun":          on(renewed, held+"2 @ X wait:600 no", "1710", "1730", "waiting"),
		"EarlyEnd":         on(renewed, held+"2 @ X wait:2000 no", "1405", "1385", "waiting"),
		"OwnHangUp": on(leased, "0 100 A wait:100 no; 1 160 1 withheld @; 600 601 X take no; 700 701 Y take no", "88",
			"92", "waiting"),
		"SpinGap":   on(renewed, waits+"200 @ requests 200", "0.95", "0.85", "waiting"),
		"BriefSpin": on(renewed, waits+"@ 0.1 requests 40; 400 0.1 requests 40", "95", "105", "waiting"),
		"SpinRepeats": on(renewed, waits+"110 2 requests 40; 200 0.2 requests @; 400 0.2 requests @", "4", "5",
			"waiting"),
		"SpinRequests":  on(renewed, waits+"200 0.2 requests 10; 400 0.2 requests @", "19", "20", "waiting"),
		"Hindrance":     on(renewed, besideAWaiter(8, "@"), "16", "18", "waiting"),
		"HinderedTries": on(renewed, besideAWaiter(7, "50")+"; 9000 @ B take yes", "9001", "9050", "waiting"),
		"StalledHoldUp": on(leased, "0 260 A take yes; 5 255 1 withheld; 10 @ 0 stalled", "170", "185", "stalled"),
		"RenewalDue": {
			renewed,
			held + "@ @ X take yes",
			[2][2]string{{"650", "exclusion lease"}, {"680", "exclusion lease renewal"}},
		},
		"MidLease": {
			leased,
			held + "@ @ X take yes",
			[2][2]string{{"320", "exclusion"}, {"341", "exclusion lease"}},
		},
	}
}

// besideAWaiter has process 2 take 1 ms for each of its tries. Process 1, in which C waits
// for another key, takes a number of ms that has two digits.
func besideAWaiter(tries int, ms string) string {
	history := "0 1 Z take yes other; 1 20001 C wait:20000 no other"
	for i := 1; i <= 8; i++ {
		history += strings.ReplaceAll("; #500 #501 X take yes; #502 #503 X free yes", "#", strconv.Itoa(i))
		if i <= tries {
			history += strings.ReplaceAll("; #000 #0"+ms+" A take yes; #200 #201 A free yes", "#", strconv.Itoa(i))
		}
	}
	return history
}

func (b boundary) judged(allow tolerances) (sides [2][2]string) {
	for i, side := range b.sides {
		sides[i] = [2]string{
			side[0],
			summary(limits{b.traits, allow}.judge(recorded(strings.ReplaceAll(b.history, "@", side[0])))),
		}
	}
	return sides
}

func TestEachToleranceHasAHistoryOnEitherSide(t *testing.T) {
	for field := range reflect.TypeFor[tolerances]().Fields() {
		t.Run(field.Name, func(t *testing.T) {
			b, found := boundaries()[field.Name]
			if !found {
				t.Fatal("it has no boundary")
			}
			if got := b.judged(usual); got != b.sides {
				t.Errorf("got %q, want %q", got, b.sides)
			}
			for _, factor := range []float64{0.5, 2} {
				changed := usual
				if value := reflect.ValueOf(&changed).Elem().FieldByIndex(field.Index); value.CanInt() {
					value.SetInt(int64(factor * float64(value.Int())))
				} else {
					value.SetFloat(factor * value.Float())
				}
				if b.judged(changed) == b.sides {
					t.Errorf("%v times the tolerance goes unnoticed", factor)
				}
			}
		})
	}
}
