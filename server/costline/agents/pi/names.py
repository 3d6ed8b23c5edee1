"""What the paths of Pi's files say."""

import os
import re
from typing import Literal

from costline.model.facts import Link

Kind = Literal["session", "meta", "transcript", "status"]

ARTIFACTS = "subagent-artifacts"
SUBAGENT_USAGE = "usage "  # Begins the stream of a `usage` entry that stands for a subagent.
POOLED_USAGE = "pooled usage"  # The stream of what tintinweb's extension reports for all of a chat's children.
WORKFLOW = "wf_"  # Begins the id of a run of that extension's workflows.
# The type of an entry from costline's extension. After it, a tool's `usage` can repeat calls that usage files hold.
MAY_REPEAT = b"costline-usage-files"

# OpenClaw renames a session that is over by adding one of these and a time.
_ARCHIVE_ENDINGS = (".jsonl.reset.", ".jsonl.deleted.")


def is_wanted(file_name: str) -> bool:
    if file_name.endswith((".jsonl", "_meta.json")):
        return True
    return any(ending in file_name for ending in _ARCHIVE_ENDINGS)


def kind_of(path: str) -> Kind:
    if path.endswith(".jsonl"):
        return "transcript" if path.endswith("_transcript.jsonl") else "session"
    if path.endswith("_meta.json"):
        return "meta"
    return "status" if path.endswith("status.json") else "session"


def is_usage_file(path: str) -> bool:
    """costline's extension keeps one for each session whose calls are in no file of its chat. It has no words."""
    return os.path.basename(os.path.dirname(path)) == "costline-usage"


def artifact_link(path: str) -> Link:
    """From `<runId>_<agent>[_<n>]_meta.json` or `..._transcript.jsonl`."""
    run, *agent_words = os.path.basename(path).split("_")[:-1]
    index = 0
    if len(agent_words) > 1 and re.fullmatch("[0-9]{1,6}", agent_words[-1]):
        index = int(agent_words.pop())
    return Link(run=run, index=index, name="_".join(agent_words) or None)


def id_in_name(path: str) -> str | None:
    """From `<time>_<id>.jsonl`."""
    found = re.search(r"\dZ_([^/\\]+)\.jsonl$", path)
    return found[1] if found else None


def id_without_header(path: str) -> str | None:
    """The best name for a session whose file no longer says who it is."""
    leading_uuid = re.match(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", os.path.basename(path))
    return id_in_name(path) or (leading_uuid[0] if leading_uuid else run_of(path))


def created(path: str) -> str:
    """The time that a session file's name begins with, as text that sorts. Empty if it has none."""
    found = re.match(r"\d{4}-\d\d-\d\dT[\d-]+Z(?=_)", os.path.basename(path))
    return found[0] if found else ""


def portable_name(path: str) -> str:
    """The end of a path, which still names a session once its home has moved."""
    names = path.replace("\\", "/").rsplit("/", 3)
    return "/".join(names[-3:]) if names[-1] == "session.jsonl" else names[-1]


def run_of(path: str) -> str | None:
    """`<runId>:<n>` for a file in `<runId>/run-<n>/`, and the bare run id for one in `forks/<runId>/`."""
    names = path.rsplit(os.sep, 3)
    if len(names) < 3:
        return None
    outer, inner = names[-3], names[-2]
    if inner.startswith("run-") and inner[4:].isdecimal():
        return f"{outer}:{inner[4:]}"
    return inner if outer == "forks" else None


def tintinweb_run(agent_id: str) -> str:
    """The child's own file has only the start of its id."""
    return "#" + agent_id[:8]


def is_tintinweb_run(run: str) -> bool:
    return run.startswith("#")
