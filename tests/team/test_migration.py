"""`samples/schema-1.json` has the rows that 0.2.0 sent for `give_files`. It counted some of their calls twice."""

import json
from decimal import Decimal
from pathlib import Path

from costline.team import database as team_database
from tests.support.recordings import Recording, append, totals_faults

SAMPLE = Path(__file__).with_name("samples") / "schema-1.json"
RECORDINGS = Recording("pi/subagent-foreground"), Recording("codex/old-0-98-fork")


def give_files(ana, bo):
    """Bo has only a subagent without its chat, and a fork without its source."""
    for recording, place in zip(RECORDINGS, (0, -1), strict=True):
        files = {path.relative_to("/home/dev"): data for path, data in recording.files(Path("/home/dev")).items()}
        bos = list(files)[place]
        for path, data in files.items():
            append((bo if path == bos else ana).home / path, data)


def send_as_the_old_release(sql, person):
    tables = json.loads(SAMPLE.read_text())[person]
    for table, rows in tables.items():
        columns = ", ".join(rows[0])
        query = f"""INSERT INTO costline.{table} ({columns}) OVERRIDING SYSTEM VALUE
            SELECT {columns} FROM json_populate_recordset(NULL::costline.{table}, %s)"""
        sql.execute(query, [json.dumps(rows)])


def test_what_an_older_release_sent_stays_and_counts_once_when_one_machine_has_upgraded(member, sql):
    ana, bo = member("ana"), member("bo")
    give_files(ana, bo)
    sql.execute((Path(team_database.__file__).with_name("migrations") / "1.sql").read_bytes())
    sql.execute("UPDATE costline.version SET number = 1; ALTER TABLE costline.ledgers ALTER id RESTART WITH 3")
    send_as_the_old_release(sql, "ana"), send_as_the_old_release(sql, "bo")
    view = "SELECT * FROM costline.calls ORDER BY id"
    before = sql.execute(view).fetchall()
    bo.run("sync", "--setup")
    assert sql.execute(view).fetchall() == before
    assert sql.execute("SELECT number FROM costline.version").fetchall() == [(1,)]  # 0.2.0 refuses any higher.

    figures = "calls", "input", "output", "cache_read", "cache_write", "usd"
    chats = [root["inclusive"] for recording in RECORDINGS for root in recording.roots]
    truth = {name: sum(Decimal(chat[name]) for chat in chats) for name in figures}
    bo.sync()
    assert totals_faults(bo.json("report", "--team")["total"], truth) == []
    sql.execute("DELETE FROM costline.ledgers WHERE person = 'ana'")
    send_as_the_old_release(sql, "ana")
    assert totals_faults(bo.json("report", "--team")["total"], truth) == []
    ana.sync()
    assert totals_faults(bo.json("report", "--team")["total"], truth) == []
