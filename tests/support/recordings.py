"""The cases in tests/recordings, and how to hold costline's figures against a truth."""

import json
import time
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path

FOLDER = Path(__file__).parent.parent / "recordings"
CLAUDE_SAMPLES = FOLDER / "claude" / "_samples"

_WIRE_NAMES = {
    "calls": "calls",
    "input": "input",
    "output": "output",
    "cache_read": "cacheRead",
    "cache_write": "cacheWrite",
}
_USD_TOLERANCE = 1e-9  # Pi records binary floats.


@dataclass(frozen=True)
class Recording:
    name: str  # "claude/plain"

    def __str__(self):
        return self.name

    @cached_property
    def truth(self):
        return json.loads((FOLDER / self.name / "truth.json").read_bytes())

    @property
    def roots(self):
        """The truth of each chat."""
        return self.truth["roots"]

    def files(self, home):
        """Each file's path and content as they would be under `home`."""
        source = FOLDER / self.name / "home"
        paths = sorted(path for path in source.rglob("*") if path.is_file())
        files = {home / path.relative_to(source): path.read_bytes() for path in paths}
        if self.truth["agent"] != "pi":
            return files
        # Pi links its files by absolute path.
        old, new = self.truth["home"].encode(), json.dumps(home.as_posix(), ensure_ascii=False)[1:-1].encode()
        return {path: data.replace(old, new) for path, data in files.items()}

    def chat_files(self, home):
        return [home / root["file"] for root in self.roots]

    def lay_out(self, home):
        """Write the case into `home`, and return the file of each chat."""
        for path, data in self.files(home).items():
            append(path, data)
        return self.chat_files(home)

    def trickle(self, home, rng):
        """Write the case as running agents might: the files interleaved, and their lines cut at any byte."""
        pending = []
        for path, data in self.files(home).items():
            is_appended = path.suffix in (".jsonl", ".record") and len(data) > 8
            cuts = sorted(rng.sample(range(1, len(data)), 5)) if is_appended else []
            pending.append([(path, data[start:end]) for start, end in pairwise([0, *cuts, len(data)])])
        while pending := [pieces for pieces in pending if pieces]:
            append(*rng.choice(pending).pop(0))
            time.sleep(0.004)  # A reader should get to see the pieces apart.


def recordings(agent="*"):
    """For `pytest.mark.parametrize("recording", recordings(), ids=str)`."""
    truths = sorted(FOLDER.glob(f"{agent}/*/truth.json"))
    return [Recording(truth.parent.relative_to(FOLDER).as_posix()) for truth in truths]


def append(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        file.write(data)


def totals_faults(totals, truth):
    """How a Totals differs from a truth's `direct`, `inclusive` or `all`."""
    faults = [
        f"{wire} is {totals[wire]}, not {truth[name]}"
        for name, wire in _WIRE_NAMES.items()
        if totals[wire] != truth[name]
    ]
    usd, true_usd = totals["usd"], truth["usd"]
    if (usd is None) != (true_usd is None) or abs((usd or 0) - float(true_usd or 0)) > _USD_TOLERANCE:
        faults.append(f"usd is {usd}, not {true_usd}")
    return faults


def summary_faults(summary, root):
    """How a Summary differs from the truth of its chat."""
    faults = [f"{key}.{fault}" for key in ("direct", "inclusive") for fault in totals_faults(summary[key], root[key])]
    if summary["subagents"] != root["subagents"]:
        faults.append(f"subagents is {summary['subagents']}, not {root['subagents']}")
    return faults
