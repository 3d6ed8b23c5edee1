"""What the paths that a client sends mean. The server need not run in the client's folder."""

import os

from msgspec.structs import replace

from costline.chats.targets import check_target, local_path
from costline.model.errors import UserError
from costline.protocol.chat import Target


def absolute_target(target: Target, workspace_folder: str | None) -> Target:
    """Raises UserError if the target is malformed."""
    check_target(target)
    if target.file is not None:
        return replace(target, file=absolute_path(target.file, workspace_folder))
    if target.cwd is not None:
        return replace(target, cwd=absolute_path(target.cwd, workspace_folder))
    return target


def absolute_path(name: str, workspace_folder: str | None) -> str:
    """A relative path starts from the workspace folder, or with none from the server's own.

    It must exist, since a client that meant another starting point would otherwise wait for ever for its chat.
    """
    if name.startswith("file:") or os.path.isabs(os.path.expanduser(name)):
        return local_path(name)
    try:
        path = os.path.abspath(os.path.join(workspace_folder or "", name))
    except OSError:
        raise UserError(f"{name[:200]!r} is relative, and the server's folder is gone; give an absolute path") from None
    if not os.path.exists(path):
        raise UserError(f"{name[:200]!r} is relative, and there is nothing at {path[:400]!r}; give an absolute path")
    return path
