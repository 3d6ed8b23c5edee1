"""Divides a recording's files among machines, and holds the team's total against that of one home with them all.

The two must be equal, or else the team's must be a floor and no more. `Teams.verdict` has one exception.
One home can count twice too, so it is held against a home with every file whole.
To try every recording and case:

    python -m tests.team.splits [PART_OF_A_NAME ...]
"""

import contextlib
import os
import random
import re
import shutil
import sys
import tempfile
from collections import Counter
from functools import cache
from itertools import combinations
from pathlib import Path
from unittest import mock

from costline.protocol.report import ReportParams
from costline.queries.report import report, report_of
from costline.runtime.jobs import finish
from costline.runtime.services import Services
from costline.team.selection import TeamSelection
from costline.team.sync import sync
from tests.support import databases
from tests.support.recordings import append, recordings
from tests.support.sidecar import environment
from tests.team.postgres import running_server
from tests.test_cases import CASES

EQUAL, LOWER = "equal", "lower"
WHOLE = 4  # A file's age is how many quarters of it have been written.
_FIGURES = ("usd", "calls", "input", "output", "cache_read", "cache_write")
_FLOORS = ("floor", "estimatedFloor", "unpriced", "absent")
# Settings, Qwen Code's totals at exit, and the pieces of OpenCode's sessions, which are read only with their session.
_IN_COMMON = re.compile(r"\.toml$|/usage_record\.jsonl$|/storage/(session/)?(message|part)/")
_PI_STRAYS = frozenset(("subagent-artifacts", "subagent-sessions"))
_BY_AGENT = ReportParams(by=["agent"])
_ROUNDING = 1e-9  # Pi records binary floats.


class Files:
    """What a machine has of them is a holding: a frozenset of paths, each with its age."""

    def __init__(self, contents, writes=None):
        self._contents, self._writes = contents, writes
        # Every machine has the files that hold no calls and speak of all chats, or of a session that it may lack.
        self._common = [path for path in contents if _IN_COMMON.search(path.as_posix())]
        # A database's log goes where the database goes.
        self.paths = [path for path in contents if path not in self._common and path.suffix != ".db-wal"]

    def write(self, holding):
        for path, age in (*holding, *((path, WHOLE) for path in self._common)):
            data, log = self._contents[path], Path(f"{path}-wal")
            for old in (path, log, Path(f"{path}-shm")):
                old.unlink(missing_ok=True)
            if age == WHOLE:
                append(path, data)
                if log in self._contents:
                    append(log, self._contents[log])
            elif path.suffix == ".db":
                transactions = self._writes or databases.row_by_row(data, self._contents.get(log))
                with databases.Writer(path) as writer:
                    for transaction in _start_of(transactions, age):
                        writer.run(transaction)
            else:
                append(path, b"".join(_start_of(data.splitlines(keepends=True), age)))

    def named(self, holding):
        """Files go by their places among the sorted paths."""
        places = sorted((self.paths.index(path), age) for path, age in holding)
        return " ".join(f"{place}" if age == WHOLE else f"{place}({age}/{WHOLE})" for place, age in places)

    def splits(self, random_ones=0):
        """Each is a tuple of holdings, one for each machine. Without random ones, all files are whole."""
        splits = (tuple(dict.fromkeys(filter(None, split))) for split in self._splits(random_ones))
        return list(dict.fromkeys(filter(None, splits)))

    def _splits(self, random_ones):
        rng = random.Random(0)
        everything = frozenset((path, WHOLE) for path in self.paths)
        alone = [frozenset([file]) for file in sorted(everything)]
        yield alone
        for one in alone:
            yield [one, everything]
            yield [one, everything - one]
            yield [everything - one, everything]
        if not random_ones:
            return
        pairs = list(combinations(alone, 2))
        yield from map(list, rng.sample(pairs, min(len(pairs), random_ones)))
        growing = [path for path in self.paths if path.suffix in (".jsonl", ".record", ".db")]
        for age in range(1, WHOLE):
            yield [frozenset((path, age if path in growing else WHOLE) for path in self.paths), everything]
            for path in growing:
                older, others = frozenset([(path, age)]), everything - {(path, WHOLE)}
                yield [older, everything]
                yield [older, others]
                yield [older | others, everything - others]

        def any_age(path):
            return rng.randrange(1, WHOLE) if path in growing and rng.random() < 0.3 else WHOLE

        holdings = [frozenset((path, any_age(path)) for path in self.paths if rng.random() < 0.5) for _ in range(10)]
        for _ in range(random_ones):
            yield rng.sample(holdings, rng.choice((2, 3)))


