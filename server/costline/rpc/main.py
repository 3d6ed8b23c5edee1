"""The life of the server process. Every way out ends here, promptly and with no child left."""

import io
import logging
import os
import signal
import sys
import threading
from typing import NoReturn

import anyio
from anyio.abc import TaskGroup
from pygls.exceptions import JsonRpcInvalidRequest, JsonRpcParseError

from costline.agents import AGENT_NAMES
from costline.protocol.initialize import PROTOCOL_VERSION, Features
from costline.render.terminal.views import VIEW_NAMES
from costline.rpc.asyncio_edge import LoopHandle
from costline.rpc.change_monitor import ChangeMonitor
from costline.rpc.connection import Connection, log
from costline.rpc.dispatch import Dispatcher
from costline.rpc.follower import Surroundings
from costline.rpc.idle_work import IdleWork
from costline.rpc.methods import REQUESTS
from costline.rpc.plain_editor import show_status
from costline.rpc.settings_monitor import SettingsMonitor
from costline.rpc.state import ServerState
from costline.rpc.topics import TOPICS
from costline.rpc.transport import FramingError, Outbox, read_messages, take_standard_streams
from costline.rpc.wakeup import Wakeup
from costline.runtime.services import Services

_LEDGER_PATIENCE = 0.05  # Seconds, like all times here. Waiting for a lock holds up every request.
_TIME_FOR_LAST_ANSWERS = 0.3  # For requests that were piped in just before the input closed.
_TIME_TO_CANCEL = 1.0
_MOST_UNHANDLED_MESSAGES = 64

if sys.platform == "win32":
    _ENDING_SIGNALS: tuple[signal.Signals, ...] = signal.SIGINT, signal.SIGBREAK
else:
    _ENDING_SIGNALS: tuple[signal.Signals, ...] = signal.SIGINT, signal.SIGTERM, signal.SIGHUP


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


class ServerProcess:
    """Puts the server together, feeds it the client's messages, and saves what it has read before it ends."""

    def __init__(self, tasks: TaskGroup, output: io.BufferedWriter, client_process: int | None) -> None:
        self._tasks = tasks
        self._client_process = client_process
        self._loop = LoopHandle()
        self._ended = anyio.Event()
        self._exit_status = 0
        self._is_input_over = False

        self._outbox = Outbox(
            output,
            on_drained=lambda: self._loop.post(self._state.wake_all),
            on_broken=lambda: self._loop.post(self._end, 0),
        )
        features = Features(
            protocol=PROTOCOL_VERSION,
            agents=list(AGENT_NAMES),
            topics=list(TOPICS),
            views=VIEW_NAMES,
            requests=list(REQUESTS),
        )
        self._connection = Connection(self._outbox, features, on_ready=self._on_ready, on_exit=self._end)
        services, folders_changed = Services(strict=False, patience=_LEDGER_PATIENCE), Wakeup()
        self._state = ServerState(Surroundings(services, self._connection, tasks, folders_changed))
        self._settings = SettingsMonitor(self._state)
        self._changes = ChangeMonitor(self._state, self._settings, folders_changed)
        self._dispatcher = Dispatcher(self._state, self._settings)
        self._idle_work = IdleWork(services, tasks, is_idle=lambda: self._dispatcher.is_idle)

    async def serve(self, requests: io.BufferedReader) -> None:
        """Until the server must end. Then cancel the task group, and call `exit`."""
        self._changes.start(self._tasks)
        self._tasks.start_soon(self._end_on_signals)
        self._tasks.start_soon(self._keep_ticking)
        threading.Thread(target=self._listen, args=(requests,), daemon=True).start()
        await self._ended.wait()
        if self._is_input_over:
            await self._dispatcher.wait_for_answers(_TIME_FOR_LAST_ANSWERS)
        self._dispatcher.cancel_all()
        await self._dispatcher.wait_for_answers(_TIME_TO_CANCEL)

    async def exit(self) -> NoReturn:
        for number in _ENDING_SIGNALS:
            signal.signal(number, signal.SIG_IGN)  # A second one must not cut the saving short.
        try:
            await self._state.close()
        except Exception:
            log.exception("The ledger could not be brought up to date")
        finally:
            self._outbox.close()
            # An ordinary exit would wait for the threads that are blocked on the input and on the watches.
            os._exit(self._exit_status)

    def _end(self, exit_status: int) -> None:
        if not self._ended.is_set():
            self._exit_status = exit_status
            self._ended.set()

    def _end_of_input(self) -> None:
        self._is_input_over = not self._ended.is_set()
        self._end(0)

    def _on_ready(self) -> None:
        self._settings.report_problems()
        if self._connection.options.status_progress:
            self._tasks.start_soon(show_status, self._state)

    def _listen(self, stream: io.BufferedReader) -> None:
        """It runs on a thread of its own, and stops reading while the server or the client is behind."""
        room = threading.Semaphore(_MOST_UNHANDLED_MESSAGES)

        def handle(body: bytes) -> None:
            room.release()
            if not self._ended.is_set():
                self._connection.receive(body)
                if self._connection.is_shut_down:
                    self._state.subscriptions.unsubscribe_all()

        def deliver(body: bytes) -> None:
            self._outbox.wait_below()
            room.acquire()
            self._loop.post(handle, body)

        try:
            read_messages(stream, deliver, lambda why: self._connection.refuse(None, JsonRpcInvalidRequest(why)))
        except FramingError as error:
            log.error("The input is not framed as LSP messages: %s", error)
            self._loop.post(self._connection.refuse, None, JsonRpcParseError(str(error)))
            self._loop.post(self._end, 1)
        except OSError as error:
            log.error("The input cannot be read: %s", error)
        self._loop.post(self._end_of_input)

    async def _keep_ticking(self) -> None:
        # One timer serves everything that is periodic, as the cost of waking is most of what an idle server costs.
        while True:
            await anyio.sleep(self._changes.tick_interval)
            try:
                self._end_if_client_is_gone()
                self._changes.tick()
                self._idle_work.tick()
            except Exception:
                log.exception("Looking for changes failed")

    def _end_if_client_is_gone(self) -> None:
        greeting = self._connection.greeting
        client = self._client_process or (greeting.process_id if greeting else None)
        if client and not _is_alive(client):
            log.error("The client process %d is gone", client)
            self._end(1)

    async def _end_on_signals(self) -> None:
        if sys.platform == "win32":
            # Its event loop takes no signal handlers, but does wake for these.
            for number in _ENDING_SIGNALS:
                signal.signal(number, lambda *_: self._loop.post(self._end, 0))
        else:
            with anyio.open_signal_receiver(*_ENDING_SIGNALS) as signals:
                async for _ in signals:
                    self._end(0)


async def _main(client_process: int | None) -> NoReturn:
    requests, output = take_standard_streams()
    async with anyio.create_task_group() as tasks:
        process = ServerProcess(tasks, output, client_process)
        await process.serve(requests)
        tasks.cancel_scope.cancel()
    await process.exit()


def serve(client_process: int | None) -> int:
    logging.basicConfig(stream=sys.stderr, format="costline: %(message)s")
    logging.getLogger("pygls").setLevel(logging.CRITICAL)
    return anyio.run(_main, client_process)
