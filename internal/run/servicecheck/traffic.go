package servicecheck

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/internal/conn/proxy"
	"github.com/lockbench/lockbench/internal/run/service"
)

// traffic tells a purchase's requests from all else that the service sends.
type traffic struct {
	links []*proxy.Proxy
	taps  []service.Tap
	// names are the words of Redis keys that are the same for everybody. Any other word
	// may be somebody's name or token.
	names map[string]bool
	// noise has the keys of what the service sends when nobody is buying.
	noise map[string]bool
}

func newTraffic(taps []service.Tap) *traffic {
	t := &traffic{taps: taps, names: map[string]bool{}, noise: map[string]bool{}}
	for _, tap := range taps {
		t.links = append(t.links, tap.Link)
	}
	return t
}

// A request is one that an instance sent.
type request struct {
	proxy.Request
	tap service.Tap
	// key is the same whenever the service does the same thing.
	key string
	// ends, for a commit or a rollback, is the last write of its transaction, or else the
	// last read. It tells a purchase's commit from a background job's.
	ends *request
	// matters means that it is neither plumbing nor noise, and so one to hold back.
	matters bool
}

var (
	// plumbing changes nothing that another purchase could see, so holding it is the same as
	// holding the next request. A consumer's blocking read is sent before there is a purchase.
	plumbing = regexp.MustCompile(`(?i)^(BEGIN|START|SET|SHOW|USE|SAVEPOINT|RELEASE|RESET|DISCARD|DEALLOCATE|CLOSE|SELECT @@\S+|SELECT (version|database|current_schema)\(\))( |$)`)
	blocking = regexp.MustCompile(`^(B[LR]POP|BL?MOVE|BLMPOP|BZ|XREAD|SCRIPT|UNWATCH|DISCARD)`)
	// tableless is how pools test a connection, now and then: SELECT 1 + 1, or SELECT 1 FROM DUAL.
	tableless = regexp.MustCompile(`(?i)^(SELECT|DO) [? +]+(AS \w+ ?)?(FROM DUAL)?$`)
	// digits may number a shard, or a name that a library made up.
	digits = regexp.MustCompile(`\d+`)
)

func (r *request) isSQL() bool { return r.tap.IsSQL() }

func (r *request) endsTransaction() bool {
	return r.isSQL() && (r.Verb == "COMMIT" || r.Verb == "END" || r.Verb == "ROLLBACK" && !strings.Contains(r.Shape, "?"))
}

func (r *request) isPlumbing() bool {
	if r.isSQL() {
		return plumbing.MatchString(r.Shape) || tableless.MatchString(r.Shape) || r.endsTransaction() && r.ends == nil
	}
	return r.Unreadable == "" && blocking.MatchString(r.Verb)
}

// reader returns a function that is given the requests of one recording, in order.
func (t *traffic) reader() func(proxy.Request) *request {
	open := map[int64]*request{} // by connection
	return func(sent proxy.Request) *request {
		r := &request{Request: sent, tap: t.taps[sent.Link]}
		r.Statement = r.Keeping(func(word string) bool { return t.names[word] })
		r.key = string(r.tap.Server) + " " + digits.ReplaceAllString(r.Shape, "")
		switch last := open[r.Connection]; {
		case r.endsTransaction() || r.Verb == "BEGIN" || r.Verb == "START":
			if delete(open, r.Connection); last != nil && r.endsTransaction() {
				r.ends, r.key = last, r.key+" after "+last.key
			}
		case !r.isPlumbing() && (last == nil || last.Verb == "SELECT" || r.Verb != "SELECT"):
			open[r.Connection] = r
		}
		r.matters = r.Unreadable == "" && !r.isPlumbing() && !t.noise[r.key]
		return r
	}
}

func (t *traffic) read(recording []proxy.Request) (all []*request) {
	read := t.reader()
	for _, sent := range recording {
		all = append(all, read(sent))
	}
	return all
}

// A tape is a recording that is read as it grows.
type tape struct {
	*proxy.Recording
	read     func(proxy.Request) *request
	requests []*request
}

