TAGS := interop,manual,matrix,netns,kube,long,release,spring,versions
RELEASE := a4faba5

# vet is part of lint.
TEST := go test -vet=off
# $(call tagged,TAG) is the arguments that run only the tests in the files with that build tag.
files = $(shell grep -rl --include='*_test.go' --exclude-dir=node_modules '^//go:build $(1)' *)
tagged = -count=1 -timeout 2h -p 1 -tags $(1) -run "^($$(sed -n 's/^func \(Test\w*\).*/\1/p' $(files) | paste -sd '|'))$$" \
	$(addprefix ./,$(sort $(dir $(files))))
ARGS ?= --strategy lua --clients 500

.PHONY: run build test test-race test-matrix test-manual test-release test-servers test-examples test-spring test-netns test-kube test-long survey soak fuzz lint lint-examples bench bench-state dist

run:
	go run ./cmd/lockbench $(ARGS)

# As in the archives, -s leaves out what only a debugger reads. Stack traces keep their names.
build:
	go build -ldflags=-s -o bin/lockbench ./cmd/lockbench

# Tests mostly wait, so more run at once than there are cores, and the compiler gives way to them. The slowest
# packages start first. The end-to-end tests run apart: a stalled machine voids a fault trial.
PACKAGES = 4
PARALLEL = 8
SLOWEST = ./internal/run/check ./strategies/... ./internal/run/servicecheck ./internal/servers/... ./internal/worker/...
test:
	$(TEST) -toolexec 'env GOGC=400 nice' -p $(PACKAGES) -parallel $(PARALLEL) $(SLOWEST) $$(go list ./... | grep -v /e2e$$)
	$(TEST) -parallel $(PARALLEL) ./e2e

# Apart from test, since it compiles every dependency a second time.
test-race:
	$(MAKE) test TEST='$(TEST) -race' PACKAGES=1 PARALLEL=4

# Every strategy and store, every cell of the fault matrix, and each server's failovers. RUNS=10 repeats each sale.
RUNS ?= 1
test-matrix:
	LOCKBENCH_TEST_RUNS=$(RUNS) $(TEST) -parallel 4 $(call tagged,matrix)

# The commands that the manual shows.
test-manual:
	$(TEST) -count=1 -parallel 4 -tags manual -run TheManual ./e2e

# The exported Go names against the release, which the git history must reach.
test-release:
	$(TEST) -count=1 -tags release -run ReleasedGoNames ./cli

# Newer servers than Debian's, from conda-forge. SERVERS=postgresql=17 picks others.
test-servers:
	scripts/test-servers.sh $(SERVERS)

test-spring:
	$(MAKE) -C examples/spring-shop test

test-examples:
	$(MAKE) -C examples build test
	$(TEST) -count=1 -tags interop -run Java ./results/report

# Both need root; test-kube also kube-apiserver, kube-controller-manager and kubectl.
test-netns:
	LOCKBENCH_TEST_RUNS=$(RUNS) $(TEST) -count=1 -tags netns -run 'FourHosts|Cable' ./internal/worker/remote

test-kube:
	$(TEST) -count=1 -tags kube ./internal/worker/kube

# What must hold in hundreds of trials, and whole searches of check.
test-long:
	$(MAKE) -C examples redis-py redisson node-redlock tickets
	$(TEST) $(call tagged,long)

survey:
	$(MAKE) -C examples survey

soak:
	LOCKBENCH_SOAK=10m $(TEST) -count=1 -timeout 15m -v -run Survives ./strategies/handofflock

fuzz:
	grep -rH --include='*_test.go' '^func Fuzz' . | sed -E 's|/[^/]*:func (\w+).*| \1|' | \
		while read -r package name; do go test -run '^$$' -fuzz "^$$name\$$" -fuzztime 20s "$$package" || exit; done

# .ci/run pins the version of golangci-lint. Its cache holds absolute paths, so a checkout cannot share one.
export GOLANGCI_LINT_CACHE = $(CURDIR)/bin/lint-cache
# In one workspace, the example's module shares the slow analysis of the libraries.
lint: export GOWORK = $(CURDIR)/bin/go.work
lint:
	mkdir -p bin && rm -f "$$GOWORK" && go work init "$(CURDIR)" "$(CURDIR)/examples/golock"
	GOGC=400 golangci-lint run --build-tags $(TAGS) ./... ./examples/golock/...

lint-examples:
	$(MAKE) -C examples lint

bench: build bin/lockbench-$(RELEASE)
	go run ./bench -released bin/lockbench-$(RELEASE) $(BENCH)

bin/lockbench-$(RELEASE):
	source=$$(mktemp -d) && trap 'rm -rf "$$source"' EXIT && git archive $(RELEASE) | tar -x -C "$$source" && \
		go build -C "$$source" -o "$(CURDIR)/$@" ./cmd/lockbench

# What an experiment's restore costs with a hundred rows, and with a million.
bench-state:
	$(TEST) -run '^$$' -bench . -benchtime 200x ./internal/servers/state

dist:
	scripts/dist.sh
