"""Lists folders."""

import os
from collections.abc import Callable


class Listing:
    """The wanted files in a folder that has no links in its own path.

    Links are resolved, so that a file has one path however it is reached.
    """

    def __init__(self, folder: str, deep: bool, wanted: Callable[[str], bool], skip_beside: str | None = None) -> None:
        """A subfolder is not entered if its name with `skip_beside` after it is that of a file beside it."""
        self.files: list[str] = []
        self.linked_folders: set[str] = set()  # The folders that links lead to.
        self.skipped_folders: set[str] = set()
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
            if skip_beside and subfolders:
                self.skipped_folders |= {path.removesuffix(skip_beside) for path in self.files[start:]}.intersection(
                    subfolders
                )
                subfolders = [path for path in subfolders if path not in self.skipped_folders]
            pending += subfolders if deep else ()

    def _follow(
        self, link: os.DirEntry[str], deep: bool, wanted: Callable[[str], bool], entered: set[str]
    ) -> list[str]:
        """The folder to enter, if any."""
        path = os.path.realpath(link.path)
        if os.path.isfile(path) and wanted(link.name):
            self.linked_folders.add(os.path.dirname(path))
            self.files.append(path)
        # A link to a folder above this one would take in everything around it.
        elif deep and os.path.isdir(path) and path not in entered and not _above(path, link.path):
            self.linked_folders.add(path)
            entered.add(path)
            return [path]
        return []


def _above(folder: str, path: str) -> bool:
    return path.startswith(folder.rstrip(os.sep) + os.sep)
