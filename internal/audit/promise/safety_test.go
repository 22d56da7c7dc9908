package promise

import (
	"cmp"
	"math/bits"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/lockbench/lockbench/internal/audit"
	"github.com/lockbench/lockbench/internal/audit/lockmodel"
)

// A step is what porcupine orders. Owners are bits: it adds one, or removes some.
type step struct{ add, remove uint }

// reference is a lock for porcupine, written without package lockmodel. Its state is the set of holders.
func reference(model lockmodel.Model, readers uint) porcupine.Model {
	return porcupine.Model{
		Init: func() any { return uint(0) },
		Step: func(state, input, _ any) (bool, any) {
			s := input.(step)
			holders := state.(uint)&^s.remove | s.add
			return bits.OnesCount(holders) <= max(1, model.Permits) || holders&^readers == 0, holders
		},
	}
}

// generate makes a history of grants, releases, expiries, deaths, late replies and a server
// that forgets. It says the same in porcupine's terms, where whatever may end a hold is an
// operation that can take effect at any time after it becomes possible.
func generate(random *rand.Rand, traits Traits) (h History, operations []porcupine.Operation, readers uint) {
	upTo := func(ms int) time.Duration { return time.Duration(random.Int64N(int64(ms) * int64(time.Millisecond))) }
	operate := func(from, to time.Duration, s step) {
		operations = append(operations, porcupine.Operation{Input: s, Call: int64(from), Return: int64(to)})
	}
	h.End = time.Minute
	for i := range 2 + random.IntN(6) {
		owner := uint(1) << i
		grant := Call{Owner: strconv.Itoa(i), Process: i + 1, Key: "key", Sent: upTo(4000), Answer: Yes}
		grant.Shared = traits.ReadWrite && random.IntN(3) > 0
		if grant.Shared {
			readers |= owner
		}
		grant.Answered = grant.Sent + upTo(300)
		if !traits.Renewed && random.IntN(4) == 0 {
			grant.Answered += 400*time.Millisecond + upTo(1500)
			h.Strikes = append(h.Strikes,
				audit.Strike{Effect: audit.Withheld, Process: i + 1, Begin: grant.Sent, End: grant.Answered})
		}
		h.Calls = append(h.Calls, grant)
		operate(grant.Sent, grant.Answered, step{add: owner})
		if !traits.Renewed {
			operate(grant.Sent+950*time.Millisecond, h.End, step{remove: owner})
		}
		release := grant
		release.Release, release.Sent = true, grant.Answered+upTo(1500)
		release.Answered = release.Sent + upTo(300)
		switch random.IntN(5) {
		case 0:
			h.Strikes = append(h.Strikes,
				audit.Strike{Effect: audit.Killed, Process: i + 1, Begin: release.Sent, End: release.Sent})
			operate(release.Sent, h.End, step{remove: owner})
		case 1:
			release.Answer = Failed
			h.Calls = append(h.Calls, release)
			operate(release.Sent, h.End, step{remove: owner})
		case 2, 3:
			h.Calls = append(h.Calls, release)
			operate(release.Sent, release.Answered, step{remove: owner})
		}
	}
	// The judge gives up on a grant during which the server forgot, and so would be more lenient.
	at := upTo(8000)
	if !slices.ContainsFunc(h.Calls, func(c Call) bool { return !c.Release && c.Sent <= at && at <= c.Answered }) {
		h.Strikes = append(h.Strikes, audit.Strike{Effect: audit.Forgotten, Begin: at, End: at})
		operate(at, at, step{remove: ^uint(0)})
	}
	slices.SortFunc(h.Calls, func(a, b Call) int { return cmp.Compare(a.Sent, b.Sent) })
	return h, operations, readers
}

func TestSafetyAgreesWithPorcupine(t *testing.T) {
	const histories = 1000
	for _, model := range []lockmodel.Model{{}, {Permits: 2}, {Permits: 3}, {ReadWrite: true}} {
		random, unsafe := rand.New(rand.NewPCG(1, 0)), 0
		for i := range histories {
			traits := Traits{Model: model, Lease: time.Second, Renewed: i%3 == 0}
			history, operations, readers := generate(random, traits)
			k := limits{traits, usual}.locksOf(history)[0]
			k.safety()
			symptoms := k.found
			linearizable := porcupine.CheckOperations(reference(model, readers), operations)
			if linearizable != (symptoms == nil) {
				t.Fatalf("%v, history %d: linearizable is %v, but there are %d symptoms in %+v", model, i, linearizable,
					len(symptoms), history)
			}
			unsafe += len(symptoms)
		}
		if unsafe < histories/20 || unsafe > histories*19/20 {
			t.Errorf("%v: %d of %d histories are unsafe, so one side is hardly tested", model, unsafe, histories)
		}
	}
}
