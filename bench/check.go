package main

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/lockbench/lockbench/internal/analysis/stats"
	"github.com/lockbench/lockbench/results"
)

const redissonAdapter = "examples/redisson/target/adapter.jar"

// check times a whole `lockbench check` of each lock, in three rounds at most. It mostly waits,
// so this is a time and not a ratio.
func check() {
	locks := []string{
		"--strategy=lua", "--strategy=watchdog", "--strategy=semaphore", "--strategy=rwlock", "--strategy=zookeeper",
	}
	if _, err := os.Stat(redissonAdapter); err == nil {
		locks = append(locks,
			"--exec=redisson=java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -jar "+redissonAdapter+" watchdog")
	} else {
		fmt.Println("  Redisson is left out; build it with make -C examples redisson")
	}
	for _, lock := range locks {
		var seconds, cpu figures
		var result results.Result
		for round := 0; round < slowRounds() && result.Skipped == ""; round++ {
			cmd := exec.Command(binary, "check", "--format=json", lock)
			start := time.Now()
			output, _ := cmd.Output() // a lock that is skipped or inconclusive still has a result
			seconds = append(seconds, time.Since(start).Seconds())
			cpu = append(cpu, cpuOf(cmd))
			result = firstResult(output, nil)
		}
		if result.Skipped != "" {
			fmt.Printf("  %s is left out: %s\n", result.Strategy, result.Skipped)
			continue
		}
		report("check of "+result.Strategy+": seconds", seconds,
			"%d experiments, %s; %.0f s of CPU", result.Experiments, result.Verdict, stats.Median(cpu))
	}
}

// checkServices times one check of each example shop, with its setup. It is installed first, which is not timed.
func checkServices() {
	checkShop("the ticket shop that is sound", "60", "tickets VARIANTS=locked", "all")
	checkShop("django-oscar, until its oversell is found", "60", "oscar", "stock")
	checkShop("Vendure 3.6.3, whose coupon holds", "300", "vendure SALE=coupon VERSION=3.6.3", "stock")
}

func checkShop(name, target, shop, promises string) {
	arguments := strings.Fields("--silent LOCKBENCH=../../bin/lockbench -C examples/" + shop)
	must(exec.Command("make", append(arguments, "install")...).Output())
	start := time.Now()
	check := exec.Command("make", append(arguments, "check", "FLAGS=--format json --promise "+promises)...)
	result := firstResult(check.Output())
	report(name+", in seconds", figures{time.Since(start).Seconds()},
		"target at most %s; %d experiments, %s", target, result.Experiments, result.Verdict)
}
