package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os/exec"
	"regexp"
	"strconv"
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
	ours := sales("--url %s?buyer={buyer} --sold placed --clients %s", url, httpConnections)
	compare("--url / wrk, on nginx", "0.75", ours, func() sample { return wrk(url) })
	compare("--url / vegeta, on nginx", "above 1", ours, func() sample { return vegeta(url) })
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
		cmd := exec.Command("wrk", "-t", threads, "-c", httpConnections,
			"-d", fmt.Sprintf("%.0fs", max(1, length.Seconds())), url+"?buyer=1")
		output := string(must(cmd.Output()))
		totals := wrkTotals.FindStringSubmatch(output)
		if totals == nil || strings.Contains(output, "Non-2xx") {
			log.Fatalf("wrk printed: %s", output)
		}
		if rate := must(strconv.ParseFloat(totals[2], 64)); rate > best.rate {
			best = sample{rate, must(strconv.ParseFloat(totals[1], 64)), cpuOf(cmd)}
		}
	}
	return best
}

// vegeta is charged for its attack alone, not for its report.
func vegeta(url string) sample {
	saved := write("vegeta", "")
	attack := exec.Command("vegeta", "attack", "-rate", "0", "-workers", httpConnections,
		"-max-workers", httpConnections, "-duration", length.String(), "-output", saved)
	attack.Stdin = strings.NewReader("GET " + url + "?buyer=1\n")
	must(attack.Output())
	var totals struct{ Requests, Throughput float64 }
	must(saved, json.Unmarshal(must(exec.Command("vegeta", "report", "-type=json", saved).Output()), &totals))
	return sample{totals.Throughput, totals.Requests, cpuOf(attack)}
}
