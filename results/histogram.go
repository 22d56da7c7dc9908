package results

import (
	"math"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
)

// A Histogram is a saved latency distribution.
type Histogram struct {
	// Count is the number of values.
	Count int64 `json:"count"`
	// P50Ms is the median. A percentile is the top of the bucket that holds its rank, rounded up, as in Java's
	// HdrHistogram.
	P50Ms float64 `json:"p50_ms"`
	// P90Ms is the 90th percentile.
	P90Ms float64 `json:"p90_ms"`
	// P99Ms is the 99th percentile.
	P99Ms float64 `json:"p99_ms"`
	// P999Ms is the 99.9th percentile.
	P999Ms float64 `json:"p999_ms"`
	// MaxMs is the highest value.
	MaxMs float64 `json:"max_ms"`
	// Clamped counts the values above 100 hours, which were recorded as 100 hours.
	Clamped int64 `json:"clamped,omitempty"`
	// HDR is the whole histogram, of nanoseconds, in HdrHistogram's compressed V2 encoding as base64. It keeps three
	// significant digits from 0.1 ms to 100 hours.
	HDR string `json:"hdr"`
}

// MaxLatency is the top of every histogram's range.
const MaxLatency = 100 * time.Hour

// The range and the precision of every histogram.
const (
	lowestNs  = 64
	highestNs = int64(MaxLatency)
	digits    = 3
)

// A Recorder builds a Histogram, to three digits from 0.1 ms up.
type Recorder struct {
	hdr     *hdrhistogram.Histogram
	clamped int64
}

// NewRecorder returns an empty Recorder. It is not safe for concurrent use.
func NewRecorder() *Recorder {
	return &Recorder{hdr: hdrhistogram.New(lowestNs, highestNs, digits)}
}

// Record counts d, whatever its size: the library would drop what is out of range.
func (r *Recorder) Record(d time.Duration) {
	if d > MaxLatency {
		r.clamped++
	}
	_ = r.hdr.RecordValue(int64(min(max(d, 0), MaxLatency))) // in range, so it cannot fail
}

// Count is the number of values recorded.
func (r *Recorder) Count() int64 { return r.hdr.TotalCount() }

// Reset empties the Recorder.
func (r *Recorder) Reset() {
	r.hdr.Reset()
	r.clamped = 0
}

// Histogram returns what was recorded so far.
func (r *Recorder) Histogram() Histogram {
	encoded, _ := r.hdr.Encode(hdrhistogram.V2CompressedEncodingCookieBase) // writes to memory only
	return Histogram{
		Count:   r.hdr.TotalCount(),
		P50Ms:   PercentileMs(r.hdr, 50),
		P90Ms:   PercentileMs(r.hdr, 90),
		P99Ms:   PercentileMs(r.hdr, 99),
		P999Ms:  PercentileMs(r.hdr, 99.9),
		MaxMs:   PercentileMs(r.hdr, 100),
		Clamped: r.clamped,
		HDR:     string(encoded),
	}
}

// PercentileMs is the smallest value that the given percent (0 to 100) of a
// histogram of nanoseconds does not exceed. The library rounds the rank to the
// nearest, which can understate a tail; this rounds it up, as Java's does.
func PercentileMs(h *hdrhistogram.Histogram, percent float64) float64 {
	count := float64(h.TotalCount())
	if count == 0 {
		return 0
	}
	rank := max(1, math.Ceil(math.Nextafter(percent, 0)/100*count))
	return Ms(time.Duration(h.ValueAtPercentile(100 * rank / count)))
}
