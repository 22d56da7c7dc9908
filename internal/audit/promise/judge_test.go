package promise

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/lockbench/lockbench/internal/audit"
	"github.com/lockbench/lockbench/internal/audit/lockmodel"
)

var (
	leased    = Traits{Lease: time.Second, Handover: 10 * time.Millisecond, Reentrant: true}
	renewed   = Traits{Lease: time.Second, Handover: 10 * time.Millisecond, Reentrant: true, Renewed: true}
	leaseless = Traits{Lease: time.Second, Leaseless: true}
	semaphore = Traits{Lease: time.Second, Model: lockmodel.Model{Permits: 2}}
	readWrite = Traits{Lease: time.Second, Model: lockmodel.Model{ReadWrite: true}}
)

const held = "0 1 A take yes; "

var effects = map[string]audit.Effect{
	"withheld": audit.Withheld, "cut": audit.CutOff, "refused": audit.Refused, "reset": audit.Refused,
	"disconnected": audit.Disconnected, "forgotten": audit.Forgotten, "killed": audit.Killed, "stalled": audit.Stalled,
}

// recorded reads a history. A line is a call, "FROM TO OWNER take|read|wait:MS|cancel:AT|free yes|no|failed|open
// [TOKEN|other]", a fault, "FROM TO PROCESS EFFECT [HUNG-UP]", or "FROM GAP requests COUNT [SHAPE]". Times are in ms;
// owners before X are in process 1.
func recorded(text string) (h History) {
	ms := func(text string) time.Duration {
		d, _ := time.ParseDuration(text + "ms")
		return d
	}
	for line := range strings.SplitSeq(text, ";") {
		f := append(strings.Fields(line), "", "")
		from, to := ms(f[0]), ms(f[1])
		h.End = max(h.End, to+time.Millisecond)
		if process, err := strconv.Atoi(f[2]); err == nil {
			h.Strikes = append(
				h.Strikes,
				audit.Strike{
					Effect:  effects[f[3]],
					Process: process,
					Begin:   from,
					End:     to,
					Idle:    f[3] == "reset",
					HungUp:  ms(f[4]),
				},
			)
			continue
		} else if f[2] == "requests" {
			for i := range ms(f[3]) / time.Millisecond {
				h.Requests = append(h.Requests, Request{from + i*to, f[4]})
			}
			continue
		}
		c := Call{
			Owner:     f[2],
			Process:   1,
			Key:       "key",
			Sent:      from,
			Answered:  to,
			Release:   f[3] == "free",
			Shared:    f[3] == "read",
			Wait:      ms(strings.TrimPrefix(f[3], "wait:")),
			Cancelled: ms(strings.TrimPrefix(f[3], "cancel:")),
			Answer: Answer(
				slices.Index([]string{"open", "yes", "no", "failed"}, f[4]),
			),
			Fenced: f[5] != "",
			Fence:  ms(f[5]).Milliseconds(),
		}
		if f[5] == "other" {
			c.Key, c.Fenced = "other", false
		}
		if c.Cancelled > 0 {
			c.Wait = 3 * time.Second
		}
		if c.Owner >= "X" {
			c.Process = 2
		}
		switch c.Answer {
		case Unanswered:
			c.Answered = never
		case Failed:
			c.Error = "no connection"
		}
		h.Calls = append(h.Calls, c)
	}
	slices.SortStableFunc(h.Calls, func(a, b Call) int { return cmp.Compare(a.Sent, b.Sent) })
	return h
}

// summary lists the promises that were broken, or says that a stall leaves a doubt.
func summary(j Judgement) string {
	var words []string
	for _, v := range j.Violations {
		words = append(words, v.Promises...)
	}
	if j.Stalled {
		words = append(words, "stalled")
	}
	return strings.Join(words, " ")
}

