"""cashews's cache.lock."""

import asyncio
import os
import threading
import time
from contextlib import AsyncExitStack

from cashews import LockedError, cache

from protocol import Release, serve

cache.setup(os.environ["LOCKBENCH_REDIS"])
loop = asyncio.new_event_loop()
threading.Thread(target=loop.run_forever, daemon=True).start()


def acquire(key: str, ttl: float, wait: float) -> Release | None:
    hold, deadline = AsyncExitStack(), time.monotonic() + wait

    def release() -> bool:
        asyncio.run_coroutine_threadsafe(hold.aclose(), loop).result()
        return True

    while True:  # its own wait has no limit
        try:
            entering = hold.enter_async_context(cache.lock(key, expire=ttl, wait=False))
            asyncio.run_coroutine_threadsafe(entering, loop).result()
            return release
        except LockedError:
            if (left := deadline - time.monotonic()) <= 0:
                return None
            time.sleep(min(left, 0.05))


serve(acquire, renewed=False, reentrant=False)
