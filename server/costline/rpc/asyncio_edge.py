"""Where the server meets the asyncio loop that pygls runs on. Everything else in this package uses anyio.

pygls runs each request as a bare asyncio task, which it cancels itself and answers from a callback. anyio can do
nothing with such a task, and has no way for a thread to hand over work without waiting for it.
"""

import asyncio
from collections.abc import Callable
from typing import Any


class LoopHandle:
    """Lets other threads, and signal handlers, have something run on the event loop. Make it on that loop."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()

    def post(self, callback: Callable[..., object], *arguments: object) -> None:
        """It returns at once. Callbacks run in the order in which they were posted."""
        self._loop.call_soon_threadsafe(callback, *arguments)


class RunningRequest:
    """The request whose handler makes this object."""

    def __init__(self) -> None:
        task = asyncio.current_task()
        assert task
        self._task: asyncio.Task[Any] = task

    def cancel(self) -> None:
        """The client is answered as if it had sent `$/cancelRequest`."""
        self._task.cancel()

    @property
    def was_cancelled(self) -> bool:
        return self._task.cancelled()

    def after_reply(self, callback: Callable[[], object]) -> None:
        # pygls sends the reply from the task's first callback, so any later one comes after it.
        self._task.add_done_callback(lambda _: callback())
