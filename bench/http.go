package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"math"
	"os/exec"
	"regexp"
	"strings"
	"time"

	"github.com/lockbench/lockbench/internal/sys/process"
)

// The benchmark of --url. It needs nginx, wrk and vegeta.

const (
	httpConnections = "500"
	nginxConfig     = `daemon off; master_process off; pid nginx.pid; error_log stderr;
events { worker_connections 18000; }
http {
	access_log off; keepalive_requests 1000000000;
	client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
	server {
		listen %s backlog=4096;
		location / { return 200 "order placed\n"; }
		location = /login {
			add_header Set-Cookie "session=5f2b9c0e7d41a836; Path=/; HttpOnly";
			return 200 "welcome\n";
		}
		location = /cart { return 200 '{"data": {"cart": {"id": "c0ffee1234567890", "lines": 1}}}'; }
	}
}`
)

func http() {
	base, stop := startNginx()
	defer stop()
	url := base + "/buy"
	ours := sales("--url", url+"?buyer={buyer} --sold placed --clients", httpConnections)
	compare(rounds, "--url / wrk, on nginx", "0.75", ours, func() sample { return wrk(url) })
	compare(rounds, "--url / vegeta, on nginx", "above 1", ours, func() sample { return vegeta(url) })
}

func startNginx() (base string, stop func()) {
	nginx := &process.Supervisor{Address: "127.0.0.1:" + must(process.FreePort())}
	config := write("nginx.conf", fmt.Sprintf(nginxConfig, nginx.Address))
	cmd := exec.Command("sh", "-c", `ulimit -n "$(ulimit -Hn)"; exec nginx -p "$0" -c "$1" -e stderr`, dir, config)
	if err := nginx.Start(context.Background(), cmd, time.Minute); err != nil {
		log.Fatal("nginx ", err)
	}
	return "http://" + nginx.Address, nginx.Kill
}

var wrkTotals = regexp.MustCompile(`(?s)(\d+) requests in.*Requests/sec:\s*([\d.]+)`)

// wrk runs with one thread and with two, and the faster counts.
func wrk(url string) (best sample) {
	for _, threads := range []string{"1", "2"} {
		seconds := max(1, math.Round(length.Seconds()))
		cmd := program("wrk -t", threads, "-c", httpConnections, "-d", seconds, url+"?buyer=1")
		output := string(must(cmd.Output()))
		totals := wrkTotals.FindStringSubmatch(output)
		if totals == nil || strings.Contains(output, "Non-2xx") {
			log.Fatalf("wrk printed: %s", output)
		}
		if rate := number(totals[2]); rate > best.rate {
			best = sample{rate, cpuOf(cmd) / number(totals[1])}
		}
	}
	return best
}

// vegeta is charged for its attack alone, not for its report.
func vegeta(url string) sample {
	saved := write("vegeta", "")
	attack := program("vegeta attack -rate 0 -workers", httpConnections, "-max-workers", httpConnections,
		"-duration", length, "-output", saved)
	attack.Stdin = strings.NewReader("GET " + url + "?buyer=1\n")
	must(attack.Output())
	var totals struct{ Requests, Throughput float64 }
	must(saved, json.Unmarshal(must(program("vegeta report -type=json", saved).Output()), &totals))
	return sample{totals.Throughput, cpuOf(attack) / totals.Requests}
}

// The benchmarks of --flow, against the locations of nginxConfig.

const (
	flowSteps = 4
	flowFile  = `steps:
  - {name: log in, url: /login, body: 'user={buyer}'}
  - {name: fill the cart, url: /cart, body: {item: 1}, capture: {cart: {json: data.cart.id}}}
  - {name: check out, url: '/checkout?cart={cart}', method: POST, together: true}
  - {name: get the result, url: '/result?cart={cart}', sold: placed}
`
)

func flow() {
	base, stop := startNginx()
	defer stop()
	flags := "--url " + base + " --flow " + write("flow.yaml", flowFile)

	crowded := flags + " --clients " + httpConnections
	purchases := sales(crowded)
	requests := func() sample {
		s := purchases()
		return sample{s.rate * flowSteps, s.cost / flowSteps}
	}
	compare(rounds, "requests of a flow of four steps / of --url alone", "0.7", requests,
		sales("--url", base+"/buy?buyer={buyer} --sold placed --clients", httpConnections))

	if released != "" {
		compare(rounds, "a flow without pauses / in the release", "1", purchases, func() sample {
			cmd := steadyCommand(crowded)
			cmd.Path = released
			return sampleOf(cmd)
		})
	}

	// One nginx process may have too few files for a connection to each buyer, so they share 16,000.
	trial, peak := withPeak(flags, "--clients 50000 --threads 4000")
	if trial.Outcomes.Sold != trial.Attempts {
		log.Fatalf("lockbench met errors: %v", trial.Errors)
	}
	report("50,000 buyers at the barrier: MiB", figures{peak},
		"target 1024; all served in %.1f s", trial.Seconds)
	growth("a flow for ten times as long: peak memory", flags)

	// The last buyer has arrived before the first one's pause is over.
	write("flow.yaml", strings.Replace(flowFile, "together: true", "pause: 12s..16s", 1))
	trial, peak = withPeak(flags, "--rate 5000 --duration 10s")
	report("50,000 buyers who pause: MiB", figures{peak}, "target 300; %d bought", trial.Outcomes.Sold)
}
