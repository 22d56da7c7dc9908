package execlock

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/lockbench/lockbench/internal/audit/lockmodel"
)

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