func TestTheJudge(t *testing.T) {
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
		{"a lease is cut short", leased, held + "800 801 X take yes", "exclusion lease"},
		{"a lease counts from before the wait", leased, "0 1 X take yes; 2 1010 A wait:5000 yes; 1020 1021 Y take yes",
			"exclusion lease"},
		{"a neighbour gets the rest of a lease", leased,
			held + "2 800 B wait:5000 yes; 799 800 A free yes; 1001 1002 X take yes", ""},
		{"a dead holder's lease runs", renewed, held + "3000 3001 1 killed; 3900 3901 X take no; 3990 3991 Y take no",
			""},
		{"a dead holder blocks", renewed, held + "3000 3001 1 killed; 4500 4501 X take no; 4600 4601 Y take no",
			"lease"},

		{"a release frees nothing", leased, held + "2 3 A free yes; 400 401 X take no; 500 501 Y take no", "release"},
		{"a single refusal", leased, held + "2 3 A free yes; 400 401 X take no; 500 501 Y take yes", ""},
		{"the machine stalls after a release", leased,
			held + "2 3 A free yes; 5 300 0 stalled; 400 401 X take no; 500 501 Y take no", "stalled"},
		{"a failed release", leased, held + "2 4 A free failed; 3 3 1 refused; 800 801 X take no; 900 901 Y take no",
			""},
		{"a stale release", leased, held + "1100 1101 B take yes; 1102 1103 A free yes; 1104 1105 X take yes",
			"exclusion release"},
		{"a failed acquire frees", leased, held + "2 3 X take no; 4 5 Y take yes", "exclusion release"},

		{"a hold is not renewed", renewed, held + "1100 1101 X take yes", "exclusion renewal"},
		{"one broken connection ends renewal", renewed, held + "330 331 1 refused; 1100 1101 X take yes",
			"exclusion renewal"},
		{"a failed renewal gives the lock up", renewed,
			held + "200 201 X take no; 330 331 1 refused; 500 501 Y take yes", "exclusion renewal"},
		{"two broken connections", renewed, held + "330 331 1 refused; 660 661 1 refused; 1100 1101 X take yes", ""},
		{"requests are withheld", renewed, held + "300 700 1 withheld; 1100 1101 X take yes", ""},
		{"the machine stalls under a holder", renewed, held + "300 1000 0 stalled; 1100 1101 X take yes", "stalled"},
		{"two short delays", renewed, held + "10 11 1 withheld; 20 21 1 withheld; 41 42 X take yes", "exclusion"},
		{"two broken connections in quick succession", renewed,
			held + "10 11 1 refused; 20 21 1 refused; 1100 1101 X take yes", "exclusion renewal"},
		{"an outage that has only just begun", renewed, held + "10 2000 1 cut; 41 42 X take yes", "exclusion"},
		{"a lost hold keeps its dead successor's alive", renewed,
			held + "2 3 0 forgotten; 4 5 X take yes; 6 6 2 killed; 5000 5001 B take no; 5002 5003 C take no",
			"lease release renewal"},
		{"renewal outlives a failed release", renewed,
			held + "2 4 A free failed; 3 3 1 refused; 1800 1801 X take no; 1900 1901 Y take no", "release renewal"},
		{"a lost lock is taken again", renewed,
			held + "2 1200 1 cut; 1100 1101 X take yes; 1102 1103 X free yes; 1700 1701 Y take no; 1800 1801 Z take no",
			"renewal"},

		{"a wait runs out", leased, held + "2 602 X wait:600 no", ""},
		{"a wait is cut short", renewed, held + "2 1002 X wait:2000 no", "waiting"},
		{"a wait ends late", renewed, held + "2 2500 X wait:600 no", "waiting"},
		{"a waiter fails", leased, held + "2 5 X wait:600 failed", "waiting"},
		{"a waiter's request fails", leased, held + "2 5 X wait:600 failed; 3 3 2 refused", ""},
		{"a waiter oversleeps", renewed, held + "2 1000 X wait:3000 yes; 100 101 A free yes", "waiting"},
		{"a waiter is behind a release that fails", leased, held + "2 1000 X wait:3000 yes; 100 101 A free failed",
			"release"},
		{"a waiter sleeps through an expiry", leased, held + "2 1900 X wait:3000 yes", ""},
		{"an acquire that was held up leaves the lock taken", leased,
			"0 100 A wait:100 no; 1 160 1 withheld 100; 600 601 X take no; 700 701 Y take no", "waiting"},
		{"a client's own timeout leaves it taken", leased,
			"0 100 A wait:100 no; 1 160 1 withheld 50; 600 601 X take no; 700 701 Y take no", ""},

		{"an idle connection was broken", leased, "0 1 1 disconnected; 5000 5001 A take failed; 5002 5003 B take yes",
			""},
		{"the only connection was broken", leased, "0 1 1 reset; 5000 5001 A take failed; 5002 5003 B take yes", ""},
		{"it never connects again", leased, "0 1 1 disconnected; 5000 5001 A take failed; 5002 5003 B take failed",
			"recovery"},

		{"an inner release", leased,
			held + "2 3 A take yes; 4 5 A free yes; 6 7 X take no; 8 9 A free yes; 10 11 X take yes", ""},
		{"an inner release frees", leased, held + "2 3 A take yes; 4 5 A free yes; 6 7 X take yes",
			"exclusion reentry"},
		{"an inner release fails", leased,
			held + "2 3 A take yes; 4 6 A free failed; 5 5 1 refused; 600 601 A free yes; 1400 1401 X take no; 1500 " +
				"1501 Y take no", ""},
		{"re-entry is refused", leased, held + "2 3 A take no", "reentry"},

		{"tokens rise", leased, "0 1 A take yes 1; 2 3 A free yes; 4 5 X take yes 2", ""},
		{"a token repeats", leased, "0 1 A take yes 7; 2 3 A free yes; 4 5 X take yes 7", "fence"},
		{"tokens start again with the server", leased,
			"0 1 A take yes 7; 2 3 A free yes; 4 50 0 forgotten; 2000 2001 X take yes 1", ""},

		{"one try takes many requests", renewed,
			"0 1 X take yes; 2 602 A wait:600 no; 110 2 requests 40; 200 0.2 requests 4 get; 201 0.2 requests 4 " +
				"set; 400 0.2 requests 4 get; 401 0.2 requests 4 set", ""},
		{"the last pause is rounded down to zero", renewed,
			"0 1 X take yes; 2 602 A wait:600 no; 110 10 requests 40; 601 0.1 requests 9", ""},
		{"two waiters poll at once", renewed,
			"0 1 X take yes; 2 602 A wait:600 no; 3 603 B wait:600 no; 200 0.5 requests 400", ""},
		{"a cancelled wait ends early", renewed, held + "2 160 X cancel:150 failed", ""},
		{"a cancelled wait goes on", renewed, held + "2 3002 X cancel:150 no", "waiting"},
		{"a cancelled wait takes the lock later", renewed,
			held + "2 160 X cancel:150 no; 170 171 A free yes; 600 601 Y take no; 700 701 Z take no", "waiting"},
		{"a process dies before it cleans up", renewed,
			"0 1 X take yes; 2 160 A cancel:150 no; 165 165 1 killed; 170 171 X free yes; 600 601 Y take no; 700 " +
				"701 Z take no", ""},
		{"what it left outlives its lease", renewed,
			"0 1 X take yes; 2 160 A cancel:150 no; 165 165 1 killed; 170 171 X free yes; 1700 1701 Y take no; 1800 " +
				"1801 Z take no", "waiting"},
		{"a process dies long after a cancel", renewed,
			"0 1 X take yes; 2 160 A cancel:150 no; 600 600 1 killed; 610 611 X free yes; 1100 1101 Y take no; 1200 " +
				"1201 Z take no", "waiting"},
		{"a dead waiter gets its turn", renewed,
			"0 1 X take yes; 2 0 A wait:6000 open; 3 0 B wait:6000 open; 10 10 1 killed; 11 12 X free yes; 1900 " +
				"1901 Y take no; 2000 2001 Z take no", ""},

		{"two permits are held", semaphore, held + "2 3 X take yes; 4 5 Y take no; 6 7 Z take no", ""},
		{"a third permit is given", semaphore, held + "2 3 X take yes; 4 5 Y take yes", "exclusion"},
		{"a release gives two permits back", semaphore,
			held + "2 3 X take yes; 4 5 X free yes; 6 7 Y take yes; 8 9 Z take yes", "exclusion release"},
		{"a free permit is refused", semaphore, held + "400 401 X take no; 500 501 Y take no", "waiting"},
		{"a dead holder's permit stays taken", semaphore,
			held + "2 2 1 killed; 1500 1501 X take yes; 1502 1503 Y take no; 1600 1601 Z take no", "lease"},
		{"a second waiter is not woken", semaphore,
			held + "2 3 B take yes; 4 11 X wait:3000 yes; 5 900 Y wait:3000 yes; 8 9 A free yes; 10 11 B free yes",
			"waiting"},

		{"readers share", readWrite, "0 1 A read yes; 2 3 X read yes; 4 5 Y take no; 6 7 Z take no", ""},
		{"a writer joins a reader", readWrite, "0 1 A read yes; 2 3 X take yes", "exclusion"},
		{"a reader joins a writer", readWrite, held + "2 3 X read yes", "exclusion"},
		{"a reader frees all readers", readWrite, "0 1 A read yes; 2 3 X read yes; 4 5 A free yes; 6 7 Y take yes",
			"exclusion release"},
		{"readers keep each other out", readWrite, "0 1 A read yes; 400 401 X read no; 500 501 Y read no", "waiting"},
		{"readers yield to a waiting writer", readWrite,
			"0 1 A read yes; 2 902 B wait:900 no; 400 401 X read no; 500 501 Y read no", ""},
		{"readers yield to a writer that gave up", readWrite,
			"0 1 A read yes; 2 102 B wait:100 no; 500 501 X read no; 600 601 Y read no", "waiting"},
		{"readers share a token", readWrite, "0 1 A read yes 4; 2 3 X read yes 4", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			if j := Judge(recorded(c.history), c.traits); summary(j) != c.broken {
				t.Errorf("broken: %q, want %q: %+v", summary(j), c.broken, j.Violations)
			}
		})
	}
}

