package servicecheck

import (
	"cmp"
	"slices"
	"time"

	"github.com/lockbench/lockbench/internal/analysis/display"
	"github.com/lockbench/lockbench/internal/audit/tally"
	"github.com/lockbench/lockbench/internal/conn"
	"github.com/lockbench/lockbench/internal/conn/proxy"
	"github.com/lockbench/lockbench/internal/run/search"
	"github.com/lockbench/lockbench/internal/sys/clock"
)

const (
	// casts is how often an action is recorded, with another person each time.
	casts = 3
	// idleFor is long enough to see twice whatever the service polls every second on two instances.
	idleFor = 1500 * time.Millisecond
	// longestIdle bounds the wait for a slow heartbeat.
	longestIdle = 10 * time.Second
	// trailing is how long after a reply, and after each other, requests still belong to an action.
	trailing = 250 * time.Millisecond
)

// A script is what an action does when it runs alone.
type script struct {
	points []point
	ending ending
	// longestGap is the longest time between two of its requests, and length that from its
	// start to its last request or its reply.
	longestGap, length time.Duration
	// unbalances means that it changes the stock by rules of its own, as a delivery does.
	unbalances bool
}

// has tells whether the action sends such a request that often.
func (s *script) has(r *request, times int) bool {
	return slices.ContainsFunc(s.points, point{request: r, occurrence: times}.is)
}

// warmUp sends a buyer to each instance, so that no rehearsal is a cold start. It learns how late
// the service stores its orders, and what it sends when nobody is buying.
func (c *Check) warmUp() error {
	s, err := c.reset(0)
	if err == nil {
		_, err = c.Breaches(c.ctx, c.data) // which finds those that are no valid queries
	}
	if err != nil {
		return err
	}
	recording := c.traffic.record()
	defer recording.Stop()
	for instance := range min(2, c.Copies) {
		result, err := s.buyAlone(instance)
		if err != nil || instance == 0 && !c.bought(result) {
			return cmp.Or(err, c.notSold(result))
		}
	}
	c.soldBefore = true
	answeredAt := clock.Now()
	counts, err := s.counter.Final(c.ctx, s.told(), c.Patience)
	switch {
	case err != nil:
		return err
	case counts.Doubt != "" && !counts.Irreparable:
		return search.Untested(counts.Doubt)
	case counts.LastChange != 0:
		c.allowFor(time.Duration(counts.LastChange - answeredAt))
	case !c.Counted():
		c.sleep(c.Patience.Still)
	}
	for _, v := range (&play{sale: s, experiment: experiment{scene: &scene{}}}).miscounts(&counts.Balance) {
		c.proven[v.promise] = counts.Doubt == "" // or every rehearsal would wait for it to be mended
	}
	recording.Stop()
	if err := c.listen(idleFor); err != nil {
		return err
	}
	// With no counts to tell, the first rehearsal listens for as long as requests came now.
	if !c.Counted() {
		late := func(r *request) bool { return r.matters() && r.At > answeredAt }
		err = c.dropHeartbeats(only(c.traffic.read(recording.Requests()), late), 2*c.Patience.Still)
		for _, r := range only(c.traffic.read(recording.Requests()), late) {
			c.expectedLag = time.Duration(r.At - answeredAt)
		}
	}
	return err
}

func only[T any](all []T, wanted func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(one T) bool { return !wanted(one) })
}

// measureStock finds out how many units there are by buying them, where nothing else tells.
func (c *Check) measureStock() error {
	if c.Stock > 0 || c.SetsStock() || c.CountStock != nil || !c.sellsOut() {
		return nil
	}
	s, err := c.reset(0)
	if err != nil {
		return err
	}
	sold, soldOut, err := s.buyAll(mostBought)
	if soldOut {
		c.Stock = sold
		c.prepared = nil
		clear(c.stocked)
	}
	if c.restores && err == nil { // selling out may write keys that nothing else does
		_, err = s.changes()
	}
	return err
}

