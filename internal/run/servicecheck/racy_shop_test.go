package servicecheck

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	_ "github.com/go-sql-driver/mysql" // prepares each statement that has arguments
	_ "github.com/jackc/pgx/v5/stdlib" // speaks the extended protocol
	"github.com/redis/go-redis/v9"
)

// The racy shops, sound and flawed, use ordinary drivers with pools, and send requests of their own all the time.

// asRacyShop is the first argument that makes a program that calls racyMain into a shop.
const asRacyShop = "racyshop"

// The replies to /buy?user=NAME.
const (
	saysBought  = "bought"
	saysSoldOut = "sold out"
	saysOneEach = "one each"
)

// racyMain returns at once unless the program was run as `racyshop DESIGN PORT SERVER...`. The
// designs are named in the two files beside this one.
func racyMain() {
	if args := os.Args[1:]; len(args) > 3 && args[0] == asRacyShop {
		log.Fatal(serve(args[1], args[2], args[3:]))
	}
}

// A shop answers a path, given its one value: the user or the stock.
type shop interface {
	answer(ctx context.Context, path, value string) (string, error)
	// poll is a background job, which reads what a purchase also reads.
	poll(ctx context.Context)
}

func serve(design, port string, servers []string) (err error) {
	var cache *redis.Client
	var db *sql.DB
	for _, address := range servers {
		switch u, _ := url.Parse(address); u.Scheme {
		case "redis":
			cache = redis.NewClient(&redis.Options{Addr: u.Host, MaxRetries: -1})
		case "mysql":
			db, err = sql.Open(
				"mysql",
				fmt.Sprintf("%s@tcp(%s)%s?compress=%t", u.User, u.Host, u.Path, design == compresses),
			)
		default:
			db, err = sql.Open("pgx", address)
		}
		if err != nil {
			return err
		}
	}
	var s shop = &sqlShop{design: design, db: db, cache: cache,
		postgres: strings.Contains(strings.Join(servers, " "), "postgres")}
	if db == nil {
		s = newRedisShop(design, port, cache)
	}
	go func() {
		for range time.Tick(100 * time.Millisecond) {
			s.poll(context.Background())
		}
	}()
	return http.ListenAndServe(
		"127.0.0.1:"+port,
		http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { //nolint:gosec // a test's own server
			_, value, _ := strings.Cut(r.URL.RawQuery, "=")
			text, err := s.answer(context.WithoutCancel(r.Context()), r.URL.Path, value)
			if err != nil {
				http.Error(w, err.Error(), http.StatusInternalServerError)
				return
			}
			_, _ = fmt.Fprintln(w, text)
		}),
	)
}
