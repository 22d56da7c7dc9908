# Needs a JDK 17 with Maven, Node 20.19 or later, Python 3.10 or later, redis-server
# and zookeeper. Each example installs its libraries in its own folder; Maven
# keeps them in its usual repository.

.PHONY: build spring-shop redisson node-redlock redis-py kazoo tickets python-linters go lint test survey survey-shops clean

build: redisson node-redlock redis-py kazoo python-linters spring-shop go

redisson: redisson/target/adapter.jar
node-redlock: node-redlock/dist/adapter.js
redis-py: redis-py/.venv/installed
kazoo: kazoo/.venv/installed
python-linters: redis-py/.venv/linters-installed

spring-shop:
	$(MAKE) -C spring-shop

tickets:
	$(MAKE) -C tickets install

go:
	go build -o ../bin/shop ./shop
	cd golock && go build -o ../../bin/golock .

# The compiler is also the linter: -Xlint:all -Werror.
redisson/target/adapter.jar: redisson/pom.xml $(wildcard redisson/src/main/java/*)
	cd redisson && mvn --batch-mode --quiet compile assembly:single

node-redlock/node_modules/.package-lock.json: node-redlock/package-lock.json
	cd node-redlock && npm ci --no-audit --no-fund

node-redlock/dist/adapter.js: node-redlock/node_modules/.package-lock.json $(wildcard node-redlock/*.ts) node-redlock/tsconfig.json
	cd node-redlock && npm run --silent build

PIP = redis-py/.venv/bin/pip install --quiet --disable-pip-version-check

redis-py/.venv/installed: redis-py/requirements.txt
	python3 -m venv redis-py/.venv
	$(PIP) -r $<
	touch $@

# The .pth file lets it import protocol.py.
kazoo/.venv/installed: kazoo/requirements.txt
	python3 -m venv kazoo/.venv
	kazoo/.venv/bin/pip install --quiet --disable-pip-version-check -r $<
	echo ../../../../../redis-py >"$$(echo kazoo/.venv/lib/*/site-packages)/protocol.pth"
	touch $@

redis-py/.venv/linters-installed: redis-py/requirements-lint.txt redis-py/.venv/installed
	$(PIP) -r $<
	touch $@

lint: redisson node-redlock tickets python-linters
	cd node-redlock && npm run --silent lint
	redis-py/.venv/bin/ruff check . && redis-py/.venv/bin/ruff format --check .
	redis-py/.venv/bin/mypy redis-py/adapter.py && redis-py/.venv/bin/mypy kazoo/adapter.py
	cd oscar && ../redis-py/.venv/bin/mypy *.py
	redis-py/.venv/bin/mypy --python-executable tickets/.venv/bin/python tickets/shop.py

test: redisson node-redlock redis-py kazoo spring-shop tickets
	go test -vet=off -count=1 -parallel 3 -tags interop .
	cd golock && go test -vet=off -count=1 .

# Outside CI: see survey/Makefile.
survey:
	go build -o ../bin/lockbench ../cmd/lockbench
	$(MAKE) -C survey lint all
	$(MAKE) survey-shops

survey-shops:
	$(MAKE) -C oscar survey
	$(MAKE) -C vendure lint survey
	for version in 3.6.1 3.6.3; do $(MAKE) -C vendure survey SALE=coupon VERSION=$$version || exit; done

clean:
	for folder in survey oscar vendure tickets; do $(MAKE) -C $$folder clean; done
	rm -rf redisson/target node-redlock/node_modules node-redlock/dist redis-py/.venv kazoo/.venv
