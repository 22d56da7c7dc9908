TAGS := interop,matrix,netns,kube

# vet is part of lint.
TEST := go test -vet=off
ARGS ?= --strategy lua --clients 500

.PHONY: run build test test-race test-matrix test-examples test-netns test-kube soak fuzz lint lint-examples bench dist

run:
	go run ./cmd/lockbench $(ARGS)

build:
	go build -o bin/lockbench ./cmd/lockbench

# The end-to-end tests run alone: a stalled machine voids a fault trial.
test:
	$(TEST) -p 3 $$(go list ./... | grep -v /e2e$$)
	$(TEST) -parallel 4 ./e2e

# Apart from test, since it compiles every dependency a second time.
test-race:
	$(MAKE) test TEST='$(TEST) -race'

# Every cell of the fault matrix. RUNS=10 repeats each.
RUNS ?= 1
test-matrix:
	LOCKBENCH_TEST_RUNS=$(RUNS) $(TEST) -count=1 -timeout 2h -tags matrix -run MatrixIs ./e2e

test-examples:
	$(MAKE) -C examples build test
	$(TEST) -count=1 -tags interop -run Java ./results/report

# Both need root; test-kube also kube-apiserver, kube-controller-manager and kubectl.
test-netns:
	LOCKBENCH_TEST_RUNS=$(RUNS) $(TEST) -count=1 -tags netns -run 'FourHosts|Cable' ./internal/worker/remote

test-kube:
	$(TEST) -count=1 -tags kube ./internal/worker/kube

soak:
	LOCKBENCH_SOAK=10m $(TEST) -count=1 -timeout 15m -v -run Survives ./strategies/handofflock

fuzz:
	grep -rH --include='*_test.go' '^func Fuzz' . | sed -E 's|/[^/]*:func (\w+).*| \1|' | \
		while read -r package name; do go test -run '^$$' -fuzz "^$$name\$$" -fuzztime 20s "$$package" || exit; done

# .ci/run pins the version of golangci-lint.
lint:
	golangci-lint run --build-tags $(TAGS) ./...

lint-examples:
	$(MAKE) -C examples lint

bench: build
	go run ./bench $(BENCH)

dist:
	scripts/dist.sh
