#!/usr/bin/env bash
# Runs a sale, faults and a check on newer servers than Debian's, from conda-forge.
# Name packages to try only those, as in: scripts/test-servers.sh postgresql=17
set -euo pipefail
cd "$(dirname "$0")/.."

[ $# -gt 0 ] || set -- redis-server=8 valkey-server=9 mysql-server=8.4 mysql-server=9 postgresql=18

# Under root PostgreSQL runs as another user, who must be able to reach it.
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
chmod 755 "$folder"

for package; do
	echo "== $package"
	micromamba create -y -q -p "$folder/${package/=/-}" -c conda-forge "$package"
	case $package in
	mysql*) kind=mysql ;;
	postgres*) kind=postgres ;;
	*) kind=redis ;;
	esac
	(
		export PATH="$folder/${package/=/-}/bin:$PATH" LOCKBENCH_TEST_NO_SKIP=1 LOCKBENCH_TEST_PACKAGE=$package
		go test -vet=off -count=1 -v -tags versions -run "TestANewerServer/$kind" ./e2e
		go test -vet=off -count=1 -p 1 -tags matrix -run "SQLStores/$kind|ForgetsWhat/$kind|UsersEnvironment" ./workload/sqlstore ./internal/servers
	)
done
