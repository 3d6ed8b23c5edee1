"""What the paths that a client sends mean. The server need not run in the client's folder."""

import os

from msgspec.structs import replace

from costline.chats.targets import check_target
from costline.model.errors import UserError
from costline.protocol.chat import Target
from costline.settings.paths import local_path


def absolute_target(target: Target, workspace_folder: str | None) -> Target:
    """Raises UserError if the target is malformed."""
    check_target(target)
    if target.file is not None:
        return replace(target, file=absolute_path(target.file, workspace_folder))
    if target.cwd is None:
        return target
    folder = absolute_path(target.cwd, workspace_folder)
    # A client that meant another starting point would wait for ever for its chat.
    if _is_relative(target.cwd) and not os.path.isdir(folder):
        raise UserError(f"{target.cwd[:200]!r} is relative, and {folder[:400]!r} is no folder; give an absolute path")
    return replace(target, cwd=folder)


def absolute_path(name: str, workspace_folder: str | None) -> str:
    """A relative path starts from the workspace folder, or with none from the server's own. Raises UserError."""
    if not _is_relative(name):
        return local_path(name)
    if "://" in name:
        raise UserError(f"{name[:200]!r} is not on this machine; give an absolute path or a file:// URL")
    try:
        return os.path.abspath(os.path.join(workspace_folder or "", name))
    except OSError:
        raise UserError(f"{name[:200]!r} is relative, and the server's folder is gone; give an absolute path") from None


def _is_relative(name: str) -> bool:
    return not (name.startswith("file://") or os.path.isabs(os.path.expanduser(name)))
