# Needs a JDK 17 with Maven. The test also needs redis-server, redis-cli, curl, and MariaDB or MySQL.

.PHONY: test clean

# The compiler is also the linter: -Xlint:all -Werror.
target/shop.jar: pom.xml $(wildcard src/main/java/shop/*.java) src/main/resources/application.properties
	mvn --batch-mode --quiet package -Dmaven.test.skip

test: target/shop.jar
	cd .. && go test -vet=off -count=1 -tags spring -run TestTheSpringShop .

clean:
	rm -rf target
