package servicecheck

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"log"
	mathrand "math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

// ticketsMain makes the test's program a ticket shop: `tickets TRAITS setup|expire|PORT SERVER [BANK]`.
// With no trait it is sound. It has three seats, and no endpoint that resets or counts.
func ticketsMain() {
	args := append(os.Args[1:], "")
	if len(args) < 5 || args[0] != "tickets" {
		return
	}
	s := &tickets{traits: args[1], bank: args[4]}
	var err error
	switch u, _ := url.Parse(args[3]); u.Scheme {
	case "redis":
		s.cache = redis.NewClient(&redis.Options{Addr: u.Host, MaxRetries: -1})
	case "mysql":
		s.db, err = sql.Open("mysql", fmt.Sprintf("%s@tcp(%s)%s?interpolateParams=true", u.User, u.Host, u.Path))
	default:
		s.postgres = true
		s.db, err = sql.Open("pgx", args[3])
	}
	if err != nil {
		log.Fatal(err)
	}
	if args[2] == "setup" || args[2] == "expire" {
		if answer := s.answer(args[2], ""); answer != "done" {
			log.Fatal(answer)
		}
		os.Exit(0)
	}
	go s.work()
	log.Fatal(http.ListenAndServe("127.0.0.1:"+args[2], http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer := s.answer(r.URL.Path[1:], r.URL.RawQuery)
		if status, err := strconv.Atoi(answer[:min(3, len(answer))]); err == nil {
			w.WriteHeader(status)
		}
		fmt.Fprint(w, answer)
	})))
}

type tickets struct {
	traits, bank string
	db           *sql.DB
	cache        *redis.Client
	postgres     bool
	mutex        sync.Mutex
	holds        int
}

