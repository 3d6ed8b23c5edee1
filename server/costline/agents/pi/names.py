"""What the paths of Pi's files say."""

import os
import re
from typing import Literal

from costline.model.facts import Link

Kind = Literal["session", "meta", "transcript", "status"]

ARTIFACTS = "subagent-artifacts"
SUBAGENT_USAGE = "usage "  # Begins the stream of a `usage` entry that stands for a subagent.


def kind_of(path: str) -> Kind:
    if path.endswith(".jsonl"):
        return "transcript" if path.endswith("_transcript.jsonl") else "session"
    if path.endswith("_meta.json"):
        return "meta"
    return "status" if path.endswith("status.json") else "session"


def artifact_link(path: str) -> Link:
    """From `<runId>_<agent>[_<n>]_meta.json` or `..._transcript.jsonl`."""
    run, *middle = os.path.basename(path).split("_")[:-1]
    index = int(middle.pop()) if len(middle) > 1 and re.fullmatch("[0-9]{1,6}", middle[-1]) else 0
    return Link(run, index, "_".join(middle) or None)


def created(path: str) -> str:
    """The time that a session file's name begins with, as text that sorts. Empty if it has none."""
    found = re.match(r"\d{4}-\d\d-\d\dT[\d-]+Z(?=_)", os.path.basename(path))
    return found[0] if found else ""


def tail(path: str) -> str:
    """The end of a path that still names a session once its home has moved."""
    parts = path.replace("\\", "/").rsplit("/", 3)
    return "/".join(parts[-3:]) if parts[-1] == "session.jsonl" else parts[-1]


def run_of(path: str) -> str | None:
    """`<runId>:<n>` for a file in `<runId>/run-<n>/`, and the bare run id for one in `forks/<runId>/`."""
    *_, outer, inner, _ = ["", "", *path.rsplit(os.sep, 3)]
    if inner.startswith("run-") and inner[4:].isdecimal():
        return f"{outer}:{inner[4:]}"
    return inner if outer == "forks" else None
