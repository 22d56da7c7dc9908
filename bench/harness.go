package main

import (
	"bytes"
	"context"
	"encoding/csv"
	"fmt"
	"log"
	"os"
	"os/exec"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/results"
)

// The benchmarks of lockbench itself.

var peerKeys = []string{"lockbench_benchmarks_1:{0}:stock", "lockbench_benchmarks_1:{0}:orders", "lockbench_benchmarks_1:{0}:fence"}

// peer is a plain client, with stock of its own to sell.
func (b bench) peer() *redis.Client {
	options := must(redis.ParseURL(b.redis))
	options.Protocol = 2
	client := redis.NewClient(options)
	must(client.Set(context.Background(), peerKeys[0], int64(1e12), 0).Result())
	return client
}

func load(client *redis.Client, path string) (sha string) {
	return must(client.ScriptLoad(context.Background(), string(must(os.ReadFile(path)))).Result())
}

func (b bench) generator() {
	client := b.peer()
	defer func() { _ = client.Close() }()
	take := load(client, "workload/redisstore/take.lua")
	redisBenchmark := func(connections, depth int) func() float64 {
		rate := 50_000.0 // each run sizes the next, so that it lasts as long as ours
		return func() float64 {
			output := must(exec.Command("redis-benchmark", "-u", b.redis, "--csv", "-c", strconv.Itoa(connections), "-P", strconv.Itoa(depth),
				"-n", fmt.Sprintf("%.0f", rate*b.length.Seconds()), "evalsha", take, "2", peerKeys[0], peerKeys[1], "").Output())
			rows := must(csv.NewReader(bytes.NewReader(output)).ReadAll())
			rate = must(strconv.ParseFloat(rows[len(rows)-1][1], 64))
			return rate
		}
	}
	atomic := func(flags string) func() float64 {
		return func() float64 { return b.steady("--strategy atomic --clients 500 --hold 0 %s", flags).SalesPerSec }
	}
	b.compare("atomic / redis-benchmark -c 500", "0.95", atomic("--pool 125"), redisBenchmark(500, 1))
	b.compare("atomic --procs 1 / redis-benchmark -c 500", "0.95", atomic("--procs 1 --pool 500"), redisBenchmark(500, 1))
	b.compare("atomic --pipeline / redis-benchmark -c 4 -P 125", "0.9", atomic("--pipeline"), redisBenchmark(4, 125))
}

func (b bench) overhead() {
	client, ctx := b.peer(), context.Background()
	defer func() { _ = client.Close() }()
	write, release := load(client, "workload/redisstore/write.lua"), load(client, "strategies/redislock/lua_release.lua")
	lock := []string{"lockbench_benchmarks_1:lock:0"}
	bare := func() float64 {
		start, sales := time.Now(), 0
		for ; time.Since(start) < b.length; sales++ {
			owner := "bare-loop-12-" + strconv.Itoa(sales)
			if !must(client.SetNX(ctx, lock[0], owner, 10*time.Second).Result()) {
				log.Fatal("the bare loop was refused its lock")
			}
			stock := must(client.Get(ctx, peerKeys[0]).Int64())
			must(client.EvalSha(ctx, write, peerKeys, "", "", stock-1).Result())
			must(client.EvalSha(ctx, release, lock, owner).Result())
		}
		return float64(sales) / time.Since(start).Seconds()
	}
	b.compare("lua, one buyer / a bare go-redis loop", "0.95",
		func() float64 { return b.steady("--strategy lua --clients 1 --hold 0").SalesPerSec }, bare)
}

func (b bench) timing() {
	for _, hold := range []time.Duration{100 * time.Microsecond, time.Millisecond, 10 * time.Millisecond} {
		var excess, cpu []float64
		for range b.rounds {
			trial := b.steady("--strategy lua --clients 1 --hold %s", hold)
			excess, cpu = append(excess, 1000*(trial.Latency[results.LatencyWork].P50Ms-results.Ms(hold))), append(cpu, *trial.WorkerCPU)
		}
		report(fmt.Sprintf("--hold %s: median excess in us", hold), excess, fmt.Sprintf("target 100 us or 10%%; the worker used %.2f cores", median(cpu)))
	}
	var delivered, lag []float64
	for range b.rounds {
		rate := b.steady("--strategy atomic --clients 500 --hold 0").SalesPerSec / 2
		trial := b.steady("--strategy atomic --clients 500 --hold 0 --rate %.0f", rate)
		delivered, lag = append(delivered, trial.AnswersPerSec/rate), append(lag, trial.Latency[results.LatencyLag].P99Ms)
	}
	report("open loop at half the ceiling: delivered / asked", delivered, fmt.Sprintf("target 0.98 to 1.02; lag p99 %.2f ms", median(lag)))
}
