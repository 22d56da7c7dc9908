# Compares two designs of a small ticket shop. Needs Python 3.10 or later and PostgreSQL.
#   make check   forces the races between its operations
#   make sale    a rush for 100 seats
#   make plan    the races, a spike and each design's capacity, with the answer in tickets.html

.PHONY: check sale plan install clean

LOCKBENCH ?= lockbench
VARIANTS ?= unlocked,locked
SHOP = --variant $(VARIANTS) --url 'http://127.0.0.1:{port}' --flow flow.yaml \
  --service '.venv/bin/python shop.py serve {postgres} {port} {provider} {variant}'

check: install
	$(LOCKBENCH) check $(SHOP) --setup '.venv/bin/python shop.py setup {postgres} 2' $(FLAGS)

sale: install
	$(LOCKBENCH) $(SHOP) --setup '.venv/bin/python shop.py setup {postgres} 100' --stock 100 $(FLAGS)

plan: install
	$(LOCKBENCH) plan plan.yaml --out tickets.html $(FLAGS)

install: .venv/installed

.venv/installed: requirements.txt
	python3 -m venv .venv
	.venv/bin/pip install --quiet --disable-pip-version-check -r $<
	touch $@

clean:
	rm -rf .venv tickets.html
