"""What the sources that are whole files have in common: stamps, safe opening and creation times."""

import io
import os
import stat
import sys

from costline.sources.source import Stamp

NOT_A_FILE = "not a regular file"


def stamp_of(file: str | int) -> Stamp:
    """Of a path or an open descriptor. Raises OSError unless it is a regular file."""
    status = os.stat(file)
    if not stat.S_ISREG(status.st_mode):
        raise OSError(NOT_A_FILE)
    # On Windows a path and its descriptor give different change times (python/cpython#157671).
    changed = 0 if sys.platform == "win32" else status.st_ctime_ns
    # Inodes on Windows can be 128 bits wide.
    inode = status.st_ino & ((1 << 63) - 1)
    return Stamp(status.st_size, status.st_mtime_ns, changed, inode)


def stamp_unless_gone(path: str) -> Stamp | None:
    """Raises OSError if the file may be there and cannot be looked at."""
    try:
        return stamp_of(path)
    except (FileNotFoundError, NotADirectoryError):
        return None


def stamp_if_any(path: str) -> Stamp | None:
    try:
        return stamp_of(path)
    except OSError:
        return None


def _open_without_waiting(path: str, flags: int) -> int:
    return os.open(path, flags | getattr(os, "O_NONBLOCK", 0))


def open_regular_file(path: str) -> io.BufferedReader:
    """Raises OSError for anything else. An ordinary `open` of a named pipe would wait for a writer."""
    file = open(path, "rb", opener=_open_without_waiting)  # noqa: SIM115
    if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
        file.close()
        raise OSError(NOT_A_FILE)
    return file


def read_start(path: str, size: int) -> bytes:
    """At most `size` bytes of a regular file. Empty if it cannot be read."""
    try:
        with open_regular_file(path) as file:
            return file.read(min(size, os.fstat(file.fileno()).st_size))
    except (OSError, ValueError):
        return b""


def birth_time(path: str) -> int:
    """When the file was created, in nanoseconds; its modification time where the system does not say."""
    status = os.stat(path)
    if sys.platform == "win32":
        return status.st_ctime_ns
    if sys.platform == "linux":
        # Python does not expose statx(2), the only call that gives the time on Linux.
        import ctypes
        import struct

        working_folder, birth_bit, birth_offset = -100, 0x800, 80
        result = ctypes.create_string_buffer(256)
        statx = getattr(ctypes.CDLL(None), "statx", None)
        failed = statx is None or statx(working_folder, os.fsencode(path), 0, birth_bit, result)
        if not failed and struct.unpack_from("I", result)[0] & birth_bit:
            seconds, nanoseconds = struct.unpack_from("qI", result, birth_offset)
            return int(seconds * 10**9 + nanoseconds)
    return int(getattr(status, "st_birthtime", status.st_mtime) * 10**9)