func (s *tickets) is(trait string) bool { return strings.Contains(s.traits, trait) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (s *tickets) answer(path, value string) (answer string) {
	defer func() {
		if failure := recover(); failure != nil {
			answer = fmt.Sprint("500 ", failure)
		}
	}()
	if s.cache != nil {
		return s.onRedis(context.Background(), path, value)
	}
	if s.is("mutex") {
		s.mutex.Lock()
		defer s.mutex.Unlock()
	}
	if path == "hold" && s.is("varies") {
		return s.holdVariously(value)
	}
	if path == "hold" && s.is("one-statement") {
		taken := must(must(s.db.Exec(`INSERT INTO holds (id, buyer, state) SELECT $1, $2, 'held'
			WHERE (SELECT count(*) FROM holds) < 3`, "h"+rand.Text(), value)).RowsAffected())
		return []string{"sold out", "hold=none"}[taken]
	}
	t := ticketTx{s, must(s.db.Begin())}
	defer t.tx.Rollback() //nolint:errcheck // it has usually been committed
	answer = t.handle(path, value)
	must(0, t.tx.Commit())
	return answer
}

func (s *tickets) charge(path string) {
	response, err := http.Post(s.bank+path, "", strings.NewReader("amount=100&nonce="+rand.Text()))
	must(0, err)
	response.Body.Close()
}

// work is what the shop does by itself.
func (s *tickets) work() {
	for ctx := context.Background(); s.is("job") || s.is("queue"); time.Sleep(50 * time.Millisecond) {
		if s.cache == nil {
			s.answer("recount", "")
		} else if paid := s.cache.BLPop(ctx, 0, "paid").Val(); paid != nil {
			s.answer("issue", paid[1])
		}
	}
}

type ticketTx struct {
	*tickets
	tx *sql.Tx
}

func (t ticketTx) text(statement string) string {
	for n := 1; t.postgres && strings.Contains(statement, "?"); n++ {
		statement = strings.Replace(statement, "?", fmt.Sprint("$", n), 1)
	}
	return statement
}

func (t ticketTx) change(statement string, values ...any) int64 {
	return must(must(t.tx.Exec(t.text(statement), values...)).RowsAffected())
}

func (t ticketTx) read(statement string, values ...any) (column []string) {
	rows := must(t.tx.Query(t.text(statement), values...))
	defer rows.Close()
	for rows.Next() {
		column = append(column, "")
		must(0, rows.Scan(&column[len(column)-1]))
	}
	return must(column, rows.Err())
}

// lockUnless gives the row lock that a flawed shop leaves out.
func (t ticketTx) lockUnless(trait string) string {
	if t.is(trait) {
		return ""
	}
	return " FOR UPDATE"
}

func (t ticketTx) handle(path, value string) string {
	switch path {
	case "setup":
		t.setUp()
	case "hold":
		taken := t.takeSeat()
		if t.is("closes-when-refusing") && !taken ||
			t.is("closes-at-the-last") && taken && t.read("SELECT free FROM seats")[0] == "0" {
			t.change("COMMIT")
			t.change("BEGIN")
			t.change("UPDATE settings SET name = 'closed'")
		}
		if !taken {
			return "sold out"
		}
		if t.is("commits-twice") {
			t.change("COMMIT")
			t.change("BEGIN")
		}
		id := "h" + rand.Text()
		t.read("SELECT name FROM settings")
		t.change("INSERT INTO holds (id, buyer, state) VALUES (?, ?, 'held')", id, value)
		return "hold=" + id
	case "pay":
		if t.is("one-statement") || t.is("varies") {
			return "paid"
		}
		state := t.read("SELECT state FROM holds WHERE id = ?"+t.lockUnless("charges-twice"), value)[0]
		if state == "expired" {
			return "409 expired"
		}
		if state == "held" {
			t.charge("/charges")
			t.change("UPDATE holds SET state = 'paid' WHERE id = ?", value)
		}
		return "paid"
	case "webhook":
		t.read("SELECT state FROM holds WHERE id = ?"+t.lockUnless("issues-twice"), value)
		if t.read("SELECT id FROM tickets WHERE hold = ?", value) == nil {
			t.change("INSERT INTO tickets (hold) VALUES (?)", value)
		}
	case "expire":
		if !t.postgres { // or the gap locks of its scan would deadlock with a new hold
			t.read("SELECT free FROM seats FOR UPDATE")
		}
		for _, id := range t.read("SELECT id FROM holds WHERE state = 'held'" + t.lockUnless("expires-paid")) {
			if t.change("UPDATE holds SET state = 'expired' WHERE id = ? AND state <> 'expired'", id) > 0 {
				t.change("UPDATE seats SET free = free + 1")
				t.reopen()
			}
		}
	case "recount":
		t.change("UPDATE seats SET free = 3 - (SELECT count(*) FROM holds WHERE state <> 'expired')")
	}
	return "done"
}

func (t ticketTx) reopen() {
	if t.is("closes") {
		t.change("UPDATE settings SET name = 'EUR'")
	}
}

func (t ticketTx) takeSeat() bool {
	const take = "UPDATE seats SET free = free - 1"
	t.read("SELECT name FROM settings")
	switch {
	case t.is("view"):
		return t.read("SELECT free FROM vacancies")[0] != "0" && t.change(take) > 0
	case t.is("function"):
		return t.read("SELECT vacant() FROM settings")[0] != "0" && t.change(take) > 0
	case t.is("trigger"): // the hold's INSERT takes the seat
		return t.read("SELECT free FROM seats")[0] != "0" && t.read("SELECT name FROM settings") != nil
	case t.is("oversells"):
		return t.read("SELECT free FROM seats")[0] != "0" && t.change(take) > 0
	case t.is("loses-updates"):
		free := must(strconv.Atoi(t.read("SELECT free FROM seats")[0]))
		return free > 0 && t.change("UPDATE seats SET free = ?", free-1) >= 0
	case t.is("optimistic"):
		free := t.read("SELECT free FROM seats")[0]
		return free != "0" && t.change(take+" WHERE free = ?", must(strconv.Atoi(free))) > 0
	case t.is("remembers"):
		t.holds++
		return t.change("UPDATE seats SET free = ?", 1000-t.holds) > 0
	case t.is("job"):
		taken := t.change(take+" WHERE free > 0") > 0
		t.change("COMMIT")
		t.change("BEGIN")
		return taken
	}
	return t.change(take+" WHERE free > 0") > 0
}

func (t ticketTx) setUp() {
	for statement := range strings.SplitSeq(`CREATE TABLE seats (free int); INSERT INTO seats VALUES (3);
		CREATE TABLE settings (name text); INSERT INTO settings VALUES ('EUR');
		CREATE TABLE holds (id varchar(40) PRIMARY KEY, buyer text, state text, note text,
			made timestamp DEFAULT now());
		CREATE TABLE tickets (id serial PRIMARY KEY, hold varchar(40));
		CREATE VIEW vacancies AS SELECT free FROM seats`, ";") {
		t.change(statement)
	}
	if t.is("function") {
		t.change("CREATE FUNCTION vacant() RETURNS int LANGUAGE sql AS 'SELECT free FROM seats'")
	}
	if t.is("trigger") {
		t.change(`CREATE FUNCTION take() RETURNS trigger LANGUAGE plpgsql AS
			'BEGIN UPDATE seats SET free = free - 1; RETURN NEW; END'`)
		t.change("CREATE TRIGGER take AFTER INSERT ON holds FOR EACH ROW EXECUTE FUNCTION take()")
	}
}

// holdVariously reads the seats and then takes one, in statements that depend on the seed and the buyer.
func (s *tickets) holdVariously(buyer string) string {
	_, seed, _ := strings.Cut(s.traits, "varies-")
	random := mathrand.New(
		mathrand.NewPCG(must(strconv.ParseUint(seed, 10, 64)), must(strconv.ParseUint(buyer, 10, 64))),
	)
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	comment := func() string { return pick("", "/* a */", "/* SELECT /* 1 */ ; */", "-- BEGIN\n") }
	var free int
	must(0, s.db.QueryRow(comment()+"SELECT free FROM seats"+pick("", " WHERE free > -9", " LIMIT 1")).Scan(&free))
	if free < 1 {
		return "sold out"
	}
	take := comment() + "UPDATE seats SET free = free " + pick("- 1", "+ -1", "-1")
	note := pick("NULL", "-7", "''", "'it''s; COMMIT'", "$q$--$q$")
	store := fmt.Sprintf("INSERT INTO holds (id, buyer, note)%s VALUES ('h%s', '%s', %s)", comment(), rand.Text(),
		buyer, note)
	if random.IntN(3) == 0 {
		store = fmt.Sprintf("INSERT INTO holds (id, buyer) VALUES ('h%s', '%s')", rand.Text(), buyer)
	}
	batches := pick("A|B", "B|A", "A;B", "BEGIN;A;B;COMMIT", "START TRANSACTION;A|B;COMMIT", "BEGIN|A|B|COMMIT",
		"SET LOCAL work_mem = 999;A;B", "DO $$ BEGIN A;B; END $$")
	conn := must(s.db.Conn(context.Background()))
	defer conn.Close()
	for batch := range strings.SplitSeq(batches, "|") {
		parts := strings.NewReplacer("START TRANSACTION", "START TRANSACTION", "BEGIN", "BEGIN", "LOCAL", "LOCAL", "A",
			take, "B", store)
		must(conn.ExecContext(context.Background(), parts.Replace(batch)))
	}
	return "hold=none"
}

func (s *tickets) onRedis(ctx context.Context, path, value string) string {
	script := func(source string, keys ...string) string {
		return fmt.Sprint(must(s.cache.Eval(ctx, source, keys, time.Now().UnixMicro(), rand.Text()).Result()))
	}
	hold := "hold:" + value
	switch path {
	case "setup":
		s.cache.Set(ctx, "seats", 3, 0)
	case "hold":
		id := "-" + rand.Text()[:9]
		if script(`if redis.call('get', KEYS[1]) == '0' then return 0 end redis.call('decr', KEYS[1])
			return redis.call('hset', KEYS[2], 'state', 'held', 'made', ARGV[1])`, "seats", "hold:"+id) == "0" {
			return "sold out"
		}
		return "hold=" + id
	case "pay":
		first := s.is("charges-twice") && !must(s.cache.HExists(ctx, hold, "paid").Result()) ||
			!s.is("charges-twice") && must(s.cache.HSetNX(ctx, hold, "paid", 1).Result())
		if first {
			s.charge("/charges")
			s.cache.HSet(ctx, hold, "paid", 1, "state", "paid")
		}
		return "paid"
	case "webhook":
		if s.is("queue") {
			s.cache.RPush(ctx, "paid", value)
			break
		}
		fallthrough
	case "issue":
		if !s.is("issues-twice") {
			script(`if redis.call('hsetnx', KEYS[1], 'issued', 1) == 1 then redis.call('rpush', KEYS[2], ARGV[2]) end
				return 0`, hold, "tickets")
		} else if !s.cache.HExists(ctx, hold, "issued").Val() {
			s.cache.RPush(ctx, "tickets", rand.Text())
			s.cache.HSet(ctx, hold, "issued", 1)
		}
	}
	return "done"
}
