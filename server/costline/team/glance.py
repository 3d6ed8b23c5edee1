"""Looks for changes in a second process, while this one loads the database's driver, which takes as long."""

import os
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from msgspec import DecodeError, Struct, msgpack

from costline.queries.origin import Origin


class Glance(Struct):
    """Enough of a ledger for the database to say whether it has all of it."""

    marks: list[int]
    state: str
    origin: Origin


@contextmanager
def glancing(look: Callable[[], Glance]) -> Iterator[Callable[[], Glance | None]]:
    """Gives a function that waits for the result. Enter it before any ledger is open or any thread runs.

    The result is None if `look` failed or there is no second process. A full sync then does the work, and says why.
    """
    reading, writing = os.pipe()
    process = _fork()
    if process == 0:
        try:
            signal.signal(signal.SIGINT, _interrupt_once)
            os.close(reading)
            with open(writing, "wb") as pipe:
                pipe.write(msgpack.encode(look()))
        finally:
            os._exit(0)
    os.close(writing)
    with open(reading, "rb") as result:

        def wait() -> Glance | None:
            try:
                return msgpack.decode(result.read(), type=Glance)
            except DecodeError:
                return None

        try:
            yield wait
        except BaseException:
            if process:
                # As with Ctrl-C, it keeps what it has read and takes its progress bar away.
                with suppress(ProcessLookupError):
                    os.kill(process, signal.SIGINT)
            raise
        finally:
            if process:
                with suppress(ChildProcessError):
                    os.waitpid(process, 0)


def _interrupt_once(*_: object) -> None:
    """Ctrl-C reaches the second process twice, and the repeat must not cut its cleaning up short."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    raise KeyboardInterrupt


def _fork() -> int | None:
    try:
        return os.fork() if hasattr(os, "fork") else None
    except OSError:
        return None