def _start_of(pieces, age):
    return pieces[: max(len(pieces) * age // WHOLE, 1)]


def files_of_recording(recording, home):
    return Files(recording.files(home), recording.writes)


def files_in(home):
    return Files({path: path.read_bytes() for path in sorted(home.rglob("*")) if path.is_file()})


def files_of_case(case, home):
    sources = sorted(path for path in (case / "home").rglob("*") if path.is_file())
    contents = {home / path.relative_to(case / "home"): path.read_bytes() for path in sources}
    return Files({path: data.replace(b"/home/dev/.", bytes(home) + b"/.") for path, data in contents.items()})


@contextlib.contextmanager
def _machine(home):
    """All machines have the same home folder, one after the other."""
    shutil.rmtree(home, ignore_errors=True)
    home.mkdir()
    with mock.patch.dict(os.environ, environment(home), clear=True):
        yield


def _services():
    return contextlib.closing(Services(is_brief=True))


class Teams:
    """Teams of machines that have some of these files. Each holding is read and synced only once."""

    def __init__(self, files, home, sql):
        self._files, self._home, self._sql = files, home, sql
        self._ledger_of = cache(self._sync)
        self._total_of_one_home = cache(self._report)
        sql.execute("DROP SCHEMA IF EXISTS costline CASCADE; DROP TABLE IF EXISTS pg_temp.sent")

    def verdict(self, split):
        """EQUAL, LOWER, or else what is wrong."""
        team, one_home = self.total(split), self._total_of_one_home(*_in_one_home(split))
        is_floor, least = team.label in _FLOORS, one_home
        if not is_floor and _exceeds(one_home, team):
            totals = (self._total_of_one_home(*_in_one_home(each)) for each in _without_strays(split))
            least = min(one_home, *totals, key=lambda total: total.usd or 0)
        # A database can lose rows, so an older one may have more.
        if not any(path.suffix == ".db" for path in self._files.paths):
            whole = self._total_of_one_home(frozenset((path, WHOLE) for path in self._files.paths))
            if _exceeds(one_home, whole):
                return f"one home's {_described(one_home)} is more than {_described(whole)} of the whole files"
        if _exceeds(team, one_home):
            return f"{_described(team)} is more than {_described(one_home)}"
        if not is_floor and _exceeds(least, team):
            return f"{_described(team)} is less than {_described(least)}"
        if not is_floor and least is one_home and one_home.label in _FLOORS:
            return f"{_described(team)} is no floor"
        return LOWER if _exceeds(one_home, team) else EQUAL

    def leaves_no_trace(self, split):
        """Whether removing the first machine's rows leaves what the others give alone, in the reverse order."""
        return self.total(split, removed=split[0]) == self.total(split[:0:-1])

    def _sync(self, holding):
        """Its rows are put aside, for the teams that it will be in."""
        with _machine(self._home):
            self._files.write(holding)
            with _services() as services:
                finish(sync(services, self._sql))
        self._sql.execute("""CREATE TEMP TABLE IF NOT EXISTS sent (LIKE costline.held_calls);
            WITH taken AS (DELETE FROM costline.held_calls RETURNING *) INSERT INTO sent TABLE taken""")
        return self._sql.execute("SELECT max(id) FROM costline.ledgers").fetchone()[0]

    def _report(self, *holdings):
        with _machine(self._home):
            for holding in holdings:
                self._files.write(holding)
                with _services() as services:
                    total = finish(report(services, _BY_AGENT)).total
        return total

    def total(self, split, removed=None):
        sql, ledgers = self._sql, list(map(self._ledger_of, split))
        with sql.transaction(force_rollback=True), _machine(self._home), _services() as services:
            sql.execute("DELETE FROM costline.ledgers WHERE id <> ALL(%s::int[])", [ledgers])
            sql.execute("SET CONSTRAINTS ALL IMMEDIATE")
            for ledger in ledgers:
                sql.execute("INSERT INTO costline.held_calls SELECT * FROM sent WHERE ledger = %s", [ledger])
            if removed:
                sql.execute("DELETE FROM costline.ledgers WHERE id = %s", [self._ledger_of(removed)])
            selection = TeamSelection(services, sql, _BY_AGENT)
            selection.load(_BY_AGENT.by, selection.period)
            return finish(report_of(selection, _BY_AGENT.by)).total


def _in_one_home(split):
    """It has the newest of each file. It has also seen the older databases, since those can lose rows."""
    files = sorted(frozenset().union(*split))
    older = [frozenset([file]) for file in files if file[0].suffix == ".db" and file[1] < dict(files)[file[0]]]
    return *older, frozenset(dict(files).items())


def _without_strays(split):
    """Some of Pi's files count only beside a chat that names them. This leaves them out on each machine, and on all."""
    stripped = [frozenset(file for file in holding if _PI_STRAYS.isdisjoint(file[0].parts)) for holding in split]
    yield stripped
    for place, holding in enumerate(stripped):
        yield [*split[:place], holding, *split[place + 1 :]]


def _exceeds(total, other):
    return any((getattr(total, name) or 0) > (getattr(other, name) or 0) + _ROUNDING for name in _FIGURES)


def _described(total):
    return f"{total.label} {[getattr(total, name) for name in _FIGURES]}"


def main(wanted):
    verdicts = Counter()
    with (
        tempfile.TemporaryDirectory() as folder,
        running_server("fsync=off", "jit=off") as server,
        server.connect() as sql,
    ):
        home = Path(folder).resolve() / "home"
        inputs = {str(recording): files_of_recording(recording, home) for recording in recordings()}
        inputs |= {f"cases/{case.name}": files_of_case(case, home) for case in CASES}
        for name, files in inputs.items():
            if wanted and not any(part in name for part in wanted):
                continue
            teams = Teams(files, home, sql)
            for number, split in enumerate(files.splits(random_ones=20)):
                verdict = teams.verdict(split)
                if number % 5 == 0 and len(split) > 1 and not teams.leaves_no_trace(split):
                    verdict = "the total depends on the order of syncs"
                if verdict not in (EQUAL, LOWER):
                    print(f"{name}: {verdict}: {' | '.join(map(files.named, split))}", flush=True)
                    verdict = "wrong"
                verdicts[verdict] += 1
    print(", ".join(f"{verdicts[verdict]} {verdict}" for verdict in (EQUAL, LOWER, "wrong")))
    return bool(verdicts["wrong"])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
