"""`sync` and the team's report, beside psql on the same server."""

import json
import re
from decimal import Decimal
from functools import partial

from tests.bench import checks
from tests.bench.commands import daily_report
from tests.bench.table import megabytes, row
from tests.bench.timing import Command, costline, medians
from tests.team.members import Member
from tests.team.postgres import program, running_server

_MACHINES = 200
_PICODOLLARS_PER_CALL = 30_000_000_000

# A year of calls in the order of their times. A second machine also holds every twentieth.
_FILL = """
    INSERT INTO costline.ledgers (mark, place, person, machine, unreadable_files, incomplete_before, models)
    SELECT n, md5(n::text)::uuid, 'person ' || n / 2, 'machine ' || n, 0, 0, '{{}}'
    FROM generate_series(1, {machines}) AS n;
    ALTER TABLE costline.held_calls DISABLE TRIGGER inserted, DROP CONSTRAINT held_calls_pkey;
    INSERT INTO costline.held_calls
    SELECT
        1 + (n + copy) % {machines}, timestamptz '2026-01-01Z' + interval '365 days' * (n::float / {calls}), 0,
        md5(n::text)::uuid, 'claude', md5(n % {machines} || ' ' || n / 30000), 'github.com/acme/' || n % 50, 'main',
        'model ' || n % 7, NULL, false, NULL, false,
        1, 1000, 500, 40000, 2000, {cost}, 0, 1, 0, 0, 0, 0, 0, {cost}, 0, 0, 0, 0, 0
    FROM generate_series(0, {calls} - 1) AS n, generate_series(0, (n % 20 = 0)::int) AS copy;
    ALTER TABLE costline.held_calls ENABLE TRIGGER inserted, ADD PRIMARY KEY (id, ledger);
    SELECT costline.find_duplicates(0, array_agg(md5(n::text)::uuid), '{{}}')
    FROM generate_series(0, {calls} - 1, 20) AS n
"""
_MONTH_IN_SQL = """
    SELECT {keys}, sum(calls), sum(input), sum(output), sum(cache_read), sum(cache_write), sum(usd),
        bool_or(label NOT IN ('reported', 'estimate'))
    FROM costline.calls WHERE time >= '2026-11-01Z' AND time < '2026-12-01Z' GROUP BY {keys}
"""


def _did_the_work(output):
    assert re.search(r"^COPY [1-9]|^\([1-9]\d* rows?\)", output, re.MULTILINE), f"psql printed {output[:200]!r}"


def team(bench):
    """sync and a team's report, beside COPY and GROUP BY; needs the PostgreSQL that .ci/postgres installs"""
    home = bench.mixed(bench.sizes.large_home)
    with running_server("shared_buffers=512MB", "max_wal_size=8GB") as server, server.connect() as sql:
        member = Member(home.path, server.url("postgres"), "ana", "laptop")

        def psql(statement):
            return Command(home.path, [program("psql"), "-X", server.url("postgres"), "-c", statement], _did_the_work)

        def start_afresh():
            sql.execute("DROP SCHEMA IF EXISTS costline CASCADE")
            member.run("sync", "--setup")

        try:
            _time_syncs(bench, home, sql, psql, start_afresh)
            start_afresh()
            _time_reports(bench, home, sql, psql)
        finally:
            member.settings.unlink()


def _time_syncs(bench, home, sql, psql, start_afresh):
    # The ledger of a home in use holds all of it. The first sync here is not timed, and reads what it lacks.
    first_sync, rows = costline(home.path, "sync", before=start_afresh), bench.folder / "team-rows"
    first_sync()
    psql(rf"\copy costline.held_calls TO '{rows}'")()
    copy = psql(rf"\copy plain FROM '{rows}'")
    copy.before = partial(
        sql.execute, "DROP TABLE IF EXISTS plain; CREATE TABLE plain (LIKE costline.held_calls INCLUDING INDEXES)"
    )
    ours, copied = medians(bench.sizes.slow_rounds, first_sync, copy)
    costline(home.path, "report", "daily", "--team", "--json", check=partial(checks.report, home=home))()
    work = f"first `sync`, {home.truth()['calls']:,} calls of the {megabytes(bench.sizes.large_home)} home"
    row(work, ours, versus=("`COPY`, same rows and indexes", copied), within=3)
    ours, local = medians(bench.sizes.rounds, costline(home.path, "sync"), daily_report(home))
    row("`sync` with nothing new", ours, versus=("`report daily`", local), within=2)


def _time_reports(bench, home, sql, psql):
    calls = bench.sizes.team_calls
    sql.execute(_FILL.format(machines=_MACHINES, calls=calls, cost=_PICODOLLARS_PER_CALL))
    sql.execute("VACUUM ANALYZE")
    sql.execute("CHECKPOINT")
    # November is days 304 to 333 of the year, counted from 0.
    in_november = sum(304 * calls <= number * 365 < 334 * calls for number in range(calls))

    def check(output):
        total = json.loads(output, parse_float=Decimal)["total"]
        assert (total["calls"], total["usd"] * 10**12) == (in_november, in_november * _PICODOLLARS_PER_CALL), total

    for by, keys in (("person", "person"), ("day", "date_trunc('day', time)"), ("project,model", "project, model")):
        report = costline(home.path, "report", "--team", by, "2026-11", "--json", check=check)
        ours, grouped = medians(bench.sizes.slow_rounds + 2, report, psql(_MONTH_IN_SQL.format(keys=keys)))
        work = f"`report --team {by}` for a month, {calls:,} calls from {_MACHINES} machines"
        row(work, ours, versus=("psql, `GROUP BY` on the view", grouped), within=2)
