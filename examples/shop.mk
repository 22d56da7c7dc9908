# The targets that oscar and vendure share. Each sets SHOP to its flags, and defines install.

LOCKBENCH ?= go run ../../cmd/lockbench
PSQL = psql {postgres} --no-psqlrc --quiet --no-align --tuples-only -v ON_ERROR_STOP=1 -f

.PHONY: rush check survey install lint clean

rush: install
	$(LOCKBENCH) --url 'http://127.0.0.1:{port}' $(SHOP) --stock 5 --clients 12 $(FLAGS)

check: install
	$(LOCKBENCH) check --url 'http://127.0.0.1:{port}' $(SHOP) $(FLAGS)

# What docs/shops.md compares: ten rushes, and the search for a race that oversells.
survey: install
	$(MAKE) rush FLAGS='--repeat 10'
	$(MAKE) check FLAGS='--promise stock'
