"""The cases in tests/recordings, and how to hold costline's figures against a truth."""

import gzip
import io
import json
import tarfile
import time
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from pathlib import Path

from tests.support import databases
from tests.support.zstd import decompress

FOLDER = Path(__file__).parent.parent / "recordings"
CLAUDE_SAMPLES = FOLDER / "claude" / "_samples"

_WIRE_NAMES = {
    "calls": "calls",
    "input": "input",
    "output": "output",
    "cache_read": "cacheRead",
    "cache_write": "cacheWrite",
}
_SHARES = "direct", "inclusive"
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

    @cached_property
    def _stored(self):
        """Each file's content by its path in the home folder. A case is either a folder or an archive of one."""
        archive, folder = FOLDER / self.name / "home.tar.zst", FOLDER / self.name / "home"
        if not archive.exists():
            paths = sorted(path for path in folder.rglob("*") if path.is_file())
            return {path.relative_to(folder): path.read_bytes() for path in paths}
        with tarfile.open(fileobj=io.BytesIO(decompress(archive.read_bytes()))) as members:
            files = [(Path(member.name), members.extractfile(member).read()) for member in members if member.isfile()]
        return dict(sorted(files))

    @cached_property
    def writes(self):
        """The agent's own transactions, if they were recorded."""
        path = FOLDER / self.name / "writes.sql.gz"
        return gzip.decompress(path.read_bytes()).decode().splitlines() if path.exists() else None

    @property
    def deletes_rows(self):
        """If so, whoever follows it live sees calls that a later reader finds only in a total, or not at all."""
        return any("DELETE FROM" in transaction for transaction in self.writes or ())

    def files(self, home):
        """Each file's path and content as they would be under `home`. A stored `x.db.sql` is a dump of `x.db`."""
        files = {}
        for path, data in self._stored.items():
            if path.suffix == ".sql":
                files[home / path.with_suffix("")] = databases.from_dump(data.decode())
            else:
                files[home / path] = data
        if self.truth["agent"] != "pi":
            return files
        # Pi links its files by absolute path.
        old, new = self.truth["home"].encode(), json.dumps(home.as_posix(), ensure_ascii=False)[1:-1].encode()
        return {path: data.replace(old, new) for path, data in files.items()}

    def chat_files(self, home):
        """The source of each chat: a file, or `<database>#<id>`."""
        return [
            home / (f"{root['file']}#{root['session_id']}" if root["file"].endswith(".db") else root["file"])
            for root in self.roots
        ]

    def lay_out(self, home):
        """Write the case into `home`, and return the source of each chat."""
        for path, data in self.files(home).items():
            append(path, data)
        return self.chat_files(home)

    def arrive(self, home, rng, cuts):
        """Write the case as running agents might, and yield the file that each step has changed.

        The files are interleaved. `cuts(path, data)` says at which bytes a file is cut, and a database arrives by
        its transactions.
        """
        files, pending = self.files(home), []
        with ExitStack() as stack:
            for path, data in files.items():
                if path.suffix == ".db":
                    writer, log = stack.enter_context(databases.Writer(path)), Path(f"{path}-wal")
                    transactions = self.writes or databases.row_by_row(data, files.get(log))
                    pending.append([(log, partial(writer.run, transaction)) for transaction in transactions])
                elif path.suffix != ".db-wal":
                    pieces = [data[start:end] for start, end in pairwise([0, *sorted(cuts(path, data)), len(data)])]
                    pending.append([(path, partial(append, path, piece)) for piece in pieces])
            while pending := [steps for steps in pending if steps]:
                changed, write = rng.choice(pending).pop(0)
                write()
                yield changed

    def trickle(self, home, rng):
        """Write the case slowly enough for a server to see the pieces apart, with lines cut at any byte."""

        def cuts(path, data):
            is_appended = path.suffix in (".jsonl", ".record") and len(data) > 8
            return rng.sample(range(1, len(data)), 5) if is_appended else []

        for _ in self.arrive(home, rng, cuts):
            time.sleep(0.004)

    def live_faults(self, summary, root):
        """Like `summary_faults`, for a chat that was followed while it was written."""
        if self.deletes_rows:
            # An undone call that was seen counts as a call. Read later, it is only in the tokens and the dollars.
            seen = {key: summary[key] | {"calls": min(summary[key]["calls"], root[key]["calls"])} for key in _SHARES}
            summary = summary | seen
        return summary_faults(summary, root)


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
    faults = [f"{key}.{fault}" for key in _SHARES for fault in totals_faults(summary[key], root[key])]
    if summary["subagents"] != root["subagents"]:
        faults.append(f"subagents is {summary['subagents']}, not {root['subagents']}")
    return faults
