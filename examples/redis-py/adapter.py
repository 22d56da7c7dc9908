"""redis-py's Lock for lockbench --exec."""

import json
import os
import sys
import threading
from typing import TypedDict

import redis
from redis.exceptions import LockNotOwnedError
from redis.lock import Lock


class Request(TypedDict):
    id: int
    op: str
    key: str
    owner: str
    ttl_ms: int  # acquire only
    wait_ms: int  # acquire only


pool = redis.BlockingConnectionPool.from_url(os.environ["LOCKBENCH_REDIS"], socket_timeout=5)
client = redis.Redis(connection_pool=pool)
held: dict[str, Lock] = {}
output = threading.Lock()


def acquire(request: Request) -> bool:
    # The release comes on another thread, so the token must not be thread-local.
    lock = Lock(client, request["key"], timeout=request["ttl_ms"] / 1000, thread_local=False)
    if not lock.acquire(blocking_timeout=request["wait_ms"] / 1000):
        return False
    held[request["owner"]] = lock
    return True


def release(request: Request) -> bool:
    lock = held.pop(request["owner"], None)
    if lock is None:
        return False
    try:
        lock.release()
    except LockNotOwnedError:
        return False
    return True


def say(message: dict[str, object]) -> None:
    with output:
        print(json.dumps(message), flush=True)


def serve(request: Request) -> None:
    try:
        ok = acquire(request) if request["op"] == "acquire" else release(request)
        say({"id": request["id"], "ok": ok})
    except redis.RedisError as error:
        say({"id": request["id"], "error": str(error)})


say({"ready": True, "protocol": 1})
for line in sys.stdin:
    threading.Thread(target=serve, args=(json.loads(line),), daemon=True).start()
os._exit(0)  # without waiting for threads that wait for a lock
