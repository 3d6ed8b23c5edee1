"""Resolves a target to a chat, for the commands and the server alike."""

import os

from costline.agents import AGENT_NAMES
from costline.chats.finders import ById, Finder, Seed
from costline.chats.folder_finder import ByFolder
from costline.model.errors import UserError
from costline.protocol.chat import Target
from costline.runtime.jobs import Job
from costline.runtime.services import Services
from costline.settings.paths import local_path, real_path

_LONGEST_NAME = 4096
_SHORTEST_PART = 6  # Of an id that is given in part.


def check_target(target: Target) -> None:
    """Raises UserError."""
    names = [name for name in (target.file, target.session_id, target.cwd) if name is not None]
    if len(names) != 1:
        raise UserError("a target has exactly one of file, sessionId and cwd")
    if not names[0] or "\0" in names[0] or len(names[0]) > _LONGEST_NAME:
        raise UserError(f"a target's name has 1 to {_LONGEST_NAME} characters, none of them null")


def finder_for(services: Services, target: Target) -> Finder:
    """For a target that names a folder or a session id."""
    if target.cwd is not None:
        return ByFolder(services, local_path(target.cwd))
    return ById(services, target.session_id or "")


def resolve(services: Services, target: Target) -> Job[Seed | None]:
    """None while the target stands for no chat. Raises UserError if it is malformed."""
    check_target(target)
    if target.file is not None:
        return Seed(real_path(local_path(target.file)), agent=None)
    finder = finder_for(services, target)
    yield from finder.update()
    return finder.seed


def names_a_session_file(services: Services, path: str) -> bool:
    """Whether some agent stores sessions in files with such a name."""
    file_name = os.path.basename(path).partition("#")[0]
    return any(services.agent(name).wants(file_name) for name in AGENT_NAMES)


def typed_target(services: Services, text: str | None) -> Target:
    """What a command's TARGET argument means. With none, it is the current folder."""
    if text is not None and os.sep not in text and "/" not in text and "." not in text and not os.path.lexists(text):
        return Target(session_id=text)
    path = local_path(text or ".")
    # A project's folder may be gone, and its chats still there.
    is_gone_folder = not os.path.lexists(path) and os.sep in (text or "") and not names_a_session_file(services, path)
    return Target(cwd=path) if os.path.isdir(path) or is_gone_folder else Target(file=path)


def resolve_typed(services: Services, text: str | None) -> Job[Seed | None]:
    """Also takes the start or end of an id. None for a folder with no chat; anything else unknown raises UserError."""
    target = typed_target(services, text)
    seed = yield from resolve(services, target)
    if seed or (target.cwd and os.path.isdir(target.cwd)):
        return seed
    if target.session_id and len(target.session_id) >= _SHORTEST_PART:
        seed = yield from _by_part_of_id(services, target.session_id)
    if seed is None:
        raise UserError(f"there is no file, folder or chat called {text!r}; `costline sessions` lists the chats")
    return seed


def _by_part_of_id(services: Services, part: str) -> Job[Seed | None]:
    from costline.chats.all_chats import scan_all_chats

    trees = (yield from scan_all_chats(services)).trees
    ids = sorted({tree.root.id for tree in trees if tree.root.id.startswith(part) or tree.root.id.endswith(part)})
    if len(ids) > 1:
        raise UserError(f"{part!r} fits {len(ids)} chats, such as {ids[0]!r} and {ids[1]!r}")
    if not ids:
        return None
    tree = next(tree for tree in trees if tree.root.id == ids[0])
    return (yield from resolve(services, Target(session_id=ids[0]))) or Seed(tree.root.path, tree.agent.name)
