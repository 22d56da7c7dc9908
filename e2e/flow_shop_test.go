package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"al.essio.dev/pkg/shellescape"
)

const checkoutFlow = `
steps:
  - name: log in
    url: /login
    body: user={buyer}&password=hunter2
    capture:
      csrf: {regex: 'value="(\w+)"'}
  - name: fill the cart
    url: /cart
    header: ['X-CSRF: {csrf}']
    body: {quantity: 1}
    capture:
      cart: {json: cart.id}
  - name: check out
    together: true
    method: POST
    url: /checkout?cart={cart}
    again-status: 429
  - name: poll
    url: /result?cart={cart}
    again: pending
    sold: bought
    sold-out: sold out
cancel:
  - name: give back
    method: POST
    url: /cancel?cart={cart}
`

// A checkoutShop sells through a login, a cart, a checkout that is busy at first, and a poll.
type checkoutShop struct {
	// checksEarly looks at the stock when the cart is filled, keepsUnit does not restock a
	// cancelled order, and refuses is a path that always fails.
	checksEarly, keepsUnit bool
	refuses                string

	*httptest.Server
	mu     sync.Mutex
	stock  int
	carts  map[string]*cart
	orders map[string]string
	// asked counts the requests by path, and lateCarts those that were filled after the first checkout since the reset.
	asked     map[string]int
	lateCarts int
	racing    bool
}

type cart struct {
	user, result       string
	stockSeen, clicked int
	polled             bool
}

func (s *checkoutShop) open(t *testing.T) *checkoutShop {
	s.asked, s.Server = map[string]int{}, httptest.NewServer(s)
	t.Cleanup(s.Close)
	return s
}

func (s *checkoutShop) command(path string) string {
	self, _ := os.Executable()
	return shellescape.QuoteCommand([]string{self, asFetch, s.URL + path})
}

func (s *checkoutShop) flags(t *testing.T) []string {
	flow := filepath.Join(t.TempDir(), "flow.yaml")
	if err := os.WriteFile(flow, []byte(checkoutFlow), 0o600); err != nil {
		t.Fatal(err)
	}
	return []string{
		"--url", s.URL, "--flow", flow, "--procs", "2", "--before", s.command("/reset?stock={stock}"),
		"--list-orders", s.command("/orders"), "--count-stock", s.command("/stock"), "--count-pending",
		s.command("/pending"),
	}
}

func (s *checkoutShop) count(path string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.asked[path]
}

func (s *checkoutShop) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.asked[r.URL.Path]++
	switch r.URL.Path {
	case "/reset":
		s.stock, _ = strconv.Atoi(r.FormValue("stock"))
		s.carts, s.orders, s.racing, s.lateCarts = map[string]*cart{}, map[string]string{}, false, 0
	case "/orders":
		fmt.Fprintln(w, strings.Join(slices.Collect(maps.Values(s.orders)), "\n"))
	case "/stock":
		fmt.Fprintln(w, s.stock)
	case "/pending":
		fmt.Fprintln(w, 0)
	case "/login":
		http.SetCookie(w, &http.Cookie{Name: "session", Value: "oatmeal-" + r.FormValue("user")})
		http.Redirect(w, r, "/home", http.StatusSeeOther)
	default:
		session, err := r.Cookie("session")
		if err != nil || r.URL.Path == s.refuses {
			http.Error(w, fmt.Sprint("not for you: ", r.Header["Cookie"], r.Header["X-Csrf"], r.URL.RawQuery),
				http.StatusForbidden)
			return
		}
		s.serveCustomer(w, r, strings.TrimPrefix(session.Value, "oatmeal-"))
	}
}

func (s *checkoutShop) serveCustomer(w http.ResponseWriter, r *http.Request, user string) {
	id := r.FormValue("cart")
	switch c := s.carts[id]; {
	case r.URL.Path == "/home":
		fmt.Fprintf(w, `<input value="swordfish%s">`, user)
	case r.URL.Path == "/cart" && r.Header.Get("X-CSRF") == "swordfish"+user:
		id = fmt.Sprint("marzipan", len(s.carts))
		s.carts[id] = (&cart{user: user, stockSeen: s.stock})
		if s.racing {
			s.lateCarts++
		}
		fmt.Fprintf(w, `{"cart": {"id": %q}}`, id)
	case c == nil || c.user != user:
		w.WriteHeader(http.StatusBadRequest)
	case r.URL.Path == "/checkout":
		s.checkOut(w, id, c)
	case r.URL.Path == "/cancel" && s.orders[id] != "":
		delete(s.orders, id)
		if !s.keepsUnit {
			s.stock++
		}
	case !c.polled:
		c.polled = true
		fmt.Fprintln(w, "pending")
	default:
		fmt.Fprintln(w, c.result)
	}
}

func (s *checkoutShop) checkOut(w http.ResponseWriter, id string, c *cart) {
	s.racing = true
	c.clicked++
	switch {
	case c.clicked == 1:
		w.WriteHeader(http.StatusTooManyRequests)
	case c.result != "":
	case s.stock > 0 || s.checksEarly && c.stockSeen > 0:
		s.stock--
		s.orders[id], c.result = c.user, "bought"
	default:
		c.result = "sold out"
	}
}
