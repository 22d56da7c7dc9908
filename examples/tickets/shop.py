"""A ticket shop on PostgreSQL, in two designs that differ in how a payment reads its hold.

python shop.py setup POSTGRES_URL SEATS
python shop.py serve POSTGRES_URL PORT PROVIDER_URL DESIGN
"""

import json
import sys
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import Queue
from urllib.parse import parse_qs, urlsplit

import psycopg

Database = psycopg.Connection[tuple[object, ...]]

SCHEMA = """
CREATE TABLE seats (free int, total int);
CREATE TABLE holds (id serial PRIMARY KEY, buyer text, state text DEFAULT 'held');
CREATE TABLE tickets (hold int PRIMARY KEY REFERENCES holds);
"""

# Without the row lock, two clicks on "pay" both see an unpaid hold, and both charge the card.
READ_HOLD = {
    "unlocked": "SELECT state FROM holds WHERE id = %s",
    "locked": "SELECT state FROM holds WHERE id = %s FOR UPDATE",
}


def call_provider(path: str) -> None:
    provider = HTTPConnection(urlsplit(sys.argv[4]).netloc)
    provider.request("POST", path)
    provider.getresponse().read()
    provider.close()


def hold(db: Database, buyer: str) -> object:
    if not db.execute("UPDATE seats SET free = free - 1 WHERE free > 0").rowcount:
        return "sold out"
    return db.execute("INSERT INTO holds (buyer) VALUES (%s) RETURNING id", [buyer]).fetchall()[0][
        0
    ]


def pay(db: Database, hold: str) -> object:
    if db.execute(READ_HOLD[sys.argv[5]], [hold]).fetchone() == ("held",):
        call_provider("/charges")
        db.execute("UPDATE holds SET state = 'paid' WHERE id = %s AND state = 'held'", [hold])
    return "paid"


def webhook(db: Database, hold: str) -> object:
    if db.execute(
        "SELECT 1 FROM holds WHERE id = %s AND state = 'paid' FOR UPDATE", [hold]
    ).rowcount:
        db.execute("INSERT INTO tickets VALUES (%s) ON CONFLICT DO NOTHING", [hold])
    return "received"


def refund(db: Database, hold: str) -> object:
    if db.execute(
        "UPDATE holds SET state = 'refunded' WHERE id = %s AND state = 'paid'", [hold]
    ).rowcount:
        call_provider("/refunds")
        db.execute("DELETE FROM tickets WHERE hold = %s", [hold])
        db.execute("UPDATE seats SET free = free + 1")
    return "refunded"


ROUTES = {f"/{route.__name__}": route for route in (hold, pay, webhook, refund)}
pool: Queue[Database] = Queue()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        url = urlsplit(self.path)
        db = pool.get()
        try:
            with db.transaction():
                reply = json.dumps(
                    {"result": ROUTES[url.path](db, parse_qs(url.query)["id"][0])}
                ).encode()
        finally:
            pool.put(db)
        self.send_response_only(200)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)


class Server(ThreadingHTTPServer):
    request_queue_size = 1024


if sys.argv[1] == "setup":
    with psycopg.connect(sys.argv[2]) as db:
        db.execute(SCHEMA)
        db.execute("INSERT INTO seats VALUES (%(seats)s, %(seats)s)", {"seats": sys.argv[3]})
else:
    for _ in range(8):
        pool.put(psycopg.connect(sys.argv[2], autocommit=True))
    Server(("127.0.0.1", int(sys.argv[3])), Handler).serve_forever()
