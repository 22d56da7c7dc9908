package main

import (
	"os/exec"
	"strings"
	"time"
)

// checkServices times one check of each example shop, with its setup. It is installed first, which is not timed.
func checkServices() {
	for _, shop := range []struct{ name, target, arguments, promises string }{
		{"the ticket shop that is sound", "60", "tickets VARIANTS=locked", "all"},
		{"django-oscar, until its oversell is found", "60", "oscar", "stock"},
		{"Vendure 3.6.3, whose coupon holds", "300", "vendure SALE=coupon VERSION=3.6.3", "stock"},
	} {
		arguments := strings.Fields("--silent LOCKBENCH=../../bin/lockbench -C examples/" + shop.arguments)
		must(exec.Command("make", append(arguments, "install")...).Output())
		start := time.Now()
		check := exec.Command("make", append(arguments, "check", "FLAGS=--format json --promise "+shop.promises)...)
		result := firstResult(check.Output())
		report(shop.name+", in seconds", []float64{time.Since(start).Seconds()},
			"target at most %s; %d experiments, %s", shop.target, result.Experiments, result.Verdict)
	}
}
