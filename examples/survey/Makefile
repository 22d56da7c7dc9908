# `lockbench check` on published lock libraries; docs/survey.md has the results.
#   make              checks the current libraries, and then the pairs
#   make pairs        only the versions with a known bug, and their fixes
#   make check-NAME   one of them; FLAGS goes to lockbench check
# Results are saved in target/results. Needs what ../Makefile does, zookeeper and etcd.

LOCKBENCH ?= ../../bin/lockbench
JAVA = java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC
PROTOCOL = ../redisson/src/main/java/Protocol.java

CURRENT = redsync bsm-redislock rueidislock redisson redisson-fair redisson-fenced redisson-semaphore redisson-read-write \
	spring-spin spring-pubsub curator-mutex curator-semaphore curator-read-write \
	redis-py redis-py-asyncio python-redis-lock cashews pottery kazoo node-redlock sesamecare-redlock redis-semaphore
PAIRS = redisson-3.12.0 redisson-3.12.1 redis-semaphore-5.3.0 redis-semaphore-5.3.1 \
	python-redis-lock-3.3.1 python-redis-lock-3.4.0 cashews-7.4.3 cashews-7.4.4 etcd3-tenacity-8.2.2 etcd3-tenacity-6.3.1

.PHONY: all current pairs lint clean
.NOTPARALLEL:
.SECONDARY:

all: current pairs
current: $(CURRENT:%=check-%)
pairs: $(PAIRS:%=check-%)

check = mkdir -p target/results && $(LOCKBENCH) check --exec '$(@:check-%=%)$(2:%=:%)=$(1)' --out target/results/$(@:check-%=%).json $(FLAGS)
python = env PYTHONPATH=../redis-py:$< python3 python/$(1)_adapter.py
java = $(JAVA) -cp $<:$</* $(1)

check-redsync check-bsm-redislock check-rueidislock: check-%: target/go
	$(call check,$< $(*:bsm-%=%))
check-redisson: example-redisson
	$(call check,$(JAVA) -jar ../redisson/target/adapter.jar watchdog)
check-redisson-fair check-redisson-fenced check-redisson-semaphore check-redisson-read-write: check-redisson-%: example-redisson
	$(call check,$(JAVA) -jar ../redisson/target/adapter.jar $*)
check-spring-spin: target/java/Spring-7.2.1
	$(call check,$(call java,SpringAdapter SPIN_LOCK))
check-spring-pubsub: target/java/Spring-7.2.1
	$(call check,$(call java,SpringAdapter PUB_SUB_LOCK))
check-curator-mutex check-curator-semaphore check-curator-read-write: check-curator-%: target/java/Curator-5.9.0
	$(call check,$(call java,CuratorAdapter $*),zookeeper)
check-redis-py: example-redis-py
	$(call check,../redis-py/.venv/bin/python ../redis-py/adapter.py)
check-redis-py-asyncio check-python-redis-lock check-cashews check-pottery: check-%: target/python/current
	$(call check,$(call python,$(subst -,_,$*)))
check-kazoo: example-kazoo
	$(call check,../kazoo/.venv/bin/python ../kazoo/adapter.py,zookeeper)
check-node-redlock: example-node-redlock
	$(call check,node ../node-redlock/dist/adapter.js)
check-sesamecare-redlock check-redis-semaphore: check-%: node/dist
	$(call check,node $</survey/node/$*.js)

check-redisson-%: target/java/Redisson-%
	$(call check,$(call java,RedissonAdapter))
check-redis-semaphore-%: target/node/redis-semaphore-%
	$(call check,node $</survey/node/redis-semaphore.js)
check-python-redis-lock-%: target/python/python-redis-lock-%
	$(call check,$(call python,python_redis_lock))
check-cashews-%: target/python/cashews-%
	$(call check,$(call python,cashews))
check-etcd3-tenacity-%: target/python/tenacity-%
	$(call check,$(call python,etcd3),etcd)

example-%:
	$(MAKE) -C .. $*

target/go: $(wildcard go/*)
	cd go && go build -o ../$@ .

# target/java/PROFILE-VERSION
target/java/%: $(wildcard java/*) $(PROTOCOL)
	rm -rf $@
	mvn --batch-mode --quiet --file java/pom.xml --activate-profiles $(firstword $(subst -, ,$*)) \
		-Dlibrary=$(lastword $(subst -, ,$*)) -DoutputDirectory=$(abspath $@) \
		org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies
	javac -Xlint:all,-path,-classfile -Werror -proc:none -cp '$@/*' -d $@ $(PROTOCOL) java/$(firstword $(subst -, ,$*))Adapter.java \
		|| { rm -rf $@; exit 1; }

PIP = ../redis-py/.venv/bin/pip install --quiet --disable-pip-version-check --target $@

target/python/current: python/requirements.txt | example-redis-py
	rm -rf $@
	$(PIP) -r $<
target/python/python-redis-lock-%: | example-redis-py
	$(PIP) python-redis-lock==$* redis==3.5.3
target/python/cashews-%: | example-redis-py
	$(PIP) cashews==$* redis==6.4.0
target/python/tenacity-%: | example-redis-py
	$(PIP) etcd3==0.12.0 tenacity==$* protobuf==3.20.3

node/node_modules/.package-lock.json: node/package-lock.json
	cd node && npm ci --no-audit --no-fund
node/dist: node/node_modules/.package-lock.json $(wildcard node/*.ts) ../node-redlock/protocol.ts
	cd node && npm run --silent build && touch dist
target/node/redis-semaphore-%: node/dist
	mkdir -p $@ && cp -R $</. $@ && echo '{"type": "module"}' >$@/package.json
	npm install --prefix $@ --no-audit --no-fund --no-package-lock redis-semaphore@$* ioredis@5.3.2

# javac has linted the Java.
lint: node/dist target/python/current target/java/Spring-7.2.1 target/java/Curator-5.9.0 target/java/Redisson-3.12.1 example-python-linters
	cd node && npm run --silent lint
	cd .. && PYTHONPATH=survey/target/python/current redis-py/.venv/bin/mypy survey/python
	cd go && golangci-lint run --allow-parallel-runners

clean:
	rm -rf target node/node_modules node/dist
