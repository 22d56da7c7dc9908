package promise

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// recorded reads a history. A line is a call, "FROM TO OWNER take|wait:MS|free yes|no|failed|open [TOKEN]",
// or a fault, "FROM TO PROCESS EFFECT [HUNG-UP]". Times are in ms; owners before X are in process 1.
func recorded(text string) (h History) {
	ms := func(text string) time.Duration {
		n, _ := strconv.Atoi(text)
		return time.Duration(n) * time.Millisecond
	}
	for line := range strings.SplitSeq(text, ";") {
		f := append(strings.Fields(line), "", "")
		from, to := ms(f[0]), ms(f[1])
		h.End = max(h.End, to+time.Millisecond)
		if process, err := strconv.Atoi(f[2]); err == nil {
			effect := slices.Index([]string{"withheld", "refused", "disconnected", "forgotten", "killed", "stalled"}, strings.NewReplacer("cut", "withheld", "reset", "refused").Replace(f[3]))
			h.Faults = append(h.Faults, Fault{Effect: Effect(effect), Process: process, Begin: from, End: to, Total: f[3] == "cut", Idle: f[3] == "reset", HungUp: ms(f[4])})
			continue
		}
		c := Call{
			Owner: f[2], Process: 1, Key: "key", Sent: from, Answered: to, Release: f[3] == "free", Wait: ms(strings.TrimPrefix(f[3], "wait:")),
			Outcome: Outcome(slices.Index([]string{"open", "yes", "no", "failed"}, f[4])), Fenced: f[5] != "", Fence: ms(f[5]).Milliseconds(),
		}
		if c.Owner >= "X" {
			c.Process = 2
		}
		if c.Outcome == Unanswered {
			c.Answered = Never
		}
		h.Calls = append(h.Calls, c)
	}
	return h
}

