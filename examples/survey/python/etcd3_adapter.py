"""etcd3's Lock."""

import os

import etcd3

from protocol import Release, serve

# etcd's leases are whole seconds, and by default at least two.
LEASE = 2

host, port = os.environ["LOCKBENCH_ETCD"].split(",")[0].split("/")[-1].split(":")
client = etcd3.client(host, port, timeout=5)


def acquire(key: str, _ttl: float, wait: float) -> Release | None:
    lock = client.lock(key, ttl=LEASE)
    return lock.release if lock.acquire(timeout=wait) else None


serve(acquire, lease_ms=LEASE * 1000, renewed=False, reentrant=False)
