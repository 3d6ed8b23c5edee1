"""Says which project a chat belongs to: one repository, wherever and however it was checked out."""

import os
import re
from collections.abc import Iterable

from costline.model.repository import Repository, project_folder


class Projects:
    """Names each project by the folder of its main checkout.

    A worktree or a subfolder is often deleted before its chat is read. What other chats showed of their repositories
    then places it: by the remote that it recorded, or by the repository that its folder lay in.
    """

    def __init__(self, repositories: Iterable[Repository]) -> None:
        checkouts = [(project_folder(each.root, each), each.remote) for each in repositories]
        self._by_remote: dict[str, str] = {}
        self._by_checkout: dict[str, str] = {}
        for folder, remote in sorted(checkouts, key=_main_checkout_first):
            name = self._by_checkout.get(folder, folder)
            self._by_checkout.setdefault(folder, self._by_remote.setdefault(remote, name) if remote else name)
        self._known: dict[tuple[str, Repository | None], str] = {}

    def of(self, cwd: str | None, repository: Repository | None) -> str | None:
        if not cwd:
            return None
        if (cwd, repository) not in self._known:
            self._known[cwd, repository] = self._find(cwd, repository)
        return self._known[cwd, repository]

    def _find(self, cwd: str, repository: Repository | None) -> str:
        folder = project_folder(cwd, repository)
        if repository:
            return self._by_checkout.get(folder) or self._by_remote.get(repository.remote or "", folder)
        above = folder
        while above and above not in self._by_checkout:
            above = above[: max(above.rfind("/"), above.rfind("\\"), 0)]
        # A home folder that is a repository, for its dotfiles, does not make one project of all that lay in it.
        return folder if above in ("", os.path.expanduser("~")) else self._by_checkout[above]

    def remotes_of(self, project: str) -> list[str]:
        return [remote for remote, folder in self._by_remote.items() if folder == project]

    def is_called(self, project: str, name: str) -> bool:
        """Whether its folder or its remote ends in `name`, such as shop or acme/shop."""
        ending = "/" + name.replace("\\", "/").strip("/").lower()
        remotes = self.remotes_of(project)
        return any(f"/{each}".replace("\\", "/").lower().endswith(ending) for each in (project, *remotes))


def _main_checkout_first(checkout: tuple[str, str | None]) -> tuple[bool, int, str, bool, str]:
    folder, remote = checkout
    return bool(re.search(r"worktrees[/\\]", folder)), len(folder), folder, remote is None, remote or ""
