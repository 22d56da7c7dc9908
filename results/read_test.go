package results_test

import (
	"bytes"
	"compress/zlib"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
	"golang.org/x/text/encoding/unicode"

	"github.com/lockbench/lockbench/internal/testutil/runtest"
	"github.com/lockbench/lockbench/results"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func sampleRun() *results.Run {
	return runtest.Run(runtest.Result("lüa", runtest.Trial(400)), runtest.Skipped("etcd", "not installed"))
}

func saved(change func(*results.Run)) string {
	run := sampleRun()
	change(run)
	return string(must(json.MarshalIndent(run, "", "  ")))
}

func withHDR(hdr string) string {
	return saved(func(r *results.Run) {
		r.Results[0].Trials[0].Latency["all"] = results.Histogram{Count: 500, HDR: hdr}
	})
}

func TestARunReadsTheSameHoweverItWasSavedAgain(t *testing.T) {
	clean := saved(func(*results.Run) {})
	windows := strings.ReplaceAll(clean, "\n", "\r\n") + "\r\n"
	var generic any
	if err := json.Unmarshal([]byte(clean), &generic); err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"as saved":           clean,
		"Notepad":            "\uFEFF" + windows,
		"PowerShell":         must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)),
		"big-endian":         must(unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(clean)),
		"sorted and compact": string(must(json.Marshal(generic))),
		"escaped":            strings.NewReplacer("/", `\/`, "ü", `\u00fc`).Replace(clean),
		"with a later field": strings.Replace(clean, "{", `{"later": [1],`, 1),
	} {
		if run, err := results.Read(strings.NewReader(text)); err != nil || !reflect.DeepEqual(run, sampleRun()) {
			t.Errorf("%s: %+v, %v", name, run, err)
		}
	}
}

// bomb has a valid header that claims the given payload, and that many zeros.
func bomb(digits, payloadBytes int32) string {
	var inflated, whole bytes.Buffer
	z := zlib.NewWriter(&inflated)
	for _, field := range []any{int32(0x1c849313), payloadBytes, int32(0), digits, int64(64), int64(results.MaxLatency),
		1.0, make([]byte, payloadBytes)} {
		_ = binary.Write(z, binary.BigEndian, field)
	}
	_ = z.Close()
	_ = binary.Write(&whole, binary.BigEndian, []int32{0x1c849314, int32(inflated.Len())})
	return base64.StdEncoding.EncodeToString(append(whole.Bytes(), inflated.Bytes()...))
}

