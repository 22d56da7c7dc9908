"""kazoo's Lock for lockbench --exec NAME:zookeeper=COMMAND."""

import os

from kazoo.client import KazooClient
from kazoo.exceptions import LockTimeout

from protocol import Release, serve

# The lease is the session's timeout, and not ttl_ms, so the ready line claims it.
SESSION_MS = 4000

client = KazooClient(os.environ["LOCKBENCH_ZOOKEEPER"], timeout=SESSION_MS / 1000)
client.start()


def acquire(key: str, _ttl: float, wait: float) -> Release | None:
    lock = client.Lock("/" + key)
    try:
        return lock.release if lock.acquire(blocking=wait > 0, timeout=wait or None) else None
    except LockTimeout:
        return None


serve(acquire, lease_ms=SESSION_MS, renewed=True, reentrant=False)
