"""The life of the server process. Every way out ends here, promptly and with no child left."""

import asyncio
import io
import logging
import os
import signal
import sys
import threading
from collections.abc import Callable
from typing import NoReturn

import anyio
from anyio.abc import TaskGroup
from pygls.exceptions import JsonRpcInvalidRequest, JsonRpcParseError

from costline.queries.context import save_chat
from costline.rpc.change_monitor import ChangeMonitor
from costline.rpc.connection import Connection, log
from costline.rpc.methods import Methods
from costline.rpc.open_chats import OpenChats
from costline.rpc.plain_editor import show_status
from costline.rpc.transport import FramingError, Outbox, read_messages, take_standard_streams
from costline.runtime.jobs import finish
from costline.runtime.services import Services

_TICK = 0.6  # Seconds. A folder that appears must be noticed within one.
_LEDGER_PATIENCE = 0.05  # Waiting for a lock holds up every request.
_LAST_ANSWERS = 0.3  # For requests that were piped in just before the input closed.
_MOST_UNHANDLED = 64


def _is_alive(process: int) -> bool:
    # os.kill(pid, 0) is no probe on Windows, where it interrupts the process.
    if sys.platform != "win32" and process == os.getppid():
        return True
    import psutil

    try:
        if sys.platform == "win32":
            return psutil.pid_exists(process)  # Asking for its status would list every process and thread.
        return psutil.Process(process).status() != psutil.STATUS_ZOMBIE
    except psutil.AccessDenied:
        return True
    except (psutil.Error, ValueError, OverflowError):
        return False


class Process:
    def __init__(self, tasks: TaskGroup, output: io.BufferedWriter, client: int | None) -> None:
        self._tasks, self._loop = tasks, asyncio.get_running_loop()
        self._client = client
        self.ended: asyncio.Future[int] = self._loop.create_future()
        self.outbox = Outbox(output, lambda: self._soon(self.open_chats.push_all), lambda: self._soon(self.end, 0))
        self.connection = Connection(self.outbox, self._on_ready, self.end)
        self.open_chats = OpenChats(Services(strict=False, patience=_LEDGER_PATIENCE), self.connection, tasks)
        self.change_monitor = ChangeMonitor(self.open_chats)
        self.methods = Methods(self.open_chats, self.change_monitor)

    def _soon(self, callback: Callable[..., object], *arguments: object) -> None:
        self._loop.call_soon_threadsafe(callback, *arguments)

    def end(self, status: int) -> None:
        if not self.ended.done():
            self.ended.set_result(status)

    def _on_ready(self) -> None:
        self.change_monitor.report_problems()
        greeting = self.connection.greeting
        if greeting and greeting.initialization_options and greeting.initialization_options.status_progress:
            self._tasks.start_soon(show_status, self.open_chats, self.connection.workspace_folder or os.getcwd())

    def listen(self, stream: io.BufferedReader) -> None:
        """Runs on its own thread, and stops reading while the server or the client is behind."""
        room = threading.Semaphore(_MOST_UNHANDLED)

        def handle(body: bytes) -> None:
            room.release()
            if not self.ended.done():
                self.connection.receive(body)
                self._after_message()

        def deliver(body: bytes) -> None:
            self.outbox.wait_below()
            room.acquire()
            self._soon(handle, body)

        try:
            read_messages(stream, deliver, lambda why: self.connection.refuse(None, JsonRpcInvalidRequest(why)))
        except FramingError as error:
            log.error("The input is not framed as LSP messages: %s", error)
            self._soon(self.connection.refuse, None, JsonRpcParseError(str(error)))
            self._soon(self.end, 1)
        except OSError as error:
            log.error("The input cannot be read: %s", error)
        self._soon(self._tasks.start_soon, self._end_of_input)

    def _after_message(self) -> None:
        if self.connection.is_shut_down:
            for subscription in list(self.open_chats.subscriptions.values()):
                self.open_chats.unsubscribe(subscription)

    async def _end_of_input(self) -> None:
        if self.methods.running:
            await asyncio.wait(self.methods.running, timeout=_LAST_ANSWERS)
        self.end(0)

    def _check_client(self) -> None:
        client = self._client or (self.connection.greeting and self.connection.greeting.process_id)
        if client and not _is_alive(client):
            log.error("The client process %d is gone", client)
            self.end(1)

    def tick(self) -> None:
        # A plain timer, as the cost of waking is most of what an idle server costs.
        self._loop.call_later(_TICK, self.tick)
        self._check_client()
        self.change_monitor.tick()

    def end_on_signals(self) -> None:
        if sys.platform == "win32":
            # Its event loop takes no signal handlers, but does wake for these.
            for number in (signal.SIGINT, signal.SIGBREAK):
                signal.signal(number, lambda *_: self._soon(self.end, 0))
        else:
            for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
                self._loop.add_signal_handler(number, self.end, 0)


async def _main(client: int | None) -> NoReturn:
    requests, output = take_standard_streams()
    async with anyio.create_task_group() as tasks:
        process = Process(tasks, output, client)
        process.end_on_signals()
        tasks.start_soon(process.change_monitor.keep_watching)
        threading.Thread(target=process.listen, args=(requests,), daemon=True).start()
        process.tick()
        status = await process.ended
        for task in (running := set(process.methods.running)):
            task.cancel()
        if running:
            await asyncio.wait(running, timeout=1)
        tasks.cancel_scope.cancel()
    try:
        for follower in (*process.open_chats.chats, *process.open_chats.closing):
            finish(save_chat(follower.chat))
        process.open_chats.services.close()
    except Exception:
        log.exception("The ledger could not be brought up to date")
    finally:
        process.outbox.close()
        # An ordinary exit would wait for the threads that are blocked on the input and on the watches.
        os._exit(status)


def serve(client: int | None) -> int:
    logging.basicConfig(stream=sys.stderr, format="costline: %(message)s")
    logging.getLogger("pygls").setLevel(logging.CRITICAL)
    return anyio.run(_main, client)
