package servicecheck

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/lockbench/lockbench/internal/conn/protocol"
	"github.com/lockbench/lockbench/internal/conn/proxy"
	"github.com/lockbench/lockbench/internal/run/service"
	"github.com/lockbench/lockbench/strategies"
)

// traffic tells an action's requests from all else that the service sends.
type traffic struct {
	taps []service.Tap
	// names are the words of Redis keys that are the same for everybody. Any other word
	// may be somebody's name or token.
	names map[string]bool
	// tables has the name of each table and view, and whether reading it reads nothing else.
	tables map[string]bool
	// idle has what the service sends when nobody is buying, by its habit.
	idle map[string]*request
	// readBefore has the meaning of each shape of SQL, since an ORM's take long to read.
	readBefore sync.Map
}

// A request is one that an instance or a command sent.
type request struct {
	proxy.Request
	tap service.Tap
	// kind names what it does, whatever its values and columns, and habit is its whole shape.
	// A commit's also tell the statement that it ends.
	kind, habit string
	// ends, for a commit or a rollback, is the last write of its transaction, or else the last read.
	ends *request
	meaning
	// begun means that it follows BEGIN, and opens that it may fix its transaction's snapshot.
	begun, opens bool
	// noise looks like what the idle service sends. An action may send it too.
	noise bool
}

// A meaning is what a request's text says of it.
type meaning struct {
	// subjects are the tables, keys or stub that it names. A commit has its transaction's.
	subjects []string
	// reads means that it changes nothing and takes no lock, if its subjects are plain tables.
	reads bool
	// plumbing changes nothing that others could see, so holding it is the same as holding the next request.
	plumbing bool
	// locks is its FOR UPDATE or FOR SHARE.
	locks string
}

func (r *request) matters() bool { return !r.plumbing && !r.noise }

const plumbingStatement = `(BEGIN( WORK| TRANSACTION)?( (ISOLATION|READ) [\w ,]*)?|` +
	`START TRANSACTION( ISOLATION [\w ,]*| READ \w+)?|` +
	`(SET|SHOW|USE|SAVEPOINT|RELEASE|RESET|DEALLOCATE|CLOSE)\b[^(;]*|` +
	`SELECT ([?,+ ]|@@[\w.]+|AS \w+|(pg_catalog\.)?(version|database|current_\w+|set_config)\([^()]*\))+(FROM DUAL)?)`

var (
	plumbing = regexp.MustCompile(`(?i)^` + plumbingStatement + `( ?; ?` + plumbingStatement + `)*$`)
	// blocking is how a consumer waits for work, before there is any.
	blocking   = regexp.MustCompile(`^(B[LR]POP|BL?MOVE|BLMPOP|BZ|XREAD)`)
	redisChore = regexp.MustCompile(`^(SCRIPT|UNWATCH|DISCARD)$`)
	redisRead  = regexp.MustCompile(`^(H?M?GET(ALL)?|H?EXISTS|SISMEMBER|SMEMBERS|[SZ]CARD|[HLX]LEN|LRANGE|LPOS|P?TTL)$`)

	locksOrWrites = regexp.MustCompile(`(?i)\b(FOR (UPDATE|SHARE|NO KEY|KEY)|LOCK IN|INTO)\b|;|:=`)
	rowLock       = regexp.MustCompile(`(?i) FOR (UPDATE|SHARE)\b`)
	sqlName       = regexp.MustCompile(`(?i)(\b(?:FROM|JOIN|INTO|^UPDATE) )?(?:[\pL\w]+\.)*([\pL\w]+)( ?\()?`)
	// pure may stand before a parenthesis in a plain read. Any other function may write, or read other tables.
	pure = strings.Fields(`select from join on where and or not in exists any all as using over by when then else
		distinct union filter values count sum min max avg coalesce nullif lower upper cast now array_agg`)
)

// withoutDigits drops what may number a shard, or a name that a library made up.
func withoutDigits(text string) string {
	return strings.Join(strings.FieldsFunc(text, unicode.IsDigit), " ")
}

// readSQL finds a statement's subjects. Any word that is a table's name counts, wherever it stands.
func (t *traffic) readSQL(r *request) {
	if known, found := t.readBefore.Load(r.tap.Name + r.Shape); found {
		r.meaning = known.(meaning)
		return
	}
	r.reads = r.Verb == "SELECT" && !locksOrWrites.MatchString(r.Shape)
	var mentioned []string // these come last, since a column may be named like a table
	for _, match := range sqlName.FindAllStringSubmatch(r.Shape, -1) {
		name, named, called := strings.ToLower(match[2]), match[1] != "", match[3] != ""
		_, known := t.tables[name]
		if named {
			r.subjects = append(r.subjects, name)
		} else if known {
			mentioned = append(mentioned, name)
		}
		r.reads = r.reads && (!called || slices.Contains(pure, name))
	}
	r.subjects = withoutRepeats(append(r.subjects, mentioned...))
	// In PostgreSQL, DO runs a block.
	r.plumbing = plumbing.MatchString(r.Shape) || r.Shape == "DO ?" && r.tap.Server == strategies.MySQL
	r.locks = rowLock.FindString(r.Shape)
	t.readBefore.Store(r.tap.Name+r.Shape, r.meaning)
}

// A transaction is what one connection has sent since it last committed.
type transaction struct {
	// sum has the subjects of them all, and last is what its commit ends.
	sum         meaning
	last        *request
	begun, read bool
}