func TestAPromiseIsTestedOnlyWhereItCouldHaveBeenBroken(t *testing.T) {
	history := recorded("0 1 A take yes; 2 3 X take no")
	for _, name := range Names() {
		if tested := Judge(history, renewed).Tested[name]; tested != (name == Exclusion) {
			t.Errorf("%s: tested is %v", name, tested)
		}
	}
	if Judge(history, semaphore).Tested[Exclusion] {
		t.Error("exclusion counts as tested on a semaphore that was never full")
	}
}

func TestAFindingSaysWhoDidWhatInWhichProcess(t *testing.T) {
	history := recorded(held + "2 1200 A free yes; 3 1199 1 withheld; 1100 1101 B take yes; 1300 1301 C take yes")
	history.Strikes[0].Story = "a request was held up"
	const want = "During A's release, a request was held up. The hold of A (process 1) was over, and B (process 1) " +
		"held the lock. Then A's late release freed B's hold. " +
		"C (process 1) acquired the lock while B (process 1) still held it. The two are in the same process."
	if got := Judge(history, leased).Violations; len(got) != 1 || got[0].Evidence != want {
		t.Errorf("got %+v", got)
	}
}

func TestALeaseThatMayHaveRunOutIsNotBlamedOnAReleaseAlone(t *testing.T) {
	history := recorded(held + "3 1199 1 withheld; 1300 1301 B take yes; 1400 1401 A free no; 2500 2501 C take yes")
	const want = "Either its lease of 1 s was not renewed, or the release of A (process 1) ended its hold."
	if got := Judge(history, renewed).Violations; len(got) != 1 || !strings.HasSuffix(got[0].Evidence, want) {
		t.Errorf("got %+v", got)
	}
}

