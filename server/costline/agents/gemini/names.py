"""What the paths of Gemini CLI's files say.

A chat is `<project>/chats/session-<time>-<start of its id>.jsonl`, and its subagents lie in `<project>/chats/<id>/`.
"""

import os

_CHATS = "chats"
_ID_IN_NAME = 8  # Characters.


def is_in_chats_folder(path: str) -> bool:
    return _CHATS in path.rsplit(os.sep, 3)[-3:-1]


def parent_id(path: str) -> str | None:
    """The chat that a subagent's file belongs to. None for any other file."""
    folders = path.rsplit(os.sep, 3)[-3:-1]
    return folders[1] if len(folders) == 2 and folders[0] == _CHATS and folders[1] != _CHATS else None


def chats_folder(path: str) -> str:
    folder = os.path.dirname(path)
    return os.path.dirname(folder) if parent_id(path) else folder


def project_root_file(path: str) -> str:
    """It holds the folder that the chat ran in."""
    return os.path.join(os.path.dirname(chats_folder(path)), ".project_root")


def stem(path: str) -> str:
    return path.rpartition(os.sep)[2].rpartition(".")[0]


def may_be_file_of(path: str, session_id: str) -> bool:
    return stem(path).endswith(session_id[:_ID_IN_NAME])