func (t *traffic) record() *tape { return &tape{Recording: proxy.Record(t.links), read: t.reader()} }

func (t *tape) soFar() []*request {
	for _, sent := range t.Requests()[len(t.requests):] {
		t.requests = append(t.requests, t.read(sent))
	}
	return t.requests
}

// learnNoise takes what the service sent while nobody was buying. What came only once may be
// the tail of earlier work; if it is a slow heartbeat, the rehearsals will not agree on it.
// It returns how often the rarest request came.
func (t *traffic) learnNoise(idle []proxy.Request) (rarest int) {
	words, keys := map[string]int{}, map[string]int{}
	for _, r := range idle {
		for _, word := range r.KeyWords {
			words[word]++
			t.names[word] = t.names[word] || words[word] > 1
		}
	}
	for _, r := range t.read(idle) {
		keys[r.key]++
		t.noise[r.key] = keys[r.key] > 1
	}
	if len(keys) == 0 {
		return 0
	}
	return slices.Min(slices.Collect(maps.Values(keys)))
}

// learnNames takes recordings of different people who did the same.
func (t *traffic) learnNames(recordings [][]proxy.Request) {
	for _, r := range recordings[0] {
		for _, word := range r.KeyWords {
			lacks := func(recording []proxy.Request) bool {
				return !slices.ContainsFunc(recording, func(other proxy.Request) bool { return slices.Contains(other.KeyWords, word) })
			}
			t.names[word] = t.names[word] || !slices.ContainsFunc(recordings, lacks)
		}
	}
}

// A point is a request at which a purchase can be held back.
type point struct {
	*request
	// occurrence counts the purchase's requests with that key, from 1.
	occurrence int
	name       string
	// background means that it is sent after the buyer has been answered.
	background bool
}

// mostOccurrences bounds the experiments on a statement that is sent in a loop.
const mostOccurrences = 5

// commonPoints are the requests that every rehearsal sent, in the order of the last. What only
// some of them sent is a cold start or a background job. Of a request that is sent a varying
// number of times, such as a poll, only the first is a point.
func commonPoints(rehearsals [][]*request) (points []point) {
	counts := map[string][]int{}
	for i, requests := range rehearsals {
		for _, r := range requests {
			if counts[r.key] == nil {
				counts[r.key] = make([]int, len(rehearsals))
			}
			counts[r.key][i]++
		}
	}
	seen := map[string]int{}
	for _, r := range rehearsals[len(rehearsals)-1] {
		seen[r.key]++
		least := slices.Min(counts[r.key])
		if slices.Max(counts[r.key]) > least+1 { // one more may be a background job's
			least = min(least, 1)
		}
		if seen[r.key] <= min(least, mostOccurrences) {
			points = append(points, point{request: r, occurrence: seen[r.key]})
		}
	}
	for i := range points {
		points[i].name = points[i].nameAmong(points)
	}
	return points
}

// nameAmong gives the shortest name that no request of another shape has.
func (p point) nameAmong(points []point) string {
	names := p.names()
	name := names[len(names)-1]
	for i, candidate := range names {
		if !slices.ContainsFunc(points, func(other point) bool { return other.key != p.key && other.names()[i] == candidate }) {
			name = candidate
			break
		}
	}
	if p.occurrence > 1 {
		name += fmt.Sprint("-", p.occurrence)
	}
	return name
}

var (
	word    = regexp.MustCompile(`[a-z]+`)
	rowLock = regexp.MustCompile(`(?i) FOR (UPDATE|SHARE)\b`)
)

func (r *request) names() [3]string {
	slug := func(text string) string { return strings.Join(word.FindAllString(strings.ToLower(text), 7), "-") }
	short := slug(string(r.tap.Server) + " " + r.Verb + " " + r.Object + rowLock.FindString(r.Shape))
	var longer string
	if r.ends != nil {
		longer = short + "-after-" + slug(r.ends.Verb+" "+r.ends.Object)
	}
	return [3]string{short, cmp.Or(longer, short), fmt.Sprintf("%s-%04x", short, crc32.ChecksumIEEE([]byte(r.key))&0xffff)}
}
