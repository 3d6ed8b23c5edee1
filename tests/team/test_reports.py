import csv
import json
from collections import Counter
from hashlib import md5

import pytest

from tests.support.recordings import recordings
from tests.team.members import NOON


def with_all_recordings(ana):
    """Those whose files would overwrite an earlier one's are left out."""
    taken = set()
    for recording in recordings():
        paths = set(recording.files(ana.home))
        if taken.isdisjoint(paths):
            taken |= paths
            recording.lay_out(ana.home)


def test_one_machines_team_reports_are_its_local_ones(member, sql):
    ana = member("ana")
    with_all_recordings(ana)
    ana.sync()

    by = "person,machine,agent,day,model,branch"
    local, team = (ana.json("report", by, *flag) for flag in ([], ["--team"]))
    assert len(local["rows"]) > 10
    assert (team["rows"], team["subtotals"], team["total"]) == (local["rows"], local["subtotals"], local["total"])
    assert team["notes"][:-1] == local["notes"]

    local, team = (ana.json("why", "--as-model", "claude-haiku-4-5", *flag) for flag in ([], ["--team"]))
    for part in ("total", "parts", "cacheMisses", "largeContexts", "bySubagents", "whatIf"):
        assert team[part] == local[part], part
    local_chats, team_chats = (Counter(json.dumps(chat["inclusive"]) for chat in why["chats"]) for why in (local, team))
    assert team_chats == local_chats

    exported = [json.loads(line) for line in ana.run("export").splitlines()]
    assert {(row["person"], row["machine"]) for row in exported} == {("ana", "laptop")}
    in_view = {
        each.hex: usd for each, usd in sql.execute("SELECT id, usd::float FROM costline.calls WHERE label <> 'absent'")
    }
    assert in_view == pytest.approx({md5(row["id"].encode()).hexdigest(): row["usd"] for row in exported})


def test_days_are_those_of_whoever_asks(member):
    ana = member("ana")
    ana.chat(3, clock=NOON + 6 * 3600)  # 23:45 in Kathmandu.
    ana.chat(30, clock=NOON + 6 * 3600 + 900)
    ana.sync()
    assert ana.team_dollars("day") == {"2026-12-10": 33}
    assert ana.team_dollars("day", env={"TZ": "Asia/Kathmandu"}) == {"2026-12-10": 3, "2026-12-11": 30}
    assert ana.team_dollars("month", "2026-12-11", "--timezone", "Asia/Kathmandu") == {"2026-12": 30}
    assert ana.team_dollars("day", "2025") == {}


def test_filters_formats_and_the_time_of_each_sync(member, sql):
    ana, bo = member("ana"), member("bo", "server")
    shop = ana.clone_repository("checkout", "git@github.com:acme/shop.git")
    ana.chat(3, cwd=shop), bo.chat(30, cwd="/srv/api")
    for days_before in (1, 2):
        bo.chat(6, cwd="/srv/api", clock=NOON - days_before * 86_400)
    ana.sync(), bo.sync()
    sql.execute("UPDATE costline.ledgers SET synced = '2026-12-11 08:30Z' WHERE person = 'bo'")

    assert bo.team_dollars("person", "--project", "acme/shop") == {"ana": 3}
    assert ana.team_dollars("person", "--project", ".", cwd=shop) == {"ana": 3}
    assert ana.team_dollars("person", "--model", "sonnet", "--agent", "claude") == {"ana": 3, "bo": 42}
    assert ana.team_dollars("person", "--branch", "release/*") == {}
    rows = csv.DictReader(ana.run("report", "--team", "person,machine", "--csv").splitlines())
    assert [(row["person"], row["machine"], row["usd"]) for row in rows] == [
        ("bo", "server", "42"),
        ("ana", "laptop", "3"),
    ]
    assert "bo on server 2026-12-11 08:30" in ana.run("report", "--team")
    page = ana.run("report", "--team", "--html")
    for words in ("~$45.00", "People", "github.com/acme/shop", "bo in api", "bo on server 2026-12-11 08:30"):
        assert words in page
    why = " ".join(ana.run("why", "--team", "2026-12-10").split())
    for words in ("5.5 times a usual day", "bo in api", "bo on server 2026-12-11 08:30"):
        assert words in why
    assert "folders are not sent" in ana.failure("report", "--team", "folder")
