package main

import (
	"bytes"
	"context"
	"encoding/csv"
	"fmt"
	"log"
	"math"
	"os"
	"os/exec"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/internal/sys/process"
	"github.com/lockbench/lockbench/results"
	"github.com/lockbench/lockbench/strategies"
)

// The benchmarks of lockbench itself.

var peerKeys = []string{
	"lockbench_benchmarks_1:{0}:stock",
	"lockbench_benchmarks_1:{0}:orders",
	"lockbench_benchmarks_1:{0}:fence",
}

// peer is a plain client, with stock of its own to sell.
func peer() *redis.Client {
	options := must(redis.ParseURL(address(strategies.Redis)))
	options.Protocol = 2
	client := redis.NewClient(options)
	must(client.Set(context.Background(), peerKeys[0], int64(1e12), 0).Result())
	return client
}

func load(client *redis.Client, path string) (sha string) {
	return must(client.ScriptLoad(context.Background(), string(must(os.ReadFile(path)))).Result())
}

const atomicCrowd = "--strategy atomic --clients 500 --hold 0"

func generator() {
	client := peer()
	defer client.Close()
	take := load(client, "workload/redisstore/take.lua")
	redisBenchmark := func(connections, depth string) contender {
		rate := 50_000.0 // each run sizes the next, so that it lasts as long as ours
		return func() sample {
			requests := math.Round(rate * length.Seconds())
			cmd := exec.Command("redis-benchmark", "-u", address(strategies.Redis), "--csv",
				"-c", connections, "-P", depth, "-n", fmt.Sprintf("%.0f", requests),
				"evalsha", take, "2", peerKeys[0], peerKeys[1], "", "")
			rows := must(csv.NewReader(bytes.NewReader(must(cmd.Output()))).ReadAll())
			rate = number(rows[len(rows)-1][1])
			return sample{rate, cpuOf(cmd) / requests}
		}
	}
	compare(rounds, "atomic / redis-benchmark -c 500", "0.9",
		sales(atomicCrowd, "--pool 125"), redisBenchmark("500", "1"))
	compare(rounds, "atomic --procs 1 / redis-benchmark -c 500", "0.9",
		sales(atomicCrowd, "--procs 1 --pool 500"), redisBenchmark("500", "1"))
	compare(rounds, "atomic --pipeline / redis-benchmark -c 4 -P 125", "0.9",
		sales(atomicCrowd, "--pipeline"), redisBenchmark("4", "125"))
}

func overhead() {
	ctx := context.Background()
	client := peer()
	defer client.Close()
	writeStock := load(client, "workload/redisstore/write.lua")
	release := load(client, "strategies/redislock/lua_release.lua")
	lock := []string{"lockbench_benchmarks_1:lock:0"}
	bare := func() sample {
		start := time.Now()
		cpu := process.OwnCPU()
		sales := 0
		for ; time.Since(start) < length; sales++ {
			owner := "bare-loop-12-" + strconv.Itoa(sales)
			if !must(client.SetNX(ctx, lock[0], owner, 10*time.Second).Result()) {
				log.Fatal("the bare loop was refused its lock")
			}
			stock := must(client.Get(ctx, peerKeys[0]).Int64())
			must(client.EvalSha(ctx, writeStock, peerKeys, "", "", stock-1).Result())
			must(client.EvalSha(ctx, release, lock, owner).Result())
		}
		return sample{float64(sales) / time.Since(start).Seconds(), (process.OwnCPU() - cpu).Seconds() / float64(sales)}
	}
	compare(rounds, "lua, one buyer / a bare go-redis loop", "0.95", sales("--strategy lua --clients 1 --hold 0"), bare)
}

func timing() {
	for _, hold := range []time.Duration{100 * time.Microsecond, time.Millisecond, 10 * time.Millisecond} {
		name := fmt.Sprintf("--hold %s: median excess in us", hold)
		repeat(rounds, name, "target 100 us or 10%%; the worker used %.2f cores", func() figures {
			trial := steady("--strategy lua --clients 1 --hold", hold)
			return figures{1000 * (trial.Latency[results.LatencyWork].P50Ms - results.Ms(hold)), *trial.WorkerCPU}
		})
	}
	const name = "open loop at half the ceiling: delivered / asked"
	repeat(rounds, name, "target 0.98 to 1.02; lag p99 %.2f ms", func() figures {
		rate := math.Round(steady(atomicCrowd).SalesPerSec / 2)
		trial := steady(atomicCrowd, "--rate", rate)
		return figures{trial.AnswersPerSec / rate, trial.Latency[results.LatencyLag].P99Ms}
	})
}

// saving times a sweep of 990 results, in three rounds at most: each takes minutes.
func saving() {
	clients := ""
	for n := range 330 {
		clients += fmt.Sprint(n+1, ",")
	}
	sweep := func(flags string) contender {
		return func() sample {
			cmd := command("--strategy atomic --procs 1 --hold 0,100us,200us --clients", clients, flags)
			start := time.Now()
			must(cmd.Output())
			return sample{990 / time.Since(start).Seconds(), cpuOf(cmd) / 990}
		}
	}
	compare(slowRounds(), "a sweep's results a second, without --out / with", "at most 1.15",
		sweep(""), sweep(fmt.Sprintf("--out %s/run.json --out %[1]s/run.html --out %[1]s/run.csv", dir)))
}
