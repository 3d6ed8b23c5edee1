"""What the paths of Qwen Code's files say.

A chat is `<project>/chats/<id>.jsonl`, and its subagents are `<project>/subagents/<id>/agent-<agent id>.*`.
"""

import os

DESCRIPTION = ".meta.json"

_SUBAGENT = "agent-"


def is_of_subagent(path: str) -> bool:
    return path.rpartition(os.sep)[2].startswith(_SUBAGENT)


def chat_id(path: str) -> str:
    folder, _, name = path.rpartition(os.sep)
    return os.path.basename(folder) if name.startswith(_SUBAGENT) else name.removesuffix(".jsonl")


def agent_id(path: str) -> str:
    return os.path.basename(path).removeprefix(_SUBAGENT).removesuffix(DESCRIPTION)


def chat_path(path: str) -> str:
    if not is_of_subagent(path):
        return path
    project = os.path.dirname(os.path.dirname(os.path.dirname(path)))
    return os.path.join(project, "chats", f"{chat_id(path)}.jsonl")


def subagents_folder(chat: str) -> str:
    project, found, _ = chat.rpartition(f"{os.sep}chats{os.sep}")
    return os.path.join(project if found else os.path.dirname(chat), "subagents", chat_id(chat))


def subagent_path(chat: str, agent: str) -> str:
    return os.path.join(subagents_folder(chat), f"{_SUBAGENT}{agent}.jsonl")


def totals_path(chat: str) -> str:
    """The file that holds the CLI's own total for every chat."""
    return os.path.join(chat.rpartition(f"{os.sep}projects{os.sep}")[0] or os.path.dirname(chat), "usage_record.jsonl")


def expected_chat_path(root: str, cwd: str, chat: str) -> str:
    project = "".join(character if character.isascii() and character.isalnum() else "-" for character in cwd)
    return os.path.join(root, project, "chats", f"{chat}.jsonl")
