"""The names that leave a machine. They are the same on every machine, and none is a full path."""

import os
import re
from functools import cache
from hashlib import md5

from costline.model.repository import Repository
from costline.queries.projects import Projects
from costline.render.text import clean

_LONGEST_NAME = 200
_ABSOLUTE_PATH = re.compile(r"(?:^|[\s:=/@])(?:/|~[^/]*/)|\\")
# A remote that is reached over SSH can be any folder of its host.
_FOLDER_ON_A_HOST = re.compile(r"[^/]+/(?:/|~|(?:home|users|root|srv|var|opt|mnt|media|volumes|tmp|data)/)")


def digest(text: str) -> str:
    """In place of a text that only has to be told apart from others. PostgreSQL's `md5` gives the same."""
    return md5(text.encode(errors="backslashreplace"), usedforsecurity=False).hexdigest()


@cache
def without_path(name: str) -> str:
    """A local model, for one, can be named by its file."""
    return clean(_last_part(name) if _ABSOLUTE_PATH.search(name) else name)[:_LONGEST_NAME]


def chat_name(chat_id: str) -> str:
    """A chat whose file has no header can have its path for an id."""
    return chat_id if re.fullmatch(r"\w[\w.-]{0,99}", chat_id, re.ASCII) else digest(chat_id)


def project_name(projects: Projects, cwd: str | None, repository: Repository | None) -> str | None:
    """Its remote, such as github.com/acme/shop, or else the last part of its folder."""
    folder = projects.of(cwd, repository)
    if folder is None:
        return None
    remote = (repository and repository.remote) or min(projects.remotes_of(folder), default=None)
    if not remote:
        return "~" if folder == os.path.expanduser("~") else clean(_last_part(folder))[:_LONGEST_NAME]
    remote = remote.lower()  # The large hosts ignore case, so people's clones differ in it.
    if _FOLDER_ON_A_HOST.match(remote) or "\\" in remote:
        remote = f"{remote.partition('/')[0]}/{_last_part(remote)}"
    return clean(remote)[:_LONGEST_NAME]


def _last_part(path: str) -> str:
    return re.split(r"[/\\]", path.rstrip("/\\"))[-1] or "/"
