"""The protocol of lockbench --exec, for any Python lock. Each request gets a thread."""

import json
import os
import sys
import threading
from collections.abc import Callable
from typing import NoReturn, TypedDict

# Frees a hold, and tells whether it still was one.
Release = Callable[[], bool]
# Takes a key, a lease and a wait, both in seconds. None is a wait that ran out.
Acquire = Callable[[str, float, float], Release | None]


class Request(TypedDict):
    id: int
    op: str
    key: str
    owner: str
    ttl_ms: int  # acquire only
    wait_ms: int  # acquire only
    acquire: int  # cancel only


def serve(acquire: Acquire, **claims: int | bool) -> NoReturn:
    held: dict[tuple[str, str], Release] = {}
    output = threading.Lock()

    def say(message: dict[str, object]) -> None:
        with output:
            print(json.dumps(message), flush=True)

    def perform(request: Request) -> bool:
        hold = request["key"], request["owner"]
        if request["op"] == "release":
            release = held.pop(hold, None)
            return release is not None and release()
        release = acquire(request["key"], request["ttl_ms"] / 1000, request["wait_ms"] / 1000)
        if release is not None:
            held[hold] = release
        return release is not None

    def answer(request: Request) -> None:
        try:
            say({"id": request["id"], "ok": perform(request)})
        except Exception as error:  # noqa: BLE001 - whatever the lock throws is its answer
            say({"id": request["id"], "error": f"{type(error).__name__}: {error}"})

    say({"ready": True, "protocol": 1, **claims})
    for line in sys.stdin:
        threading.Thread(target=answer, args=(json.loads(line),), daemon=True).start()
    os._exit(0)  # without waiting for threads that wait for a lock


def unless(lost: type[Exception], release: Callable[[], object]) -> Release:
    """Suits a library whose release raises lost when the hold is no more."""

    def attempt() -> bool:
        try:
            release()
        except lost:
            return False
        return True

    return attempt
