package servicecheck

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// The designs of a shop on MySQL or PostgreSQL. It locks the person in Redis if it has one,
// and otherwise the stock's row.
const (
	sound = "sound"
	// readsMuch is sound with more to read, which makes 15 requests where there is a Redis.
	readsMuch = "long"
	// compresses is sound on a MySQL connection that a proxy cannot read.
	compresses = "compresses"
	// unlocksBeforeCommit releases its Redis lock inside the transaction.
	unlocksBeforeCommit = "unlocks-before-commit"
	// takesNoLock reads the stock, and writes back one less.
	takesNoLock = "takes-no-lock"
	// failsToSerialize is safe through its isolation level, and does not retry.
	failsToSerialize = "fails-to-serialize"
	// twoCommits takes the unit in one transaction, and stores the order in the next.
	twoCommits = "two-commits"
)

type sqlShop struct {
	design   string
	db       *sql.DB
	cache    *redis.Client
	postgres bool
}

// A sqlTx keeps its first error, after which its statements do nothing.
type sqlTx struct {
	*sqlShop
	ctx context.Context
	tx  *sql.Tx
	err error
}

func (s *sqlShop) begin(ctx context.Context) *sqlTx {
	t, options := &sqlTx{sqlShop: s, ctx: ctx}, sql.TxOptions{}
	if s.design == failsToSerialize {
		options.Isolation = sql.LevelSerializable
	}
	t.tx, t.err = s.db.BeginTx(ctx, &options)
	return t
}

// run returns the first column of each row.
func (t *sqlTx) run(statement string, values ...any) (column []string) {
	if t.err != nil {
		return nil
	}
	if t.postgres {
		statement = strings.Replace(statement, "?", "$1", 1)
	}
	rows, err := t.tx.QueryContext(t.ctx, statement, values...)
	t.err = err
	if err != nil {
		return nil
	}
	defer rows.Close()
	for rows.Next() {
		column = append(column, "")
		t.err = cmp.Or(t.err, rows.Scan(&column[len(column)-1]))
	}
	t.err = cmp.Or(t.err, rows.Err())
	return column
}

func (t *sqlTx) commit() error {
	if t.err == nil {
		return t.tx.Commit()
	} else if t.tx != nil {
		_ = t.tx.Rollback() // the first error says more
	}
	return t.err
}

func (s *sqlShop) poll(ctx context.Context) {
	t := s.begin(ctx)
	t.run("SELECT count(*) FROM orders")
	_ = t.commit() // the tables may not be there yet
}

func (s *sqlShop) answer(ctx context.Context, path, value string) (string, error) {
	if path == "/buy" {
		return s.buy(ctx, value)
	}
	t := s.begin(ctx)
	var lines []string
	switch path {
	case "/reset":
		t.run("CREATE TABLE IF NOT EXISTS stock (units INT)")
		t.run("CREATE TABLE IF NOT EXISTS orders (buyer VARCHAR(64))")
		t.run("DELETE FROM orders")
		t.run("DELETE FROM stock")
		t.run("INSERT INTO stock VALUES (?)", value)
	case "/orders":
		lines = t.run("SELECT buyer FROM orders")
	default:
		lines = t.run("SELECT units FROM stock")
	}
	return strings.Join(lines, "\n"), t.commit()
}

var unlockScript = redis.NewScript(
	`if redis.call('get', KEYS[1]) == ARGV[1] then redis.call('del', KEYS[1]) end return 0`,
)

func (s *sqlShop) lock(ctx context.Context, user string) (unlock func()) {
	if s.cache == nil {
		return func() {}
	}
	key, token := "lock:"+user, rand.Text()
	for !s.cache.SetNX(ctx, key, token, 3*time.Second).Val() {
		time.Sleep(20 * time.Millisecond)
	}
	return func() { unlockScript.Run(ctx, s.cache, []string{key}, token) }
}

func (s *sqlShop) buy(ctx context.Context, user string) (string, error) {
	unlock := s.lock(ctx, user)
	t := s.begin(ctx)
	reply := t.sell(user)
	if s.design == unlocksBeforeCommit {
		unlock()
	} else {
		defer unlock()
	}
	return reply, t.commit()
}

func (t *sqlTx) sell(user string) string {
	const hasOrdered = "SELECT 1 FROM orders WHERE buyer = ?"
	if t.cache != nil && t.run(hasOrdered, user) != nil {
		return saysOneEach
	}
	if t.design == readsMuch {
		for _, name := range strings.Fields("price tax coupon address fraud shipping points banner") {
			t.run(fmt.Sprintf("SELECT count(*) AS %s_count FROM orders WHERE buyer = ?", name), user)
		}
	}
	read := "SELECT units - 1 FROM stock FOR UPDATE"
	if t.design == takesNoLock || t.design == failsToSerialize {
		read = "SELECT units - 1 FROM stock"
	}
	left := strings.Join(t.run(read), "")
	switch {
	case t.cache == nil && t.run(hasOrdered, user) != nil:
		return saysOneEach
	case strings.HasPrefix(left, "-"):
		return saysSoldOut
	}
	t.run("UPDATE stock SET units = ?", left)
	if t.design == twoCommits {
		t.err = t.commit()
		if t.err == nil {
			*t = *t.begin(t.ctx)
		}
	}
	t.run("INSERT INTO orders VALUES (?)", user)
	return saysBought
}
