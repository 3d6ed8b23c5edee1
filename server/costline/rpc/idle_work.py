"""What a server does when nobody is waiting for it."""

import time
from collections.abc import Callable

from anyio.abc import TaskGroup

from costline.chats.filling_in import fill_in_outlines
from costline.rpc.connection import log
from costline.rpc.jobs import run
from costline.runtime.services import Services

_FIRST_LOOK = 10.0  # Seconds. Until then the editor or agent is itself still starting.
_LATER_LOOKS = 60.0


class IdleWork:
    """It has no timer of its own. Requests and changes get their turn in the work's pauses."""

    def __init__(self, services: Services, tasks: TaskGroup, is_idle: Callable[[], bool]) -> None:
        self._services, self._tasks, self._is_idle = services, tasks, is_idle
        self._next_look: float | None = time.monotonic() + _FIRST_LOOK  # None while it works.

    def tick(self) -> None:
        if self._next_look is not None and time.monotonic() > self._next_look and self._is_idle():
            self._next_look = None
            self._tasks.start_soon(self._work)

    async def _work(self) -> None:
        try:
            await run(fill_in_outlines(self._services, in_parallel=False))
        except Exception:
            log.exception("Reading the detail of earlier chats failed")
        self._next_look = time.monotonic() + _LATER_LOOKS
