package main

import (
	"log"
	"os"
	"os/exec"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"

	"github.com/lockbench/lockbench/internal/testutil/racyshop"
	"github.com/lockbench/lockbench/results"
)

// This program is also the shop that is checked.
func init() { racyshop.Main() }

// checkService times every race of a sound purchase of 15 requests. The time includes the start of
// MariaDB and of the instances, so it is a little more than the target is about.
func checkService() {
	const base = "http://127.0.0.1:{port}"
	self := must(os.Executable())
	service := shellescape.QuoteCommand([]string{self, racyshop.Serve, racyshop.Long, "{port}", "{redis}", "{mysql}"})
	const get = "curl -fsS " + base
	var seconds []float64
	var result results.Result
	for range slowRounds() {
		start := time.Now()
		cmd := command("check --promise stock,one-each,replies --require safe",
			"--service", service, "--url", base+"/buy?user={buyer}",
			"--sold", racyshop.Bought, "--sold-out", racyshop.SoldOut, "--limit", racyshop.OneEach,
			"--before", get+"/reset?stock={stock}", "--list-orders", get+"/orders", "--count-stock", get+"/stock")
		result = firstResult(cmd.Output())
		seconds = append(seconds, time.Since(start).Seconds())
	}
	// Each of three scenes holds each request, and none, on the other instance and on the same one.
	if want := 3 * (15 + 1) * 2; result.Experiments != want {
		log.Fatalf("check ran %d experiments, and not %d", result.Experiments, want)
	}
	report("check of a purchase of 15 requests, in seconds", seconds,
		"target at most 60; %d experiments", result.Experiments)
}

// shops times one check of each published shop, with its setup. They are installed first, which is not timed.
func shops() {
	for _, shop := range []struct{ name, target, arguments string }{
		{"django-oscar, until its oversell is found", "60", "-C examples/oscar"},
		{"Vendure 3.6.3, whose coupon holds", "300", "-C examples/vendure SALE=coupon VERSION=3.6.3"},
	} {
		arguments := strings.Fields("--silent LOCKBENCH=../../bin/lockbench " + shop.arguments)
		must(exec.Command("make", append(arguments, "install")...).Output())
		start := time.Now()
		check := exec.Command("make", append(arguments, "check", "FLAGS=--promise stock --format json")...)
		result := firstResult(check.Output())
		report(shop.name+", in seconds", []float64{time.Since(start).Seconds()},
			"target at most %s; %d experiments, %s", shop.target, result.Experiments, result.Verdict)
	}
}
