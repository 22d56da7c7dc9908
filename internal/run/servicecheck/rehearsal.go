package servicecheck

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/lockbench/lockbench/internal/conn/proxy"
	"github.com/lockbench/lockbench/internal/sys/clock"
)

const (
	// rehearsals is how often an action is recorded. Its requests are those in every recording.
	rehearsals = 3
	// idleFor is long enough to see twice whatever the service polls every second on two instances.
	idleFor = 1500 * time.Millisecond
	// longestIdle bounds the wait for a slow heartbeat.
	longestIdle = 10 * time.Second
	// trailing is how long after a reply, and after each other, requests still belong to the purchase.
	trailing = 250 * time.Millisecond
	// lookEvery is how often a recording is looked at while something is awaited.
	lookEvery = 5 * time.Millisecond
)

// A script is what an action sends when it runs alone.
type script struct {
	points []point
	// longestGap is the longest time between two of its requests, and length that from its
	// start to its last request or its reply. lag is how long after the reply its last request came.
	longestGap, length, lag time.Duration
}

// has tells whether the action sends a request that often. A nil script has none.
func (s *script) has(key string, times int) bool {
	return s != nil && slices.ContainsFunc(s.points, func(p point) bool { return p.key == key && p.occurrence == times })
}

// warmUp sends a buyer to each instance, so that no rehearsal is a cold start. It learns how
// late the service stores its orders, and what it sends when nobody is buying.
func (s *search) warmUp(ctx context.Context) error {
	sale, err := s.openSale(ctx, buying)
	if err != nil {
		return err
	}
	var last *call
	for instance := range min(2, s.Shop.Copies) {
		b, result, err := sale.newBuyer(ctx, instance)
		if err != nil {
			return err
		}
		if !result.Ended {
			last = sale.start(ctx, b, buying)
			result = sale.await(ctx, last)
		}
		if instance == 0 && !s.bought(result) {
			return s.notSold(result)
		}
	}
	counts, err := sale.counter.Final(ctx, &sale.replies, s.Patience)
	if err != nil {
		return err
	} else if counts.Doubt != "" && !counts.Irreparable {
		return untested(counts.Doubt)
	} else if counts.LastChange != 0 {
		s.allowFor(time.Duration(counts.LastChange - last.answeredAt))
	}
	for _, v := range (&play{sale: sale, experiment: experiment{scene: twoBuyers}}).miscounts(&counts.Balance) {
		s.proven[v.promise] = counts.Doubt == "" // or every rehearsal would wait for it to be mended
	}
	if _, err := s.site.Reset(ctx, sale.stockAtReset, 1); err != nil {
		return err
	}
	idle := proxy.Record(s.traffic.links)
	err = clock.Sleep(ctx, idleFor)
	if polls := s.traffic.learnNoise(idle.Stop()); polls > 0 {
		s.pollsEvery = min(idleFor, idleFor*time.Duration(s.Shop.Copies)/time.Duration(polls))
	}
	return err
}

// allowFor takes note that the service was still at work so long after a reply.
func (s *search) allowFor(lag time.Duration) {
	s.settling = max(s.settling, trailing/2+2*lag)
}

// rehearse records an action alone, with other people each time.
func (s *search) rehearse(ctx context.Context, first action) (*script, error) {
	var calls []*call
	var recordings [][]proxy.Request
	began := clock.Now()
	for i := range rehearsals {
		s.peopleSkipped = int64(i)
		c, recording, err := s.record(ctx, first)
		if err != nil {
			return nil, err
		}
		calls, recordings = append(calls, c), append(recordings, recording)
	}
	s.peopleSkipped = 0
	s.traffic.learnNames(recordings)
	learnt := s.scriptOf(calls, recordings)
	if err := s.dropHeartbeats(ctx, learnt.points, min(clock.Since(began), longestIdle)); err != nil {
		return nil, err
	}
	if learnt = s.scriptOf(calls, recordings); len(learnt.points) == 0 {
		return nil, untested("the purchase sent no request to a server that lockbench can see. --service must pass {redis}, {mysql} or {postgres} to the service, and the service must use that address")
	}
	if learnt.lag > 0 {
		s.allowFor(learnt.lag)
	}
	return learnt, nil
}

