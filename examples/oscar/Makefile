# Drives django-oscar on PostgreSQL, from an empty cart to a paid order.
# Needs Python 3.10 or later and PostgreSQL.
#   make         a rush for the last tickets
#   make check   forces each race of the checkout

DJANGO = env DATABASE_URL={postgres} DJANGO_SETTINGS_MODULE=settings
SERVER = .venv/bin/gunicorn --bind 127.0.0.1:{port} --threads 4 django.core.wsgi:get_wsgi_application()
SHOP = --service '$(DJANGO) $(SERVER)' --setup '$(DJANGO) .venv/bin/python prepare.py' --flow flow.yaml

include ../shop.mk

install: .venv/installed

.venv/installed: requirements.txt
	python3 -m venv .venv
	.venv/bin/pip install --quiet --disable-pip-version-check -r $<
	touch $@

clean:
	rm -rf .venv
