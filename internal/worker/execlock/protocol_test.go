package execlock

import (
	"bytes"
	"encoding/json"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/lockbench/lockbench/internal/audit/lockmodel"
	"github.com/lockbench/lockbench/strategies"
)

func readAll(output io.Reader) (greetings int, replies []reply, err error) {
	err = readOutput(output, func(Claims) { greetings++ }, func(r reply) error {
		replies = append(replies, r)
		return nil
	})
	return greetings, replies, err
}

var goodReplies = map[string]reply{
	`{"id":1,"ok":true}`: {id: 1, ok: true},
	`{"id":1,"ok":true,"fence":null,"error":null,"more":[]}`: {id: 1, ok: true},
	`{"id":1,"ok":true,"error":""}`:                          {id: 1, ok: true},
	`{"id":2,"ok":true,"fence":0}`:                           {id: 2, ok: true, fenced: true},
	`{"id":2,"ok":true,"fence":9007199254740991}`: {
		id:     2,
		ok:     true,
		fence:  strategies.MaxFence,
		fenced: true,
	},
	`{"id":3,"ok":false}`:                {id: 3},
	`{"id":4,"ok":false,"error":"down"}`: {id: 4, problem: "down"},
	`{"id":4,"error":""}`:                {id: 4, problem: "an error without a text"},
}

var badReplies = map[string]string{
	`{"id":1,"ok":true,"fence":-1}`:               "fence",
	`{"id":1,"ok":true,"fence":9007199254740992}`: "fence",
	`{"id":1,"ok":true,"fence":1.5}`:              "fence",
	`{"id":1,"ok":true,"fence":"7"}`:              "fence",
	`{"id":"1","ok":true}`:                        "wrong type",
	`{"id":1,"ok":1}`:                             "wrong type",
	`{"ok":true}`:                                 `"id"`,
	`{"id":1}`:                                    "neither",
	`{"id":1,"ok":true,"error":"x"}`:              "both",
	`{"id":1,"ok":true}{"id":2,"ok":true}`:        "other than the protocol",
	`{"level":"info"}`:                            "other than the protocol",
	`null`:                                        "other than the protocol",
	`[1]`:                                         "other than the protocol",
}

func TestRepliesAreReadExactly(t *testing.T) {
	for line, want := range goodReplies {
		if got, err := parseReply([]byte(line)); err != nil || got != want {
			t.Errorf("%s: got %+v, %v", line, got, err)
		}
	}
	for line, want := range badReplies {
		if _, err := parseReply([]byte(line)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
}

func TestOnlyReadyInProtocolOneBegins(t *testing.T) {
	for line, want := range map[string]string{
		`{"ready":true}`: "did not begin", `{"ready":false,"protocol":1}`: "did not begin",
		`{"id":1,"ok":true}`:          "did not begin",
		`{"ready":true,"protocol":2}`: "another protocol",
	} {
		greetings, _, err := readAll(strings.NewReader(line + "\n"))
		if greetings != 0 || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
}

func TestClaimsAreReadExactly(t *testing.T) {
	for claims, want := range map[string]*Claims{
		`"lease_ms": null, "fair": true`:  {unknown: []string{"fair"}},
		`"permits": 3.0, "cancel": true`:  {Model: lockmodel.Model{Permits: 3}, Cancel: true},
		`"shared": true, "permits": null`: {Model: lockmodel.Model{ReadWrite: true}},
		`"permits": 0`:                    nil, `"permits": 2.5`: nil, `"permits": "3"`: nil,
		`"permits": 3, "shared": true`: nil, `"cancel": 1`: nil,
		`"lease_ms": 0, "renewed": false`: {LeaseMs: new(int64(0)), Renewed: new(false)},
		`"lease_ms": 3e4, "renewed": true, "reentrant": true`: {LeaseMs: new(int64(30000)), Renewed: new(true),
			Reentrant: new(true)},
		`"lease_ms": 0.5`: {LeaseMs: new(int64(1))},
		`"lease_ms": -1`:  nil, `"lease_ms": "30s"`: nil, `"lease_ms": 1e18`: nil, `"renewed": 1`: nil,
	} {
		got, err := parseReady([]byte(`{"ready": true, "protocol": 1, ` + claims + "}"))
		if (err != nil) != (want == nil) || want != nil && !reflect.DeepEqual(got, *want) {
			t.Errorf("%s: got %+v, %v", claims, got, err)
		}
	}
}

func FuzzReadOutput(f *testing.F) {
	for line := range goodReplies {
		f.Add([]byte("\uFEFF" + readyLine + "\r\n\n" + line + "\n" + line))
	}
	for line := range badReplies {
		f.Add([]byte(readyLine + "\n" + line + "\n"))
	}
	f.Add([]byte(`{"ready":true,"protocol":1,"lease_ms":1.5,"renewed":true}` + "\n"))
	f.Fuzz(func(t *testing.T, output []byte) {
		greetings, replies, err := readAll(bytes.NewReader(output))
		_, again, errAgain := readAll(iotest.OneByteReader(bytes.NewReader(output)))
		if !slices.Equal(replies, again) || (err == nil) != (errAgain == nil) {
			t.Fatalf("the size of reads matters: %v, %v against %v, %v", replies, err, again, errAgain)
		}
		if greetings > 1 || len(replies) > 0 && (greetings == 0 || len(replies) >= bytes.Count(output, []byte("\n"))) {
			t.Fatalf("%d greetings and %d replies", greetings, len(replies))
		}
		for _, r := range replies {
			if r.fence < 0 || r.fence > strategies.MaxFence || r.ok && r.problem != "" {
				t.Fatalf("accepted %+v", r)
			}
		}
		for line := range bytes.Lines(output) {
			line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF")))
			if err == nil && len(line) > 0 && !json.Valid(line) {
				t.Fatalf("passed over %q", line)
			}
		}
	})
}
