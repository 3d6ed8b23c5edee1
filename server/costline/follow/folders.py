"""Lists folders."""

import os
import sys
from collections.abc import Callable


def list_files(
    folder: str, deep: bool, wanted: Callable[[str], bool], linked: set[str], unlisted: dict[str, str]
) -> list[str]:
    """Wanted files in a folder that has no links in its own path.

    Links are resolved, so that a file has one path however it is reached; the folders that they
    lead to are added to `linked`. Folders that cannot be listed go in `unlisted`, with the reason.
    """
    found, pending = [], [folder]
    seen = {folder}
    while pending:
        try:
            with os.scandir(current := pending.pop()) as entries:
                for entry in entries:
                    if entry.is_symlink():
                        path = os.path.realpath(entry.path)
                        if os.path.isfile(path) and wanted(entry.name):
                            linked.add(os.path.dirname(path))
                            found.append(path)
                        # A link to a folder above this one would take in everything around it.
                        elif deep and os.path.isdir(path) and path not in seen and not _above(path, entry.path):
                            linked.add(path)
                            seen.add(path)
                            pending.append(path)
                    elif entry.is_dir():
                        if deep:
                            pending.append(entry.path)
                    elif wanted(entry.name):
                        found.append(entry.path)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError as error:
            unlisted[current] = error.strerror or str(error)
    return found


def _above(folder: str, path: str) -> bool:
    return path.startswith(folder.rstrip(os.sep) + os.sep)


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
