package e2e

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"al.essio.dev/pkg/shellescape"
)

// With this as its first argument, the test binary prints the page at a URL.
const asFetch = "e2e-fetch"

func init() {
	if len(os.Args) != 3 || os.Args[1] != asFetch {
		return
	}
	response, err := http.Get(os.Args[2])
	if err != nil {
		panic(err)
	}
	_, _ = io.Copy(os.Stdout, response.Body)
	_ = response.Body.Close()
	os.Exit(0)
}

// fetch is a command that prints the page at a URL. Counts are read many times, and
// curl starts much faster than the test binary does.
func fetch(url string) string {
	if curl, err := exec.LookPath("curl"); err == nil {
		return shellescape.QuoteCommand([]string{curl, "-q", "--silent", "--noproxy", "*", url})
	}
	self, _ := os.Executable()
	return shellescape.QuoteCommand([]string{self, asFetch, url})
}

// A testShop sells one unit to a person, with the traits of real services.
type testShop struct {
	units int
	// soldOutFlag, if set, is given to lockbench in place of the right pattern.
	soldOutFlag string
	// twice forgets who has bought, later stores orders a second after their
	// replies, and sameReply answers "end" to all.
	twice, later, sameReply, login bool
	// idempotent tells a repeated request the same good news, and staleCache keeps a
	// second stock that misses the first sale.
	idempotent, staleCache bool
	// Each of these names a buyer: whose order is never stored, who gets no reply, whose
	// order is stored again later, who gets an error and no order for the unit that
	// they took, and who is told that they have an order already.
	loses, hangsUpOn, redelivers, leaks, turnsAway string
	// work is how long a request takes, after it has had its effect.
	work        time.Duration
	idleTimeout time.Duration
	secure      bool

	*httptest.Server
	mu                    sync.Mutex
	asked, buyers, orders []string
	pending               int
}

func (s *testShop) open(t *testing.T) *testShop {
	s.Server = httptest.NewUnstartedServer(s)
	s.Config.IdleTimeout, s.Config.ReadHeaderTimeout = s.idleTimeout, s.idleTimeout
	if s.secure {
		s.StartTLS()
	} else {
		s.Start()
	}
	t.Cleanup(s.Close)
	return s
}

// flags aims lockbench at the shop, with the counting commands that are named.
func (s *testShop) flags(counts ...string) []string {
	flags := []string{"--procs", "2", "--url", s.URL + "/buy?user={buyer}"}
	if !s.sameReply {
		flags = append(flags, "--sold", "bought", "--sold-out", cmp.Or(s.soldOutFlag, "sold out"),
			"--limit", "one each")
	}
	for _, name := range counts {
		flag, _, _ := strings.Cut(name, "/")
		flags = append(flags, "--"+flag, fetch(s.URL+"/"+name))
	}
	return flags
}

func (s *testShop) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/buy" {
		defer time.Sleep(s.work)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch user := r.FormValue("user"); {
	case r.URL.Path == "/count-orders":
		fmt.Fprintln(w, len(s.orders))
	case r.URL.Path == "/count-pending":
		fmt.Fprintln(w, s.pending)
	case r.URL.Path == "/count-stock/cache" && s.staleCache:
		fmt.Fprintln(w, s.units-max(0, len(s.buyers)-1))
	case strings.HasPrefix(r.URL.Path, "/count-stock"):
		fmt.Fprintln(w, s.units-len(s.buyers))
	case r.URL.Path == "/list-orders":
		fmt.Fprintln(w, strings.Join(s.orders, "\r\n"))
	case s.login && r.Header.Get("Authorization") != "Bearer hunter2-"+user:
		http.Error(w, "log in first, not with "+r.Header.Get("Authorization"), http.StatusUnauthorized)
	default:
		reply := s.buy(user)
		if user == s.hangsUpOn {
			panic(http.ErrAbortHandler)
		}
		if s.sameReply {
			reply = "end"
		}
		fmt.Fprintln(w, reply)
	}
}

func (s *testShop) buy(user string) (reply string) {
	s.asked = append(s.asked, user)
	switch {
	case s.idempotent && slices.Contains(s.buyers, user):
		return "bought"
	case len(s.buyers) >= s.units:
		return "sold out"
	case !s.twice && slices.Contains(s.buyers, user), user == s.turnsAway:
		return "one each"
	}
	s.buyers = append(s.buyers, user)
	switch {
	case user == s.leaks:
		return "an error"
	case s.later:
		s.storeLater(user)
	case user != s.loses:
		s.orders = append(s.orders, user)
	}
	if user == s.redelivers {
		s.storeLater(user)
	}
	return "bought"
}

func (s *testShop) storeLater(user string) {
	s.pending++
	time.AfterFunc(time.Second, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.orders, s.pending = append(s.orders, user), s.pending-1
	})
}
