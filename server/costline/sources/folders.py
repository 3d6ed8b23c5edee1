"""Lists folders."""

import os
import time
from collections.abc import Callable

from msgspec import Struct

_TIME_RESOLUTION = 2 * 10**9  # Nanoseconds. Some file systems keep modification times no finer than this.


class FolderContents(Struct, array_like=True, gc=False):
    """What one folder held. It still does while its modification time is the same."""

    modified: int
    files: list[str]
    subfolders: list[str]


class Listing:
    """The wanted files in a folder that has no links in its own path.

    Links are resolved, so that a file has one path however it is reached.
    """

    def __init__(
        self,
        folder: str,
        deep: bool,
        wanted: Callable[[str], bool],
        skip_beside: str | None = None,
        remembered: dict[str, FolderContents] | None = None,
    ) -> None:
        """A subfolder is not entered if its name with `skip_beside` after it is that of a file beside it.

        A folder in `remembered` is not listed again unless it has changed.
        """
        self.files: list[str] = []
        self.linked_folders: set[str] = set()  # The folders that links lead to.
        self.skipped_folders: set[str] = set()
        self.unlisted: dict[str, str] = {}  # With the reason.
        self._settled: dict[str, FolderContents] = {}  # Filled in only if `remembered` is given.
        self._deep, self._wanted, self._entered = deep, wanted, {folder}
        pending = [folder]
        while pending:
            current = pending.pop()
            try:
                files, subfolders = self._list(current)[:2] if remembered is None else self._recall(current, remembered)
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError as error:
                self.unlisted[current] = error.strerror or str(error)
                continue
            self.files += files
            if skip_beside and subfolders:
                self.skipped_folders |= {path.removesuffix(skip_beside) for path in files}.intersection(subfolders)
                subfolders = [path for path in subfolders if path not in self.skipped_folders]
            if deep:
                pending += subfolders

    def to_remember(self, without: set[str]) -> dict[str, FolderContents]:
        """The folders that need not be listed again until they change, less these files and the skipped subfolders."""
        left_out = without | self.skipped_folders
        remembered = dict(self._settled)
        for folder in set(map(os.path.dirname, left_out)).intersection(remembered):
            contents = remembered[folder]
            files = [path for path in contents.files if path not in left_out]
            subfolders = [path for path in contents.subfolders if path not in left_out]
            remembered[folder] = FolderContents(contents.modified, files, subfolders)
        return remembered

    def _recall(self, folder: str, remembered: dict[str, FolderContents]) -> tuple[list[str], list[str]]:
        modified, contents = os.stat(folder).st_mtime_ns, remembered.get(folder)
        if contents is None or contents.modified != modified:
            files, subfolders, has_links = self._list(folder)
            # What a link leads to can change, and so can a folder within the same tick of its clock.
            if has_links or abs(time.time_ns() - modified) < _TIME_RESOLUTION:
                return files, subfolders
            contents = FolderContents(modified, files, subfolders)
        self._settled[folder] = contents
        return contents.files, contents.subfolders

    def _list(self, folder: str) -> tuple[list[str], list[str], bool]:
        """Its files and subfolders, and whether it holds any link."""
        files: list[str] = []
        subfolders: list[str] = []
        has_links = False
        with os.scandir(folder) as entries:
            for entry in entries:
                if entry.is_symlink():
                    has_links = True
                    self._follow(entry, files, subfolders)
                elif entry.is_dir():
                    subfolders.append(entry.path)
                elif self._wanted(entry.name):
                    files.append(entry.path)
        return files, subfolders, has_links

    def _follow(self, link: os.DirEntry[str], files: list[str], subfolders: list[str]) -> None:
        path = os.path.realpath(link.path)
        # A link to a folder above this one would take in everything around it.
        leads_upward = link.path.startswith(path.rstrip(os.sep) + os.sep)
        if os.path.isfile(path) and self._wanted(link.name):
            self.linked_folders.add(os.path.dirname(path))
            files.append(path)
        elif self._deep and os.path.isdir(path) and path not in self._entered and not leads_upward:
            self.linked_folders.add(path)
            self._entered.add(path)
            subfolders.append(path)
