"""redis-py's Lock for lockbench --exec."""

import os

import redis
from redis.exceptions import LockNotOwnedError
from redis.lock import Lock

from protocol import Release, serve, unless

pool = redis.BlockingConnectionPool.from_url(os.environ["LOCKBENCH_REDIS"], socket_timeout=5)
client = redis.Redis(connection_pool=pool)


def acquire(key: str, ttl: float, wait: float) -> Release | None:
    # The release comes on another thread, so the token must not be thread-local.
    lock = Lock(client, key, timeout=ttl, thread_local=False)
    return unless(LockNotOwnedError, lock.release) if lock.acquire(blocking_timeout=wait) else None


serve(acquire, renewed=False, reentrant=False)