// listen learns what the service sends, and changes, while nobody is buying.
func (c *Check) listen(length time.Duration) error {
	s, err := c.reset(0)
	if err == nil {
		err = s.save()
	}
	if err != nil {
		return err
	}
	idle := c.traffic.record()
	err = clock.Sleep(c.ctx, length)
	idle.Stop()
	if polls := c.traffic.learnNoise(idle.Requests()); polls > 0 && c.pollsEvery == 0 {
		c.pollsEvery = min(idleFor, idleFor*time.Duration(c.Copies)/time.Duration(polls))
	}
	if err != nil || !c.compares {
		return err
	}
	changes, err := s.changes()
	c.lens.restless = append(c.lens.restless, changes...)
	return err
}

// allowFor takes note that the service was still at work so long after a reply.
func (c *Check) allowFor(lag time.Duration) {
	c.settling = max(c.settling, trailing/2+2*lag, trailing/2+c.pollsEvery)
}

// rehearse records an action alone, with other people each time.
func (c *Check) rehearse(a action) (*script, error) {
	began := clock.Now()
	first, err := c.rehearseTwice(a)
	if err != nil {
		return nil, err
	}
	plays := []*play{first}
	recordings := [][]proxy.Request{first.recording.Requests()}
	listen := trailing / 5
	if slices.ContainsFunc(pointsOf(c.takesOf(plays)), func(p point) bool { return p.background }) {
		listen = c.usualListen()
	}
	for cast := 1; cast < casts; cast++ {
		p, err := c.record(a, cast, 0, listen)
		if err != nil {
			return nil, err
		}
		plays = append(plays, p)
		recordings = append(recordings, p.recording.Requests())
	}
	c.expectedLag = 0
	c.traffic.learnNames(recordings)
	var suspects []*request
	for _, p := range pointsOf(c.takesOf(plays)) {
		if p.background || p.recordings < casts && !p.repeats {
			suspects = append(suspects, p.request)
		}
	}
	if err := c.dropHeartbeats(suspects, 2*clock.Since(began)); err != nil {
		return nil, err
	}
	takes := c.takesOf(plays)
	learnt := &script{points: pointsOf(takes), ending: first.ending, unbalances: first.unbalanced}
	for _, t := range takes {
		c.time(learnt, t)
	}
	switch {
	case a.buys() && (a.point > c.RacingStep() || a.rival > 0): // it may only wait, or be refused at once
	case len(learnt.points) == 0:
		return nil, untested("%s sent no request to a server that lockbench can see. Its command must pass {redis}, "+
			"{mysql} or {postgres} to the service, and the service must use that address", a)
	case a.isCommand() && c.compares && first.ending.changes == nil && a.point == a.operation.After[0]+1:
		return nil, untested("%s changed nothing when it ran alone, so no race with it could show. "+
			"For this test, let it treat everything as due", a)
	}
	return learnt, nil
}

// usualListen is how long after a reply a request still belongs to the action. A consumer may have to poll for it.
func (c *Check) usualListen() time.Duration { return trailing + c.pollsEvery + c.expectedLag }

func (c *Check) takesOf(plays []*play) (takes []take) {
	for _, p := range plays {
		takes = append(takes, take{c.traffic.read(p.recording.Requests()), p.calls[0].sentAt, p.calls[0].answeredAt})
	}
	return takes
}

// time takes the least gap and length of the takes, which a stall of the machine cannot move. What only one
// take has may be a rare heartbeat, and so says nothing of how long the action takes.
func (c *Check) time(s *script, t take) {
	var gap time.Duration
	last := t.sentAt
	for _, r := range only(t.requests, (*request).matters) {
		c.lens.contested(r)
		if slices.ContainsFunc(s.points, func(p point) bool { return p.kind == r.kind && p.recordings > 1 }) {
			gap = max(gap, time.Duration(r.At-last))
			last = r.At
		}
	}
	length := time.Duration(max(last, t.answeredAt) - t.sentAt)
	s.longestGap = min(cmp.Or(s.longestGap, gap), gap)
	s.length = min(cmp.Or(s.length, length), length)
	// A consumer may have been quicker than the reply, but it need not always be. A job may mend what is left.
	consumes := func(r *request) bool { return blocking.MatchString(r.Verb) || r.matters() && r.tap.Instance > 1 }
	if last > t.answeredAt || slices.ContainsFunc(t.requests, consumes) || c.jobInterferes() {
		c.allowFor(time.Duration(max(0, last-t.answeredAt)))
	}
}

