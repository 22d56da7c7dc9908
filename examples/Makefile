# Needs a JDK 17 with Maven, Node 20.19 or later, Python 3.10 or later, redis-server
# and golangci-lint. Each example installs its libraries in its own folder; Maven
# keeps them in its usual repository.

.PHONY: build redisson node-redlock redis-py go lint test clean

build: redisson node-redlock redis-py go

redisson: redisson/target/adapter.jar
node-redlock: node-redlock/dist/adapter.js
redis-py: redis-py/.venv/installed

go:
	go build -o ../bin/shop ./shop
	cd golock && go build -o ../../bin/golock .

# The compiler is also the linter: -Xlint:all -Werror.
redisson/target/adapter.jar: redisson/pom.xml redisson/src/main/java/Adapter.java
	cd redisson && mvn --batch-mode --quiet compile assembly:single

node-redlock/node_modules/.package-lock.json: node-redlock/package-lock.json
	cd node-redlock && npm ci --no-audit --no-fund

node-redlock/dist/adapter.js: node-redlock/node_modules/.package-lock.json node-redlock/adapter.ts node-redlock/tsconfig.json
	cd node-redlock && npm run --silent build

PIP = redis-py/.venv/bin/pip install --quiet --disable-pip-version-check

redis-py/.venv/installed: redis-py/requirements.txt
	python3 -m venv redis-py/.venv
	$(PIP) -r $<
	touch $@

redis-py/.venv/linters-installed: redis-py/requirements-lint.txt redis-py/.venv/installed
	$(PIP) -r $<
	touch $@

lint: redisson node-redlock redis-py/.venv/linters-installed
	cd node-redlock && npm run --silent lint
	cd redis-py && .venv/bin/ruff check . && .venv/bin/ruff format --check . && .venv/bin/mypy adapter.py
	cd golock && golangci-lint run --allow-parallel-runners

test: redisson node-redlock redis-py
	go test -vet=off -count=1 -tags interop .
	cd golock && go test -vet=off -count=1 .

clean:
	rm -rf redisson/target node-redlock/node_modules node-redlock/dist redis-py/.venv
