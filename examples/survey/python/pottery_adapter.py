"""pottery's Redlock."""

import os

import redis
from pottery import Redlock, ReleaseUnlockedLock

from protocol import Release, serve, unless

masters = {redis.Redis.from_url(os.environ["LOCKBENCH_REDIS"])}


def acquire(key: str, ttl: float, wait: float) -> Release | None:
    lock = Redlock(key=key, masters=masters, auto_release_time=ttl, raise_on_redis_errors=True)
    granted = lock.acquire(timeout=wait) if wait else lock.acquire(blocking=False)
    return unless(ReleaseUnlockedLock, lock.release) if granted else None


serve(acquire, renewed=False, reentrant=False)
