"""Runs jobs on the event loop, with work-done progress for the long ones."""

import time
from contextlib import closing
from contextvars import ContextVar
from itertools import count
from typing import TypeVar

import anyio
from anyio.lowlevel import checkpoint
from lsprotocol import types

from costline.rpc.asyncio_edge import RunningRequest
from costline.rpc.connection import OWN_ID, Connection
from costline.runtime.jobs import Job

T = TypeVar("T")

_SLICE = 0.003  # Seconds for which a job may keep other requests waiting.
_WORTH_REPORTING = 8 << 20  # Bytes.
_PATIENCE_FOR_A_TOKEN = 1.0  # Seconds.
_token_numbers = count(1)


class RequestProgress:
    """Shows the client how far one request has got, if it has much to read. Cancelling that cancels the request."""

    def __init__(self, connection: Connection, request: RunningRequest, token: int | str | None) -> None:
        self._connection = connection
        self._request = request
        self._token = token
        self._progress = connection.server.work_done_progress
        self._percent: int | None = None  # None until there is enough to report.

    async def report(self, done: int, total: int) -> None:
        if total < _WORTH_REPORTING:
            return
        if self._percent is None:
            self._percent = 0
            await self._begin()
        percent = 100 * done // total
        if self._token is not None and percent > self._percent:
            self._percent = percent
            self._progress.report(self._token, types.WorkDoneProgressReport(percentage=percent))

    def end(self) -> None:
        if self._percent is not None and self._token is not None:
            self._progress.end(self._token, types.WorkDoneProgressEnd())

    async def _begin(self) -> None:
        if self._token is None:
            token = f"{OWN_ID}{next(_token_numbers)}"
            with anyio.move_on_after(_PATIENCE_FOR_A_TOKEN):
                if await self._connection.create_progress(token):
                    self._token = token
        if self._token is not None:
            begin = types.WorkDoneProgressBegin("Reading session files", cancellable=True, percentage=0)
            self._progress.begin(self._token, begin)
            self._progress.tokens[self._token].add_done_callback(lambda _: self._request.cancel())


current_progress: ContextVar[RequestProgress | None] = ContextVar("current_progress", default=None)


async def run(job: Job[T]) -> T:
    """Other tasks get their turn in the job's pauses. If this task is cancelled, the job is dropped."""
    last_turn = time.monotonic()
    with closing(job):
        while True:
            try:
                done_and_total = next(job)
            except StopIteration as finished:
                result: T = finished.value
                return result
            if done_and_total and (progress := current_progress.get()):
                await progress.report(*done_and_total)
            if time.monotonic() - last_turn > _SLICE:
                await checkpoint()
                last_turn = time.monotonic()
