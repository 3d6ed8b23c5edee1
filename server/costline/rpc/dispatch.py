"""Runs the handlers of `methods` for pygls."""

from collections.abc import Awaitable, Callable
from typing import Any

import anyio
import msgspec
from pygls.exceptions import JsonRpcException, JsonRpcInternalError, JsonRpcInvalidParams

from costline.model.errors import UserError
from costline.render.text import clean
from costline.rpc.asyncio_edge import RunningRequest
from costline.rpc.connection import log
from costline.rpc.jobs import RequestProgress, current_progress
from costline.rpc.methods import REQUESTS, Handler
from costline.rpc.settings_monitor import SettingsMonitor
from costline.rpc.state import ServerState
from costline.rpc.wakeup import Wakeup


class Dispatcher:
    """Each handler gets checked params and current settings. Whatever it raises, the client gets a clean error."""

    def __init__(self, state: ServerState, settings: SettingsMonitor) -> None:
        self._state = state
        self._settings = settings
        self._running: set[RunningRequest] = set()
        self._answered = Wakeup()
        for method, handler in REQUESTS.items():
            state.connection.server.feature(method)(self._feature(handler))

    @property
    def is_idle(self) -> bool:
        return not self._running

    def cancel_all(self) -> None:
        for request in self._running:
            request.cancel()

    async def wait_for_answers(self, seconds: float) -> None:
        """Until no request is running, or for that long."""
        deadline = anyio.current_time() + seconds
        while self._running and anyio.current_time() < deadline:
            await self._answered.wait(until=deadline)

    def _feature(self, handler: Handler) -> Callable[[Any], Awaitable[object]]:
        async def feature(params: Any) -> object:
            return await self._handle(handler, params)

        return feature

    async def _handle(self, handler: Handler, params: Any) -> object:
        request = RunningRequest()
        self._running.add(request)
        request.after_reply(lambda: self._note_answered(request))
        token = params.get("workDoneToken") if isinstance(params, dict) else None
        progress = RequestProgress(self._state.connection, request, token if type(token) in (int, str) else None)
        current_progress.set(progress)
        try:
            self._settings.check()
            return await handler(self._state, msgspec.convert(params, handler.__annotations__["params"]))
        except (msgspec.ValidationError, UserError) as error:
            raise JsonRpcInvalidParams(clean(str(error))) from None
        except JsonRpcException:
            raise
        except Exception as error:
            log.exception("A request failed")
            raise JsonRpcInternalError(f"{type(error).__name__}: {error}"[:300]) from None
        finally:
            progress.end()
            self._settings.report_problems()

    def _note_answered(self, request: RunningRequest) -> None:
        self._running.discard(request)
        self._answered.wake()
