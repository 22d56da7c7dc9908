package execlock

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/lockbench/lockbench/strategies"
)

const (
	protocolVersion = 1
	// longestLine leaves room for a stack trace in "error".
	longestLine = 64 << 10
	readyLine   = `{"ready": true, "protocol": 1}`
)

type request struct {
	ID    int64  `json:"id"`
	Op    string `json:"op"`
	Key   string `json:"key"`
	Owner string `json:"owner"`
	*terms
	// Acquire is the ID of the request that a cancel is for.
	Acquire int64 `json:"acquire,omitempty"`
}

// terms are what an acquire has beyond a release.
type terms struct {
	TTLMs  int64 `json:"ttl_ms"`
	WaitMs int64 `json:"wait_ms"`
	// Mode is sent only to a lock that claims "shared".
	Mode string `json:"mode,omitempty"`
}

// millis rounds up, since zero means "no lease" or "no wait".
func millis(d time.Duration) int64 { return (max(d, 0) + time.Millisecond - 1).Milliseconds() }

type reply struct {
	id     int64
	ok     bool
	fence  int64
	fenced bool
	// problem is the adapter's "error".
	problem string
}

// A violation is a line that the protocol does not allow. Its cause completes
// the sentence "the adapter ...".
type violation struct{ cause, line string }

func (v violation) Error() string { return v.cause }

// readOutput reads the ready line and then replies, until the output ends (nil),
// breaks the protocol (a violation), or answer returns an error.
func readOutput(output io.Reader, ready func(Claims), answer func(reply) error) error {
	lines := bufio.NewReaderSize(output, longestLine)
	greeted := false
	for {
		line, err := lines.ReadSlice('\n')
		line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF")))
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
			return violation{fmt.Sprintf("printed a line of more than %d KiB", longestLine>>10), string(line)}
		case err != nil && len(line) > 0:
			return violation{unfinished, string(line)}
		case err != nil:
			return nil //nolint:nilerr // however the output ended, its process tells why
		case len(line) == 0:
			continue
		case greeted:
			var r reply
			if r, err = parseReply(line); err == nil {
				err = answer(r)
			}
		default:
			var claims Claims
			if claims, err = parseReady(line); err == nil {
				greeted = true
				ready(claims)
			}
		}
		if err != nil {
			return violation{err.Error(), string(line)}
		}
	}
}

// unfinished is the cause for what the output held after its last newline.
const unfinished = "left a line without its newline"

var errNotProtocol = errors.New(
	"printed something other than the protocol on standard output (logs belong on standard error)",
)

func parseReady(line []byte) (claims Claims, _ error) {
	var fields struct{ Ready, Protocol json.RawMessage }
	switch {
	case json.Unmarshal(line, &fields) != nil:
		return claims, errNotProtocol
	case string(fields.Ready) != "true" || fields.Protocol == nil:
		return claims, errors.New("did not begin with " + readyLine)
	case string(fields.Protocol) != strconv.Itoa(protocolVersion):
		return claims, fmt.Errorf("speaks another protocol than %d", protocolVersion)
	}
	return parseClaims(line)
}

func parseReply(line []byte) (reply, error) {
	var fields struct {
		ID    *int64
		OK    *bool
		Fence *int64
		Error *string
	}
	err := json.Unmarshal(line, &fields)
	wrong, mistyped := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case mistyped && wrong.Field == "Fence",
		fields.Fence != nil && (*fields.Fence < 0 || *fields.Fence > strategies.MaxFence):
		return reply{}, errors.New(`gave a "fence" that is not an integer from 0 to 2^53-1`)
	case mistyped && wrong.Field != "":
		return reply{}, errors.New(
			`gave a field of the wrong type ("id" is an integer, "ok" true or false, "error" a string)`,
		)
	case err != nil, fields.ID == nil && fields.OK == nil && fields.Error == nil:
		return reply{}, errNotProtocol
	case fields.ID == nil:
		return reply{}, errors.New(`answered without the request's "id"`)
	case fields.OK == nil && fields.Error == nil:
		return reply{}, errors.New(`answered with neither "ok" nor "error"`)
	}
	r := reply{id: *fields.ID, ok: fields.OK != nil && *fields.OK}
	switch {
	case fields.OK == nil:
		r.problem = cmp.Or(*fields.Error, "an error without a text")
	case fields.Error != nil:
		r.problem = *fields.Error
	}
	if r.ok && r.problem != "" {
		return reply{}, errors.New(`answered with both "ok": true and "error"`)
	}
	if fields.Fence != nil {
		r.fence, r.fenced = *fields.Fence, true
	}
	return r, nil
}
