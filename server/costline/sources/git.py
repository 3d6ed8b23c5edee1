"""What git's own files say about a folder. No git command is run, since a project's settings can make one run code."""

import os
import re

from msgspec import Struct

from costline.model.repository import Repository, public_remote
from costline.sources.files import read_start

_LARGEST_FILE = 1 << 18
_LONGEST_BRANCH = 512


class Checkout(Struct, frozen=True):
    repository: Repository
    git_folder: str  # Where this worktree's HEAD lies.

    def branch(self) -> str | None:
        """None when no branch is checked out."""
        head = _text(self.git_folder, "HEAD")
        branch = head.removeprefix("ref: refs/heads/")
        # A repository that keeps its references in a table has ".invalid" here.
        return branch if branch != head and branch != ".invalid" and len(branch) <= _LONGEST_BRANCH else None


def find_checkout(folder: str) -> Checkout | None:
    """The checkout that holds a folder. None if it is in none, or no longer exists."""
    if not (os.path.isabs(folder) and os.path.isdir(folder)):
        return None
    top = os.path.realpath(folder)
    while not os.path.exists(os.path.join(top, ".git")):
        if top == os.path.dirname(top):
            return None
        top = os.path.dirname(top)
    git_folder = os.path.join(top, ".git")
    if os.path.isfile(git_folder):  # A worktree or a submodule, which names its real git folder.
        git_folder = os.path.join(top, _text(git_folder).removeprefix("gitdir:").strip())
    root, shared_folder = top, git_folder
    if shared := _text(git_folder, "commondir"):  # Only a worktree has this file.
        shared_folder = os.path.normpath(os.path.join(git_folder, shared))
        is_bare = not os.path.basename(shared_folder).startswith(".")
        root = shared_folder if is_bare else os.path.dirname(shared_folder)
    root = root.encode(errors="replace").decode()  # The ledger's JSON cannot hold a name that is not UTF-8.
    return Checkout(Repository(root, _remote(_text(shared_folder, "config"))), git_folder)


def _text(*path: str) -> str:
    return read_start(os.path.join(*path), _LARGEST_FILE).decode(errors="replace").strip()


def _remote(config: str) -> str | None:
    """That of "origin", or else the first."""
    urls: dict[str, str] = {}
    remote = None
    for line in map(str.strip, config.splitlines()):
        key, _, value = line.partition("=")
        if line.startswith("["):
            section = re.match(r'\[remote\s+"(.*)"\]', line, re.IGNORECASE)
            remote = section[1] if section else None
        elif remote and key.strip().lower() == "url":
            urls.setdefault(remote, value.strip().strip('"'))
    return public_remote(urls.get("origin") or next(iter(urls.values()), None))
