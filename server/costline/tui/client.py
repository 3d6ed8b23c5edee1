"""A `costline serve` process, and JSON-RPC to it."""

import asyncio
import os
import sys
import tempfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import count
from typing import TypeVar

from msgspec import Raw, Struct, json

from costline.model.errors import UserError

Result = TypeVar("Result")
_EXIT_SECONDS = 2


class ServerStopped(UserError):
    pass


class _Error(Struct):
    message: str


class _Message(Struct):
    id: int | str | None = None
    method: str | None = None
    params: Raw = Raw(b"null")
    result: Raw = Raw(b"null")
    error: _Error | None = None


class Client:
    """An async context manager that starts a server and leaves none running.

    A request raises UserError if it is refused, and ServerStopped if the server has gone.
    """

    def __init__(self, notified: Callable[[str, Raw], None], environment: Mapping[str, str] | None = None) -> None:
        self._notified = notified
        self._environment = environment
        self._ids = count(1)
        self._waiting: dict[int | str | None, asyncio.Future[_Message]] = {}

    async def __aenter__(self) -> "Client":
        # The log would scribble over a full-screen app, but its last line explains a crash.
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        pipe = asyncio.subprocess.PIPE
        # -P keeps modules in the watched project's folder from being imported.
        command = [sys.executable, "-P", "-m", "costline", "serve"]
        self.process = await asyncio.create_subprocess_exec(
            *command, stdin=pipe, stdout=pipe, stderr=self._log, env=self._environment
        )
        self.reading = asyncio.create_task(self._read())
        try:
            await self.request("initialize", {"processId": os.getpid(), "rootUri": None, "capabilities": {}}, Raw)
        except BaseException:
            await self.__aexit__()
            raise
        self._send({"method": "initialized", "params": {}})
        return self

    async def __aexit__(self, *_: object) -> None:
        assert self.process.stdin
        self.process.stdin.close()
        await asyncio.wait([self.reading], timeout=_EXIT_SECONDS)
        if not self.reading.done():
            with suppress(ProcessLookupError):
                self.process.kill()
        await self.process.wait()
        self._log.close()

    async def request(self, method: str, params: object, result: type[Result]) -> Result:
        number = next(self._ids)
        reply = self._waiting[number] = asyncio.get_running_loop().create_future()
        self._send({"id": number, "method": method, "params": params})
        await asyncio.wait([reply, self.reading], return_when=asyncio.FIRST_COMPLETED)
        if not reply.done():
            raise self.stopped()
        if error := reply.result().error:
            raise UserError(error.message)
        return json.decode(reply.result().result, type=result)

    def stopped(self) -> ServerStopped:
        """The error to raise, with the last line of the server's log."""
        self._log.seek(0)
        last_line = self._log.read().decode(errors="replace").strip().rpartition("\n")[2]
        return ServerStopped(f"the server stopped: {last_line}" if last_line else "the server stopped")

    def _send(self, message: dict[str, object]) -> None:
        assert self.process.stdin
        body = json.encode({"jsonrpc": "2.0", **message})
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))

    async def _read(self) -> None:
        output = self.process.stdout
        assert output
        with suppress(asyncio.IncompleteReadError):
            while True:
                headers = await output.readuntil(b"\r\n\r\n")
                _, _, after_name = headers.lower().partition(b"content-length:")
                length = int(after_name.split()[0])
                message = json.decode(await output.readexactly(length), type=_Message)
                if message.method:
                    self._notified(message.method, message.params)
                elif reply := self._waiting.pop(message.id, None):
                    reply.set_result(message)