func badFiles() map[string][2]string {
	clean := saved(func(*results.Run) {})
	hdr := sampleRun().Results[0].Trials[0].Latency["all"].HDR
	foreign := hdrhistogram.New(1, 1000, 2)
	return map[string][2]string{
		"empty":           {" \n", "it is empty"},
		"a table":         {"strategy  verdict\nlua  safe\n", "does not begin with a JSON object"},
		"binary":          {"\x1f\x8b\x08\x00", "binary"},
		"an array":        {"[1, 2]", `no "format"`},
		"null":            {"null", `no "format"`},
		"other JSON":      {`{"name": "x", "format": "esm"}`, `no "format"`},
		"respelt numbers": {`{"format": 1.0, "results": []}`, "plain whole number"},
		"respelt time":    {strings.Replace(clean, "T03:", " 03:", 1), `started is "2026-01-02 03:04:05Z"`},
		"no results":      {`{"format": 1}`, `no "results"`},
		"newer":           {`{"format": 2, "results": {"now": "a map"}}`, "use a newer lockbench"},
		"truncated":       {clean[:len(clean)/2], "truncated"},
		"two runs":        {clean + clean, "after top-level value"},
		"flattened": {
			`{"format": 1, "results": [{"trials": "@{verdict=safe}"}]}`,
			"rials cannot hold a JSON string",
		},
		"too many results": {
			`{"format": 1, "results": [` + strings.Repeat("{},", 10_000) + "{}]}",
			"the limit is 10000",
		},
		"unknown command": {saved(func(r *results.Run) { r.Command = "\x1b[2J" }), `unknown command "\x1b[2J"`},
		"unknown verdict": {strings.ReplaceAll(clean, `"safe"`, `"fine"`), `trial 1: unknown verdict "fine"`},
		"flattering": {
			saved(func(r *results.Run) { r.Results[0].Trials[0].Verdict = results.Unsafe }),
			`one of its trials is "unsafe"`,
		},
		"safe but untried":  {saved(func(r *results.Run) { r.Results[0].Trials = nil }), "it has no trials"},
		"no summary":        {saved(func(r *results.Run) { r.Results[0].Summary = results.Summary{} }), "no summary"},
		"missing histogram": {withHDR(""), `histogram "all"`},
		"cut histogram":     {withHDR(hdr[:len(hdr)/8*4]), `histogram "all"`},
		"altered histogram": {withHDR(hdr[:len(hdr)-12] + "AAAA" + hdr[len(hdr)-8:]), `histogram "all"`},
		"another histogram": {withHDR(runtest.Histogram(3, time.Second).HDR), "holds 3 values, but count says 500"},
		"foreign histogram": {withHDR(string(must(foreign.EncodeV2()))), "range or precision"},
		"wide bomb":         {withHDR(bomb(5, 1<<20)), "range or precision"},
		"long bomb":         {withHDR(bomb(3, 1<<20)), "cannot be decoded"},
		"bad interval": {saved(func(r *results.Run) {
			r.Results[0].Trials[0].Intervals = []results.Interval{{Latency: results.Histogram{HDR: "HISTF"}}}
		}), "interval 1"},
	}
}

func TestABadFileIsRefusedInOneLineThatNamesTheCause(t *testing.T) {
	for name, c := range badFiles() {
		_, err := results.Read(strings.NewReader(c[0]))
		if err == nil || !strings.Contains(err.Error(), c[1]) || strings.ContainsAny(err.Error(), "\n\x1b") {
			t.Errorf("%s: got %v, want %q", name, err, c[1])
		}
	}
}

func TestAFilePastTheSizeLimitIsRefusedUnread(t *testing.T) {
	file := must(os.Create(filepath.Join(t.TempDir(), "huge.json")))
	defer file.Close()
	if err := file.Truncate(results.MaxFileBytes + 1); err != nil {
		t.Fatal(err)
	}
	_, err := results.Read(file)
	if read := must(file.Seek(0, io.SeekCurrent)); err == nil || !strings.Contains(err.Error(), "256 MiB") || read > 0 {
		t.Errorf("got %v after %d bytes", err, read)
	}
}

func TestADecodedHistogramHasTheSavedPercentiles(t *testing.T) {
	h := runtest.Histogram(777, 3*time.Second)
	whole := must(h.Decode())
	if whole.TotalCount() != 777 || results.PercentileMs(whole, 99) != h.P99Ms ||
		results.PercentileMs(whole, 100) != h.MaxMs {
		t.Errorf("%d values with p99 %v, saved as %+v", whole.TotalCount(), results.PercentileMs(whole, 99), h)
	}
	for _, empty := range []results.Histogram{{}, results.NewRecorder().Histogram()} {
		if n := must(empty.Decode()).TotalCount(); n != 0 {
			t.Errorf("an empty histogram holds %d values", n)
		}
	}
}

func FuzzWhatReadAcceptsSurvivesBeingSavedAgain(f *testing.F) {
	f.Add(saved(func(*results.Run) {}))
	for _, c := range badFiles() {
		if len(c[0]) < 10_000 {
			f.Add(c[0])
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		run, err := results.Read(strings.NewReader(text))
		if err != nil {
			return
		}
		results.Summarize(run)
		again, err := json.Marshal(run)
		if err != nil {
			return // a ratio of absurd speeds can be infinite
		}
		if _, err := results.Read(bytes.NewReader(again)); err != nil {
			t.Fatal(err)
		}
	})
}
