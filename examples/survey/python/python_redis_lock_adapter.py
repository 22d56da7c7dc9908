"""python-redis-lock, with auto_renewal."""

import os
import time

import redis
from redis_lock import Lock, NotAcquired, TimeoutTooLarge

from protocol import Release, serve, unless

# A waiter blocks in BLPOP, which a socket timeout would cut short.
client = redis.Redis.from_url(os.environ["LOCKBENCH_REDIS"], socket_timeout=None)


def acquire(key: str, ttl: float, wait: float) -> Release | None:
    lock, deadline = Lock(client, key, expire=ttl, auto_renewal=True), time.monotonic() + wait
    # The timeout is documented as whole seconds, so what is left of the wait is polled.
    while not (block(lock, int(wait), ttl) if wait >= 1 else lock.acquire(blocking=False)):
        if (wait := deadline - time.monotonic()) <= 0:
            return None
        time.sleep(min(wait, 0.02))
    return unless(NotAcquired, lock.release)


def block(lock: Lock, seconds: int, ttl: float) -> bool:
    try:
        return bool(lock.acquire(timeout=seconds))
    except TimeoutTooLarge:  # old versions wait for one lease at most
        return bool(lock.acquire(timeout=int(ttl)))


serve(acquire, renewed=True, reentrant=False)
