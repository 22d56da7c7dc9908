package results

import (
	"bytes"
	"compress/flate"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/HdrHistogram/hdrhistogram-go"
)

// Decode returns the whole histogram, of nanoseconds. The zero Histogram is an
// empty one.
func (h Histogram) Decode() (*hdrhistogram.Histogram, error) {
	packed, _, err := h.unpack()
	if err != nil {
		return nil, err
	}
	whole := NewRecorder().hdr
	packed.MergeInto(whole) // of the same range, so nothing is dropped
	return whole, nil
}

// hdrHeader begins the inflated V2 encoding.
type hdrHeader struct {
	Cookie, PayloadBytes, IndexOffset, Digits int32
	Lowest, Highest                           int64
}

// unpack checks the encoding and also tells its inflated size. The header is
// read first because it alone decides how much the library will inflate.
func (h Histogram) unpack() (*hdrhistogram.PackedHistogram, int64, error) {
	if h.HDR == "" && h.Count == 0 {
		return hdrhistogram.NewPacked(lowestNs, highestNs, digits), 0, nil
	}
	header, err := readHDRHeader(h.HDR)
	if err != nil {
		return nil, 0, fmt.Errorf("hdr is not an HdrHistogram encoding (%w)", err)
	}
	if header.Lowest != lowestNs || header.Highest != highestNs || header.Digits != digits {
		return nil, 0, errors.New("hdr has a range or precision that lockbench does not use")
	}
	packed, err := hdrhistogram.DecodePacked([]byte(h.HDR))
	if err != nil {
		return nil, 0, fmt.Errorf("hdr cannot be decoded (%w)", err)
	}
	if packed.TotalCount() != h.Count {
		return nil, 0, fmt.Errorf("hdr holds %d values, but count says %d", packed.TotalCount(), h.Count)
	}
	if h.Count > maxExactCount {
		return nil, 0, fmt.Errorf("hdr holds an impossible %d values", h.Count)
	}
	return packed, int64(header.PayloadBytes), nil
}

// maxExactCount is the highest count that survives arithmetic in float64.
const maxExactCount = 1 << 53

func readHDRHeader(encoded string) (header hdrHeader, err error) {
	raw, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return header, err
	}
	const cookieLengthAndZlibHeader = 10
	inflater := flate.NewReader(bytes.NewReader(raw[min(cookieLengthAndZlibHeader, len(raw)):]))
	err = binary.Read(inflater, binary.BigEndian, &header)
	return header, err
}