// follow sets what a statement takes from its transaction, and returns the one that is open after it.
func (tx *transaction) follow(r *request) *transaction {
	begins := r.Verb == "BEGIN" || r.Verb == "START"
	commits := r.Sync || r.Verb == "COMMIT" || r.Verb == "END" ||
		r.Verb == "ROLLBACK" && !strings.Contains(r.Shape, "?")
	// MySQL commits what is open when a transaction begins, or autocommit is turned on.
	if r.tap.Server == strategies.MySQL && tx.last != nil && !tx.sum.reads {
		commits = commits || begins || r.Verb == "SET" && strings.Contains(strings.ToLower(r.Shape), "autocommit")
	}
	switch {
	case commits && !strings.Contains(r.Shape, ";"):
		r.ends = tx.last
		r.subjects = tx.sum.subjects
		r.reads = tx.sum.reads
		r.plumbing = tx.last == nil || r.Sync && r.reads
		return &transaction{begun: begins}
	case begins && r.plumbing:
		return &transaction{begun: true}
	case r.plumbing:
		return tx
	}
	r.begun = tx.begun && tx.last == nil
	r.opens = r.reads && !tx.read && (tx.begun || r.tap.Server == strategies.MySQL)
	tx.begun = tx.begun || begins
	tx.read = tx.read || r.reads
	tx.sum.reads = r.reads && (tx.last == nil || tx.sum.reads)
	tx.sum.subjects = slices.Concat(tx.sum.subjects, r.subjects)
	if tx.last == nil || tx.last.Verb == "SELECT" || r.Verb != "SELECT" {
		tx.last = r
	}
	return tx
}

// reader returns a function that is given the requests of one recording, in order.
func (t *traffic) reader() func(proxy.Request) *request {
	open := map[int64]*transaction{} // by connection
	isName := func(word string) bool { return t.names[word] }
	return func(sent proxy.Request) *request {
		r := &request{Request: sent, tap: t.taps[sent.Link]}
		r.Statement = r.Keeping(isName)
		switch {
		case r.Unreadable != "":
			r.plumbing = true
		case r.tap.IsSQL():
			t.readSQL(r)
			open[r.Connection] = cmp.Or(open[r.Connection], &transaction{}).follow(r)
		case r.tap.Server == protocol.HTTP:
			r.subjects = []string{r.tap.Name}
		default:
			for _, key := range r.Keys {
				r.subjects = append(r.subjects, protocol.OfKey(key).Keeping(isName).Object)
			}
			r.reads = redisRead.MatchString(r.Verb)
			r.plumbing = redisChore.MatchString(r.Verb)
		}
		r.kind = r.tap.Name + "-" + r.action()
		r.habit = r.tap.Name + withoutDigits(r.Shape)
		if r.ends != nil {
			r.kind += after + r.ends.action()
			r.habit += r.ends.habit
		}
		r.noise = t.idle[r.habit] != nil || blocking.MatchString(r.Verb)
		return r
	}
}

const after = "-after-"

func (r *request) action() string {
	words := strings.Split(slug(withoutDigits(r.Verb+" "+r.Object)+r.locks), "-")
	return strings.Join(words[:min(len(words), 6)], "-")
}

func (t *traffic) read(recording []proxy.Request) (all []*request) {
	read := t.reader()
	for _, sent := range recording {
		all = append(all, read(sent))
	}
	return all
}

func (t *traffic) links() (links []*proxy.Proxy) {
	for _, tap := range t.taps {
		links = append(links, tap.Link)
	}
	return links
}

// A tape is a recording that can be read as it grows.
type tape struct {
	*proxy.Recording
	read     func(proxy.Request) *request
	requests []*request
}

func (t *traffic) record() *tape { return &tape{Recording: proxy.Record(t.links()), read: t.reader()} }

func (t *tape) soFar() []*request {
	for _, sent := range t.Requests()[len(t.requests):] {
		t.requests = append(t.requests, t.read(sent))
	}
	return t.requests
}

// learnNoise takes what the service sent while nobody was buying. What came only once may be
// the tail of earlier work. It returns how often the rarest request came.
func (t *traffic) learnNoise(idle []proxy.Request) (rarest int) {
	t.learnNames([][]proxy.Request{idle[:len(idle)/2], idle[len(idle)/2:]})
	times := map[string]int{}
	for _, r := range t.read(idle) {
		times[r.habit]++
		if times[r.habit] > 1 {
			t.idle[r.habit] = r
		}
	}
	if len(times) == 0 {
		return 0
	}
	return slices.Min(slices.Collect(maps.Values(times)))
}

// learnNames takes recordings of different people who did the same.
func (t *traffic) learnNames(recordings [][]proxy.Request) {
	for _, r := range recordings[0] {
		for _, word := range r.KeyWords {
			has := func(other proxy.Request) bool { return slices.Contains(other.KeyWords, word) }
			lacks := func(recording []proxy.Request) bool { return !slices.ContainsFunc(recording, has) }
			t.names[word] = t.names[word] || !slices.ContainsFunc(recordings, lacks)
		}
	}
}

// jobWrites tells whether the idle service sends something that writes or locks, and meets a condition.
func (t *traffic) jobWrites(condition func(*request) bool) bool {
	for _, r := range t.idle {
		if !r.reads && !r.plumbing && condition(r) {
			return true
		}
	}
	return false
}
