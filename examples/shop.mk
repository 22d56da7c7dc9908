# The targets that oscar and vendure share. Each sets SHOP to its flags, and defines install.

LOCKBENCH ?= go run ../../cmd/lockbench

.PHONY: rush check survey install lint clean

rush: install
	$(LOCKBENCH) --url 'http://127.0.0.1:{port}' $(SHOP) --stock 3 --clients 12 $(FLAGS)

check: install
	$(LOCKBENCH) check --url 'http://127.0.0.1:{port}' $(SHOP) $(FLAGS)

# What the manual compares: ten rushes, and the search for a race that oversells.
survey: install
	$(MAKE) rush FLAGS='--repeat 10'
	$(MAKE) check FLAGS='--promise stock'
