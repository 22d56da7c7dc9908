# Needs a JDK 17 with Maven. The test also needs redis-server, redis-cli, curl, and MariaDB or MySQL.

.PHONY: compare test clean

LOCKBENCH ?= lockbench

# The compiler is also the linter: -Xlint:all -Werror.
target/shop.jar: pom.xml $(wildcard src/main/java/shop/*.java) src/main/resources/application.properties
	mvn --batch-mode --quiet package -Dmaven.test.skip

# A sale with a row for each of the two endpoints. With COMMAND=check it forces their races instead.
compare: target/shop.jar
	$(LOCKBENCH) $(COMMAND) --variant lock-inside-transaction,transaction-inside-lock \
	  --service 'java -jar target/shop.jar --server.port={port} --shop.redis={redis} --shop.mysql={mysql}' \
	  --url 'http://127.0.0.1:{port}/{variant}?buyer={buyer}' \
	  --sold placed --sold-out 'sold out' --limit 'one each' --clicks 2 \
	  --before 'curl -fsS http://127.0.0.1:{port}/reset?stock={stock}' --count-pending 'echo 0' \
	  --list-orders 'curl -fsS http://127.0.0.1:{port}/orders' \
	  --count-stock 'curl -fsS http://127.0.0.1:{port}/stock' $(FLAGS)

test: target/shop.jar
	cd .. && go test -vet=off -count=1 -tags spring -run TestTheSpringShop .

clean:
	rm -rf target
