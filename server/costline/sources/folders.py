"""Lists folders."""

import os
import sys
from collections.abc import Callable


class Listing:
    """The wanted files in a folder that has no links in its own path.

    Links are resolved, so that a file has one path however it is reached.
    """

    def __init__(self, folder: str, deep: bool, wanted: Callable[[str], bool], shun: str | None = None) -> None:
        """A subfolder is not entered if its name with `shun` after it is that of a file beside it."""
        self.files: list[str] = []
        self.linked: set[str] = set()  # The folders that links lead to.
        self.shunned: set[str] = set()
        self.unlisted: dict[str, str] = {}  # With the reason.
        pending, entered = [folder], {folder}
        while pending:
            start, subfolders = len(self.files), []
            try:
                with os.scandir(current := pending.pop()) as entries:
                    for entry in entries:
                        if entry.is_symlink():
                            subfolders += self._follow(entry, deep, wanted, entered)
                        elif entry.is_dir():
                            subfolders.append(entry.path)
                        elif wanted(entry.name):
                            self.files.append(entry.path)
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError as error:
                self.unlisted[current] = error.strerror or str(error)
            if shun and subfolders:
                self.shunned |= {path.removesuffix(shun) for path in self.files[start:]}.intersection(subfolders)
                subfolders = [path for path in subfolders if path not in self.shunned]
            pending += subfolders if deep else ()

    def _follow(
        self, link: os.DirEntry[str], deep: bool, wanted: Callable[[str], bool], entered: set[str]
    ) -> list[str]:
        """The folder to enter, if any."""
        path = os.path.realpath(link.path)
        if os.path.isfile(path) and wanted(link.name):
            self.linked.add(os.path.dirname(path))
            self.files.append(path)
        # A link to a folder above this one would take in everything around it.
        elif deep and os.path.isdir(path) and path not in entered and not _above(path, link.path):
            self.linked.add(path)
            entered.add(path)
            return [path]
        return []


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