func (s *search) scriptOf(calls []*call, recordings [][]proxy.Request) *script {
	var runs [][]*request
	for _, recording := range recordings {
		requests := s.traffic.read(recording)
		if i := slices.IndexFunc(requests, func(r *request) bool { return r.Unreadable != "" }); i >= 0 {
			s.doubt(fmt.Sprintf("the service's connection to {%s} is %s, so lockbench cannot see its requests. Turn that off for this test, for example with sslmode=disable or useSSL=false",
				requests[i].tap.Server, requests[i].Unreadable), s.Promises...)
		}
		runs = append(runs, slices.DeleteFunc(requests, func(r *request) bool { return !r.matters }))
	}
	learnt := &script{points: commonPoints(runs)}
	learnt.time(calls, runs)
	return learnt
}

// dropHeartbeats tells a consumer's work from a slow heartbeat that happened to follow every
// rehearsal. The heartbeat also comes while nobody is buying, if one listens for as long.
func (s *search) dropHeartbeats(ctx context.Context, points []point, listen time.Duration) error {
	suspects := slices.DeleteFunc(slices.Clone(points), func(p point) bool { return !p.background || s.listenedFor[p.key] })
	if len(suspects) == 0 {
		return nil
	}
	idle := s.traffic.record()
	defer idle.Stop()
	err := clock.Sleep(ctx, listen)
	for _, p := range suspects {
		s.listenedFor[p.key] = true
		s.traffic.noise[p.key] = slices.ContainsFunc(idle.soFar(), func(r *request) bool { return r.key == p.key })
	}
	return err
}

func (s *search) record(ctx context.Context, first action) (*call, []proxy.Request, error) {
	p, err := s.prepare(ctx, experiment{scene: &scene{first: first, repeats: true}})
	if err != nil {
		return nil, nil, err
	}
	p.recording = s.traffic.record()
	defer p.recording.Stop()
	c := p.start(ctx, p.firstBuyer, first)
	if result := p.await(ctx, c); c.cancels && result.Ended {
		return nil, nil, untested("a cancel with nobody else about did not succeed: " + s.describe(result))
	} else if !c.cancels && !s.bought(result) {
		return nil, nil, s.notSold(result)
	}
	p.awaitQuiet(ctx, max(trailing+s.pollsEvery, s.settling)) // a consumer may find its work only by polling
	recording := p.recording.Stop()
	counts, err := p.count(ctx, p.mayMend)
	if err == nil && counts.LastChange != 0 && clock.Since(c.answeredAt) < s.Patience.Disagreeing {
		// The work went on after the recording had stopped.
		before := s.settling
		if s.allowFor(time.Duration(counts.LastChange - c.answeredAt)); s.settling > before {
			return s.record(ctx, first)
		}
	}
	return c, recording, err
}

// time takes the middle figures of the rehearsals, which one stall of the machine cannot move.
func (s *script) time(calls []*call, runs [][]*request) {
	var gaps, lengths, lags []time.Duration
	for i, c := range calls {
		var gap time.Duration
		last, seen := c.sentAt, map[string]int{}
		for _, r := range runs[i] {
			seen[r.key]++
			if n := slices.IndexFunc(s.points, func(p point) bool { return p.key == r.key && p.occurrence == seen[r.key] }); n >= 0 {
				gap, last = max(gap, time.Duration(r.At-last)), r.At
				s.points[n].background = s.points[n].background || r.At > c.answeredAt
			}
		}
		gaps, lengths, lags = append(gaps, gap), append(lengths, time.Duration(max(last, c.answeredAt)-c.sentAt)), append(lags, time.Duration(last-c.answeredAt))
	}
	middle := func(all []time.Duration) time.Duration { return slices.Sorted(slices.Values(all))[len(all)/2] }
	s.longestGap, s.length, s.lag = middle(gaps), middle(lengths), slices.Max(lags)
}
