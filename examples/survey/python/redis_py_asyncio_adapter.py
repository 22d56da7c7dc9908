"""redis-py's asyncio Lock."""

import asyncio
import os

from async_protocol import Release, serve
from redis.asyncio import BlockingConnectionPool, Redis
from redis.asyncio.lock import Lock
from redis.exceptions import LockNotOwnedError

pool = BlockingConnectionPool.from_url(os.environ["LOCKBENCH_REDIS"], socket_timeout=5)
client = Redis(connection_pool=pool)


async def acquire(key: str, ttl: float, wait: float) -> Release | None:
    lock = Lock(client, key, timeout=ttl)

    async def release() -> bool:
        try:
            await lock.release()
        except LockNotOwnedError:
            return False
        return True

    return release if await lock.acquire(blocking_timeout=wait) else None


asyncio.run(serve(acquire, renewed=False, reentrant=False))
