"""The protocol of lockbench --exec, for any asyncio lock. Each request gets a task."""

import asyncio
import json
import os
import sys
from collections.abc import Awaitable, Callable
from typing import NoReturn

from protocol import Request

# Frees a hold, and tells whether it still was one.
Release = Callable[[], Awaitable[bool]]
# Takes a key, a lease and a wait, both in seconds. None is a wait that ran out.
# A cancel request cancels the task that runs it.
Acquire = Callable[[str, float, float], Awaitable[Release | None]]


def say(message: dict[str, object]) -> None:
    print(json.dumps(message), flush=True)


async def serve(acquire: Acquire, **claims: int | bool) -> NoReturn:
    held: dict[tuple[str, str], Release] = {}
    tasks: dict[int, asyncio.Task[bool]] = {}

    async def perform(request: Request) -> bool:
        hold = request["key"], request["owner"]
        if request["op"] == "cancel":
            task = tasks.get(request["acquire"])
            return task is not None and task.cancel()
        if request["op"] == "release":
            release = held.pop(hold, None)
            return release is not None and await release()
        ttl, wait = request["ttl_ms"] / 1000, request["wait_ms"] / 1000
        release = await acquire(request["key"], ttl, wait)
        if release is not None:
            held[hold] = release
        return release is not None

    def start(request: Request) -> None:
        def answer(task: asyncio.Task[bool]) -> None:
            del tasks[request["id"]]
            if not task.cancelled() and (error := task.exception()):
                say({"id": request["id"], "error": f"{type(error).__name__}: {error}"})
            else:
                say({"id": request["id"], "ok": not task.cancelled() and task.result()})

        tasks[request["id"]] = asyncio.create_task(perform(request))
        tasks[request["id"]].add_done_callback(answer)

    say({"ready": True, "protocol": 1, "cancel": True, **claims})
    while line := await asyncio.to_thread(sys.stdin.readline):
        start(json.loads(line))
    os._exit(0)  # without waiting for tasks that wait for a lock
