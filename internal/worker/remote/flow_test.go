package remote_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/lockbench/lockbench/results"
)

func TestRemoteWorkersRunAFlowAndMeetAtItsBarrier(t *testing.T) {
	t.Parallel()
	var logins, sold atomic.Int64
	shop := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, anonymous := r.Cookie("session")
		switch {
		case r.URL.Path == "/login":
			http.SetCookie(w, &http.Cookie{Name: "session", Value: fmt.Sprint(logins.Add(1))})
		case anonymous != nil || logins.Load() < 20:
			w.WriteHeader(http.StatusForbidden)
		case sold.Add(1) > 5:
			w.WriteHeader(http.StatusGone)
		}
	}))
	defer shop.Close()
	flow := filepath.Join(t.TempDir(), "flow.yaml")
	if err := os.WriteFile(flow,
		[]byte("steps:\n- url: /login\n- {url: /buy, together: true, sold-status: 200, sold-out-status: 410}"),
		0o600); err != nil {
		t.Fatal(err)
	}
	coordinator := coordinate(t, 2, "--url", shop.URL, "--flow", flow, "--clients", "20", "--stock", "5")
	address := coordinator.Listening()
	join(t, address)
	join(t, address)
	run := coordinator.Exits(0).Run()
	wantVerdicts(t, run, results.Safe)
	if trial := run.Results[0].Trials[0]; trial.Outcomes.SoldOut != 15 || trial.Steps[0].Count != 20 {
		t.Errorf("%+v: %+v", trial.Outcomes, trial.Steps)
	}
}
