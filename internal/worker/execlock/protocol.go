package execlock

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lockbench/lockbench/internal/audit/lockmodel"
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

const (
	longestLease = 24 * time.Hour
	mostPermits  = 1_000_000
)

var claimNames = []string{"lease_ms", "renewed", "reentrant", "permits", "shared", "cancel"}

// Claims are what an adapter's ready line says of its lock. Nil is no claim.
type Claims struct {
	// LeaseMs is zero for a lock that has no lease.
	LeaseMs            *int64 `json:"-"`
	Renewed, Reentrant *bool
	// Model comes from "permits" and "shared".
	Model lockmodel.Model `json:"-"`
	// Cancel means that the adapter understands the cancel request.
	Cancel bool
	// unknown names the line's other fields.
	unknown []string
}

func parseClaims(line []byte) (claims Claims, _ error) {
	var fields struct {
		// Some languages print every number as 30000.0.
		LeaseMs *float64 `json:"lease_ms"`
		Permits *float64
		Shared  bool
	}
	var all map[string]json.RawMessage
	if cmp.Or(json.Unmarshal(line, &claims), json.Unmarshal(line, &fields), json.Unmarshal(line, &all)) != nil {
		return claims, errors.New(
			`made a claim of the wrong type ("lease_ms" and "permits" are numbers, and the other claims are true or ` +
				`false)`)
	}
	if ms := fields.LeaseMs; ms != nil {
		if *ms < 0 || *ms > float64(longestLease.Milliseconds()) {
			return claims, errors.New(`claimed a "lease_ms" that is not between 0 and one day`)
		}
		claims.LeaseMs = new(int64(math.Ceil(*ms)))
	}
	n := fields.Permits
	switch {
	case n == nil:
		claims.Model.ReadWrite = fields.Shared
	case *n < 1 || *n > mostPermits || *n != math.Trunc(*n):
		return claims, errors.New(`claimed a number of "permits" that is not a whole number from 1 to a million`)
	case fields.Shared:
		return claims, errors.New(
			`claimed both "permits" and "shared", but a lock is either a semaphore or a read-write lock`)
	default:
		claims.Model.Permits = int(*n)
	}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		// The decoder above ignores case too.
		known := strings.ToLower(name)
		if known != "ready" && known != "protocol" && !slices.Contains(claimNames, known) {
			claims.unknown = append(claims.unknown, name)
		}
	}
	return claims, nil
}

// Warnings implements [strategies.Warner]. It names each claim that lockbench does not
// know, because a misspelt claim changes what the lock is held to.
func (l *Locker) Warnings() (warnings []string) {
	for _, name := range l.Claims.unknown {
		warnings = append(warnings, "The adapter's ready line claims "+l.mask.Quote(name)+
			", which lockbench does not know and has ignored. The claims that it knows are: "+
			strings.Join(claimNames, ", ")+".")
	}
	return warnings
}
