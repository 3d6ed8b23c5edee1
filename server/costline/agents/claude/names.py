"""What the paths of Claude Code's files say, and the ids in them."""

import os
from functools import cache
from typing import Literal

Kind = Literal["chat", "subagent", "meta", "record"]

RECORD = "calls.jsonl.record"

# A subagent's file is marked with the ids of the tool calls that start its own subagents. A chat's file has marks
# that begin with one of these.
ANCHOR = "@"  # A line at which an unmarked copy of the chat could start. Alone, it is any compaction's line.
PROJECT = "project:"  # The name of a project folder that the chat may once have been in.

_SUBAGENTS = f"{os.sep}subagents{os.sep}"
_SHORTEST_UNIQUE_ID = 20


def kind_of(path: str) -> Kind:
    name = path.rpartition(os.sep)[2]
    if name.startswith("agent-"):
        return "meta" if name.endswith(".meta.json") else "subagent"
    return "record" if name == RECORD else "chat"


def chat_path(path: str) -> str | None:
    """The chat file that a file belongs to. None for a subagent that lies beside its chat, as they once did."""
    kind = kind_of(path)
    if kind == "chat":
        return path
    stem, found, _ = path.rpartition(_SUBAGENTS)
    return stem + ".jsonl" if found else None


def session_id(path: str) -> str | None:
    name = (chat_path(path) or "").rpartition(os.sep)[2].removesuffix(".jsonl")
    return name if len(name) == 36 and name.count("-") == 4 else None


def agent_id(path: str) -> str:
    return path.rpartition(os.sep)[2].removeprefix("agent-").removesuffix(".jsonl").removesuffix(".meta.json")


def workflow_run(path: str) -> str | None:
    """For the file of a workflow's agent."""
    _, found, below = path.rpartition(f"{_SUBAGENTS}workflows{os.sep}")
    return below.partition(os.sep)[0] if found else None


def may_be_reused(key: str) -> bool:
    """Whether a call's message id is too short to be unique, like the `chatcmpl-123` that some gateways give."""
    return len(key.partition(":")[0] if ":" in key else key) < _SHORTEST_UNIQUE_ID


def description_path(subagent_path: str) -> str:
    return subagent_path.removesuffix(".jsonl") + ".meta.json"


@cache
def project_name(cwd: str) -> str:
    return "".join(character if character.isascii() and character.isalnum() else "-" for character in cwd)
