// Checkout is a shop whose purchase takes several requests: log in, fill a cart, check out
// and poll for the result. It keeps everything in memory. docs/flows.md runs it with flow.yaml.
package main

import (
	"crypto/rand"
	"flag"
	"fmt"
	"log"
	"net/http"
	"strconv"
	"sync"
	"time"
)

type cart struct {
	user, state string
	// wasInStock is what the shop saw when the cart was filled.
	wasInStock bool
}

type shop struct {
	checksEarly bool

	mu    sync.Mutex
	stock int
	users map[string]string // by session
	carts map[string]*cart
}

func (s *shop) reset(_ http.ResponseWriter, r *http.Request) {
	s.stock, _ = strconv.Atoi(r.FormValue("stock"))
	clear(s.users)
	clear(s.carts)
}

func (s *shop) listOrders(w http.ResponseWriter, _ *http.Request) {
	for _, c := range s.carts {
		if c.state == "bought" {
			fmt.Fprintln(w, c.user)
		}
	}
}

func (s *shop) logIn(w http.ResponseWriter, r *http.Request) {
	session := rand.Text()
	s.users[session] = r.FormValue("user")
	http.SetCookie(w, &http.Cookie{Name: "session", Value: session, HttpOnly: true})
}

func (s *shop) userOf(r *http.Request) string {
	if session, err := r.Cookie("session"); err == nil {
		return s.users[session.Value]
	}
	return ""
}

func (s *shop) fillCart(w http.ResponseWriter, r *http.Request) {
	if s.userOf(r) == "" {
		http.Error(w, "log in first", http.StatusUnauthorized)
		return
	}
	id := rand.Text()
	s.carts[id] = &cart{user: s.userOf(r), state: "open", wasInStock: s.stock > 0}
	fmt.Fprintf(w, `{"cart": {"id": %q}}`, id)
}

// withCart does something to the buyer's own cart, and answers with its state.
func (s *shop) withCart(change func(*cart)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		c := s.carts[r.PathValue("id")]
		if c == nil || c.user != s.userOf(r) {
			http.Error(w, "no such cart", http.StatusNotFound)
			return
		}
		change(c)
		fmt.Fprintln(w, c.state)
	}
}

// checkOut accepts the cart at once, and settles it a little later.
func (s *shop) checkOut(c *cart) {
	if c.state != "open" {
		return
	}
	c.state = "pending"
	time.AfterFunc(20*time.Millisecond, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		c.state = "sold out"
		if s.stock > 0 || s.checksEarly && c.wasInStock {
			s.stock--
			c.state = "bought"
		}
	})
}

func (s *shop) cancel(c *cart) {
	if c.state == "bought" {
		s.stock++
		c.state = "cancelled"
	}
}

func main() {
	s := &shop{users: map[string]string{}, carts: map[string]*cart{}}
	listen := flag.String("listen", "127.0.0.1:8080", "the address to listen on")
	flag.BoolVar(&s.checksEarly, "check-early", false,
		"check the stock when the cart is filled, and not at the checkout")
	flag.Parse()
	for pattern, handle := range map[string]http.HandlerFunc{
		"POST /login":               s.logIn,
		"POST /carts":               s.fillCart,
		"POST /carts/{id}/checkout": s.withCart(s.checkOut),
		"POST /carts/{id}/cancel":   s.withCart(s.cancel),
		"GET /carts/{id}":           s.withCart(func(*cart) {}),
		"GET /reset":                s.reset,
		"GET /orders":               s.listOrders,
		"GET /stock":                func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, s.stock) },
	} {
		http.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			s.mu.Lock()
			defer s.mu.Unlock()
			handle(w, r)
		})
	}
	log.Fatal(http.ListenAndServe(*listen, nil))
}
