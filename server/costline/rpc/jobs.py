"""Runs the engine's jobs on the event loop, with work-done progress for the long ones."""

import asyncio
import time
from contextlib import closing
from contextvars import ContextVar
from itertools import count
from typing import TypeVar

import anyio
from anyio.lowlevel import checkpoint
from lsprotocol import types

from costline.rpc.connection import OWN_ID, Connection
from costline.runtime.jobs import Job

T = TypeVar("T")

_SLICE = 0.003  # Seconds for which a job may keep other requests waiting.
_WORTH_REPORTING = 8 << 20  # Bytes.
_tokens = count(1)


async def create_token(connection: Connection) -> str | None:
    """None unless the client takes server-made progress."""
    if not (connection.greeting and connection.greeting.shows_progress):
        return None
    token = f"{OWN_ID}{next(_tokens)}"
    params = types.WorkDoneProgressCreateParams(token)
    with anyio.move_on_after(1):
        if await connection.server.protocol.send_request_async(types.WINDOW_WORK_DONE_PROGRESS_CREATE, params, token):
            return token
    return None


class Reporter:
    """The progress of one request. Cancelling it cancels the request."""

    def __init__(self, connection: Connection, token: int | str | None) -> None:
        self._connection, self._token = connection, token
        self._progress = connection.server.work_done_progress
        self._percent: int | None = None

    async def report(self, done: int, total: int) -> None:
        if total < _WORTH_REPORTING:
            return
        if self._percent is None:
            self._percent = 0
            if self._token is None:
                self._token = await create_token(self._connection)
            if self._token is not None and (task := asyncio.current_task()):
                begin = types.WorkDoneProgressBegin("Reading session files", cancellable=True, percentage=0)
                self._progress.begin(self._token, begin)
                self._progress.tokens[self._token].add_done_callback(lambda _: task.cancel())
        if self._token is not None and (percent := 100 * done // total) > self._percent:
            self._percent = percent
            self._progress.report(self._token, types.WorkDoneProgressReport(percentage=percent))

    def end(self) -> None:
        if self._percent is not None and self._token is not None:
            self._progress.end(self._token, types.WorkDoneProgressEnd())


reporter: ContextVar[Reporter | None] = ContextVar("reporter", default=None)


async def run(work: Job[T]) -> T:
    paused = time.monotonic()
    with closing(work):
        while True:
            try:
                progress = next(work)
            except StopIteration as done:
                result: T = done.value
                return result
            if progress and (listener := reporter.get()):
                await listener.report(*progress)
            if time.monotonic() - paused > _SLICE:
                await checkpoint()
                paused = time.monotonic()