// rehearseTwice runs an action once to warm it up, and then sees that it ends the same way after a restore.
// If not, the service may cache the buyer's session, or have a slow job. Each is ruled out once.
func (c *Check) rehearseTwice(a action) (again *play, err error) {
	first, err := c.record(a, 0, 0, c.usualListen())
	if err == nil {
		again, err = c.record(a, 0, 0, c.usualListen())
	}
	if err == nil && c.compares {
		err = c.learn(first, again)
	}
	switch {
	case !conn.Is[search.Untested](err):
	case c.prepared != nil && a.point > 0:
		c.preparesAnew = true
		c.prepared = nil
		return c.rehearseTwice(a)
	case again != nil && !c.listenedLong:
		c.listenedLong = true
		if err := c.listen(longestIdle / 2); err != nil {
			return nil, err
		}
		return c.rehearseTwice(a)
	}
	return again, err
}

// learn compares two runs of the same requests in the same order.
func (c *Check) learn(first, again *play) error {
	differences := c.lens.learn(first.ending, again.ending)
	if differences == nil {
		return nil
	}
	err := untested("the same requests ended differently after a reset, in %s. If the service keeps state somewhere "+
		"else, give --before a command that resets all of it. If that is only chance, list it under ignore",
		display.List(namesOf(differences), 3))
	if !c.restores { // the counts can still be judged
		return c.search.Excuse(err, serial)
	}
	return err
}

// dropHeartbeats tells an action's background work, and what it sends only now and then, from a slow
// heartbeat. The heartbeat also comes while nobody is buying, if one listens for long enough.
func (c *Check) dropHeartbeats(requests []*request, listen time.Duration) error {
	suspects := map[string]bool{}
	for _, r := range requests {
		if !c.listenedFor[r.habit] {
			suspects[r.habit] = true
			c.listenedFor[r.habit] = true
		}
	}
	idle := c.traffic.record()
	defer idle.Stop()
	for began := clock.Now(); len(suspects) > 0 && clock.Since(began) < min(listen, longestIdle); {
		if err := clock.Sleep(c.ctx, trailing); err != nil {
			return err
		}
		for _, r := range idle.soFar() {
			if suspects[r.habit] {
				c.traffic.idle[r.habit] = r
				delete(suspects, r.habit)
			}
		}
	}
	return nil
}

func (c *Check) record(a action, cast, instance int, listen time.Duration) (*play, error) {
	alone := &scene{actions: [2]action{a, {point: a.rival}}, onePerson: a.rival == 0}
	p, err := c.begin(experiment{scene: alone}, cast)
	if err != nil {
		return nil, err
	}
	defer p.recording.Stop()
	p.buyers[0].instance = instance
	result := p.await(p.call(0, false))
	switch {
	case a.rival > 0 && a.units == 1: // there may be nothing left to buy
	case a.buys() && !c.bought(result):
		return nil, c.notSold(result)
	case result.Err != nil:
		return nil, c.failure(a.String()+" did not succeed with nobody else about", result, "Check it, and its after")
	}
	c.awaitQuiet(p.recording, max(listen, c.settling))
	if err := p.end(); err != nil {
		return nil, err
	}
	if a.operates() {
		return p, p.weigh()
	}
	if a.rival > 0 { // whose unit the counts may miss
		return p, nil
	}
	counts, err := p.count(p.mayMend)
	answeredAt, before := p.calls[0].answeredAt, c.settling
	if err == nil && counts.LastChange != 0 && clock.Since(answeredAt) < c.Patience.Disagreeing {
		c.allowFor(time.Duration(counts.LastChange - answeredAt))
	}
	if c.settling > before { // the work went on after the recording had stopped
		return c.record(a, cast, instance, listen)
	}
	return p, err
}

// weigh finds out whether an operation keeps the stock and the orders in balance when it runs alone.
func (p *play) weigh() error {
	if !p.wanted(stock) || p.lineup.cast > 0 {
		return nil
	}
	if err := p.sellOut(); err != nil {
		return err
	}
	counts, err := p.count(func(*tally.Balance) bool { return false })
	p.unbalanced = counts.Oversold+counts.LostUpdates > 0
	return err
}
