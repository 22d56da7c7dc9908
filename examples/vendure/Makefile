# Drives Vendure on PostgreSQL, from an empty cart to a paid order.
# Needs Node 20.19 or later and PostgreSQL.
#   make                 a rush for the last tickets
#   make check           forces each race of the checkout
#   SALE=coupon          competes for the uses of a coupon instead
#   VERSION=3.6.1        installs and runs that version of Vendure
#   ALLOCATE=before-payment   allocates the unit in the request that checks the stock

SALE ?= product
FOLDER = $(if $(VERSION),target/$(VERSION),.)
NODE = env DATABASE_URL={postgres} SALE=$(SALE) ALLOCATE=$(ALLOCATE) node
SHOP = --service '$(NODE) $(FOLDER)/dist/shop.js {port}' --setup '$(NODE) $(FOLDER)/dist/prepare.js' --flow $(SALE).yaml
NPM = --no-audit --no-fund --omit=optional --ignore-scripts

include ../shop.mk

install: $(FOLDER)/dist/shop.js

node_modules/.package-lock.json: package-lock.json
	npm ci $(NPM)

dist/shop.js: node_modules/.package-lock.json $(wildcard *.ts) tsconfig.json
	npm run --silent build

target/%/dist/shop.js: dist/shop.js
	test -d target/$*/node_modules || npm install $(NPM) --prefix target/$* @vendure/core@$* pg@8.23.1
	cp -r dist target/$*
	echo '{"type": "module"}' >target/$*/dist/package.json

lint: dist/shop.js
	npm run --silent lint

clean:
	rm -rf node_modules dist target