func TestTheJudge(t *testing.T) {
	leased := Traits{Lease: time.Second, Slack: 350 * time.Millisecond, Handover: 10 * time.Millisecond, Reentrant: true}
	renewed, leaseless := leased, leased
	renewed.Renewed, leaseless.Leaseless = true, true
	const held = "0 1 A take yes; "
	for _, c := range []struct {
		name    string
		traits  Traits
		history string
		broken  string
	}{
		{"turns", leased, held + "2 3 X take no; 4 5 A free yes; 6 7 X take yes", ""},
		{"two at once", leased, held + "2 3 X take yes", "exclusion"},
		{"a wait that ran out is granted", leased, held + "2 600 X wait:600 yes", "exclusion"},
		{"an error is granted", leased, "0 1 X take yes; 3 3 1 refused; 2 4 A take yes", "exclusion"},
		{"silence is granted", leased, "0 5000 1 cut; 1 3000 A take yes", "exclusion"},
		{"a grant overtakes the release's answer", leased, held + "2 9 X wait:900 yes; 5 12 A free yes", ""},
		{"a grant comes after its lease", leased, "0 1500 A take yes 1; 1 1499 1 withheld; 1100 1101 X take yes 2", ""},
		{"the server forgets", leased, held + "2 50 0 forgotten; 60 61 X take yes", ""},
		{"a session ends with its connection", leaseless, held + "2 3 1 refused; 60 61 X take yes", ""},

		{"a lease runs out", leased, held + "1000 1001 X take yes", ""},
		{"a lease is cut short", leased, held + "800 801 X take yes", "lease"},
		{"a lease counts from before the wait", leased, "0 1 X take yes; 2 1010 A wait:5000 yes; 1020 1021 Y take yes", "lease"},
		{"a neighbour gets the rest of a lease", leased, held + "2 800 B wait:5000 yes; 799 800 A free yes; 1001 1002 X take yes", ""},
		{"a dead holder's lease runs", renewed, held + "3000 3001 1 killed; 3900 3901 X take no; 3990 3991 Y take no", ""},
		{"a dead holder blocks", renewed, held + "3000 3001 1 killed; 4500 4501 X take no; 4600 4601 Y take no", "lease"},

		{"a release frees nothing", leased, held + "2 3 A free yes; 400 401 X take no; 500 501 Y take no", "release"},
		{"a single refusal", leased, held + "2 3 A free yes; 400 401 X take no; 500 501 Y take yes", ""},
		{"the machine stalls after a release", leased, held + "2 3 A free yes; 5 300 0 stalled; 400 401 X take no; 500 501 Y take no", ""},
		{"a failed release", leased, held + "2 4 A free failed; 3 3 1 refused; 800 801 X take no; 900 901 Y take no", ""},
		{"a stale release", leased, held + "1100 1101 B take yes; 1102 1103 A free yes; 1104 1105 X take yes", "release"},
		{"a failed acquire frees", leased, held + "2 3 X take no; 4 5 Y take yes", "release"},

		{"a hold is not renewed", renewed, held + "1100 1101 X take yes", "renewal"},
		{"one broken connection ends renewal", renewed, held + "330 331 1 refused; 1100 1101 X take yes", "renewal"},
		{"a failed renewal gives the lock up", renewed, held + "200 201 X take no; 330 331 1 refused; 500 501 Y take yes", "renewal"},
		{"two broken connections", renewed, held + "330 331 1 refused; 660 661 1 refused; 1100 1101 X take yes", ""},
		{"requests are withheld", renewed, held + "300 700 1 withheld; 1100 1101 X take yes", ""},
		{"the machine stalls under a holder", renewed, held + "300 1000 0 stalled; 1100 1101 X take yes", ""},
		{"renewal outlives a failed release", renewed, held + "2 4 A free failed; 3 3 1 refused; 1800 1801 X take no; 1900 1901 Y take no", "release renewal"},
		{"a lost lock is taken again", renewed, held + "2 1200 1 cut; 1100 1101 X take yes; 1102 1103 X free yes; 1700 1701 Y take no; 1800 1801 Z take no", "renewal"},

		{"a wait runs out", leased, held + "2 602 X wait:600 no", ""},
		{"a wait is cut short", renewed, held + "2 1002 X wait:2000 no", "waiting"},
		{"a wait ends late", renewed, held + "2 2500 X wait:600 no", "waiting"},
		{"a waiter fails", leased, held + "2 5 X wait:600 failed", "waiting"},
		{"a waiter's request fails", leased, held + "2 5 X wait:600 failed; 3 3 2 refused", ""},
		{"a waiter oversleeps", renewed, held + "2 1000 X wait:3000 yes; 100 101 A free yes", "waiting"},
		{"a waiter is behind a release that fails", leased, held + "2 1000 X wait:3000 yes; 100 101 A free failed", "release"},
		{"a waiter sleeps through an expiry", leased, held + "2 1900 X wait:3000 yes", ""},
		{"an acquire that was held up leaves the lock taken", leased, "0 100 A wait:100 no; 1 160 1 withheld 100; 600 601 X take no; 700 701 Y take no", "waiting"},
		{"a client's own timeout leaves it taken", leased, "0 100 A wait:100 no; 1 160 1 withheld 50; 600 601 X take no; 700 701 Y take no", ""},

		{"an idle connection was broken", leased, "0 1 1 disconnected; 5000 5001 A take failed; 5002 5003 B take yes", ""},
		{"the only connection was broken", leased, "0 1 1 reset; 5000 5001 A take failed; 5002 5003 B take yes", ""},
		{"it never connects again", leased, "0 1 1 disconnected; 5000 5001 A take failed; 5002 5003 B take failed", "recovery"},

		{"an inner release", leased, held + "2 3 A take yes; 4 5 A free yes; 6 7 X take no; 8 9 A free yes; 10 11 X take yes", ""},
		{"an inner release frees", leased, held + "2 3 A take yes; 4 5 A free yes; 6 7 X take yes", "reentry"},
		{"an inner release fails", leased, held + "2 3 A take yes; 4 6 A free failed; 5 5 1 refused; 600 601 A free yes; 1400 1401 X take no; 1500 1501 Y take no", ""},
		{"re-entry is refused", leased, held + "2 3 A take no", "reentry"},

		{"tokens rise", leased, "0 1 A take yes 1; 2 3 A free yes; 4 5 X take yes 2", ""},
		{"a token repeats", leased, "0 1 A take yes 7; 2 3 A free yes; 4 5 X take yes 7", "fence"},
		{"tokens start again with the server", leased, "0 1 A take yes 7; 2 3 A free yes; 4 50 0 forgotten; 2000 2001 X take yes 1", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			judgement := Judge(recorded(c.history), c.traits)
			var broken []string
			for _, v := range judgement.Violations {
				broken = append(broken, v.Promise)
			}
			if got := strings.Join(broken, " "); got != c.broken {
				t.Errorf("broken: %q, want %q: %+v", got, c.broken, judgement.Violations)
			}
		})
	}
}

func TestAPromiseIsTestedOnlyWhereItCouldHaveBeenBroken(t *testing.T) {
	traits := Traits{Lease: time.Second, Slack: time.Second / 3, Renewed: true}
	tested := Judge(recorded("0 1 A take yes; 2 3 X take no"), traits).Tested
	for _, name := range Names() {
		if tested[name] != (name == Exclusion) {
			t.Errorf("%s: tested is %v", name, tested[name])
		}
	}
}

func TestStallsThatExcuseAViolationLeaveADoubt(t *testing.T) {
	const stalls = "0 1 A take yes; 2 3 A free yes; 5 200 0 stalled; 200 390 0 stalled; 400 401 X take no; "
	for end, doubt := range map[string]bool{"500 501 Y take no": true, "500 501 Y take yes": false} {
		if j := Judge(recorded(stalls+end), Traits{Lease: time.Second, Slack: time.Second / 3}); j.Stalled != doubt || j.Violations != nil {
			t.Errorf("%s: got %+v", end, j)
		}
	}
}

func TestAHoldUpThatTheMachineSleptThroughLeavesADoubt(t *testing.T) {
	const heldUp = "0 260 A take yes; 5 255 1 withheld; 270 271 A free yes; "
	for stalls, doubt := range map[string]bool{"10 90 0 stalled; 100 190 0 stalled": true, "10 90 0 stalled; 250 340 0 stalled": false} {
		if j := Judge(recorded(heldUp+stalls), Traits{Lease: time.Second, Slack: time.Second / 3}); j.Stalled != doubt {
			t.Errorf("%s: got %+v", stalls, j)
		}
	}
}
