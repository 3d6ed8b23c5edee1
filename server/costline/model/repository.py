"""Which repository a chat worked in."""

import re
from functools import lru_cache

from msgspec import Struct

_LONGEST_REMOTE = 2048
# Agents make their worktrees in these folders of the repository itself.
_WORKTREE = r"[/\\](?:\.claude[/\\]worktrees|\.worktrees)[/\\].*"
_INSIDE_WSL = r"[/\\]{2}wsl(?:\$|\.localhost)[/\\][^/\\]+(.*)"
_ON_A_DRIVE = r"(?:/mnt/([a-z])|([A-Za-z]):)([/\\].*)?"


class Repository(Struct, array_like=True, frozen=True, gc=False):
    root: str  # The main checkout's folder, also for a chat in a worktree or a subfolder.
    remote: str | None = None  # Such as "github.com/acme/shop".


def public_remote(url: str | None) -> str | None:
    """A remote's host and path. The user name, the password and the query, any of which can be a token, are dropped."""
    if not url or len(url) > _LONGEST_REMOTE:
        return None
    _, has_scheme, rest = url.strip().rpartition("://")
    # A password can hold any character, so all up to the last "@" goes.
    address = re.split(r"[?#\s]", rest.rpartition("@")[2])[0]
    found = re.fullmatch(r"([\w.-]{2,})(?::\d+)?/(.+)" if has_scheme else r"([\w.-]{2,}):/?(.+)", address)
    if found is None:
        return None  # A folder on this machine.
    return f"{found[1].lower()}/{found[2].rstrip('/').removesuffix('.git')}"


@lru_cache(maxsize=1024)  # Every status asks.
def project_folder(cwd: str, repository: Repository | None) -> str:
    """The one spelling of a chat's repository, or of its folder if the repository is not known."""
    folder = repository.root if repository else cwd
    # Compiling these patterns takes a millisecond, which most status lines can do without.
    if not repository and "worktrees" in folder:
        folder = re.sub(_WORKTREE, "", folder)
    if "wsl" in folder.lower() and (inside_wsl := re.fullmatch(_INSIDE_WSL, folder, re.IGNORECASE)):
        folder = inside_wsl[1].replace("\\", "/")
    if (folder.startswith("/mnt/") or ":" in folder) and (on_a_drive := re.fullmatch(_ON_A_DRIVE, folder)):
        drive = (on_a_drive[1] or on_a_drive[2]).upper()
        return f"{drive}:\\" + (on_a_drive[3] or "").replace("/", "\\").strip("\\")
    return folder.rstrip("/") or folder