func TestAFindingsCauseFitsItsTimes(t *testing.T) {
	for history, want := range map[string]string{
		held + "1200 1201 X take yes": "1.2 s after A acquired it, so its lease of 1 s was not " +
			"renewed.",
		"0 250 A take yes; 1050 1051 X take yes": "Its lease of 1 s began before the reply arrived, and was " +
			"not renewed.",
		held + "500 501 1 refused; 560 561 X take yes": "So the lock gave up the hold after the failure.",
		"0 300 A take failed; 1 1500 1 withheld 299; 400 401 X take yes; 1600 1601 X free yes; 4000 4001 Y take no; " +
			"4500 4501 Z take no": "An acquire by A (process 1) ended without the lock, but left something behind.",
	} {
		got := Judge(recorded(history), renewed).Violations
		if len(got) != 1 || !strings.Contains(got[0].Evidence, want) {
			t.Errorf("%s: got %+v", history, got)
		}
	}
}

func TestAMachineThatSlowsEveryoneIsNoWaitersFault(t *testing.T) {
	history := strings.ReplaceAll(besideAWaiter(8, "90"), "501 X", "560 X")
	history = strings.NewReplacer("502 ", "562 ", "503 X", "563 X").Replace(history)
	if got := Judge(recorded(history), renewed).Violations; got != nil {
		t.Errorf("got %+v", got)
	}
}

func TestAFindingSaysWhatBecameOfALeftover(t *testing.T) {
	const left = held + "2 160 X cancel:150 no; 170 171 A free yes; 600 601 Y take no; 700 701 Z take no"
	for sequel, want := range map[string]string{
		"":                       "ended before the leftover could expire.",
		"; 1200 1201 B take yes": "the leftover expired, and B (process 1) got the lock.",
		"; 3500 3501 B take no":  "never expired, so it may stay for ever.",
	} {
		got := Judge(recorded(left+sequel), renewed).Violations
		if len(got) != 1 || !strings.HasSuffix(got[0].Evidence, want) {
			t.Errorf("%q: got %+v", sequel, got)
		}
	}
}
