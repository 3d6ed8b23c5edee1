import contextlib
import json
import socket
import threading
from collections import deque

import pytest

from costline.team import database as team_database
from costline.team.upload import uploading
from tests.team.members import costing, succeed
from tests.team.postgres import PASSWORD, free_port, wait_until


def waiting_for_locks(sql):
    query = """SELECT DISTINCT pid FROM pg_locks WHERE NOT granted
        AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"""
    return [pid for (pid,) in sql.execute(query)]


@contextlib.contextmanager
def syncs_held_before_their_commit(server, database):
    with server.connect(database) as connection, connection.transaction():
        connection.execute("LOCK TABLE costline.duplicates IN EXCLUSIVE MODE")
        yield


@contextlib.contextmanager
def line_that_drops(port, *, at):
    """A port that leads to another, for one connection and until the client sends these bytes."""

    def pass_on(source, target, stop=None):
        with contextlib.suppress(OSError):
            while (data := source.recv(65536)) and not (stop and stop(data)):
                target.sendall(data)
        for end in (source, target):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def serve():
        with listener.accept()[0] as client, socket.create_connection(("127.0.0.1", port)) as server:
            # Only the transaction that sends the calls is cut.
            sent = bytearray()

            def is_time(data):
                sent.extend(data)
                return at in sent.partition(b"FROM STDIN")[2]

            replies = threading.Thread(target=pass_on, args=(server, client))
            replies.start()
            pass_on(client, server, is_time)
            replies.join()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield listener.getsockname()[1]


def test_three_homes_give_the_exact_total_through_kills_drops_and_races(
    member, server, database, sql, dollars_by_person
):
    everyone = laptop, desktop, bo = member("ana"), member("ana", "desktop"), member("bo")
    shop = laptop.chat(3, 6, cwd=laptop.clone_repository("shop", "git@github.com:acme/shop.git"))
    desktop.copy(shop), bo.copy(shop)
    desktop.chat(30, cwd=desktop.clone_repository("work/store", "https://github.com/acme/shop"))
    api = bo.chat(300, cwd=bo.clone_repository("api", "https://github.com/acme/api.git"))
    laptop.copy(api)
    api.add_call(costing(3000))
    laptop.run("sync", "--setup")

    with syncs_held_before_their_commit(server, database):
        killed = bo.start_sync()
        wait_until(lambda: waiting_for_locks(sql))
        killed.kill()
        killed.communicate()
    for moment in (b'"claude"', b"COMMIT"):
        with line_that_drops(server.port, at=moment) as port:
            laptop.configure(server.url(database).replace(f":{server.port}/", f":{port}/"), "ana", "laptop")
            assert "connection to the team's database was lost" in laptop.failure("sync")
    laptop.configure(server.url(database), "ana", "laptop")
    assert dollars_by_person() == {}

    # Each has written its calls, and none can see the others'.
    with syncs_held_before_their_commit(server, database):
        syncs = [each.start_sync() for each in (*everyone, bo)]
        wait_until(lambda: len(waiting_for_locks(sql)) == 3)
    succeed(syncs)

    assert bo.team_dollars("person") == dollars_by_person() == {"ana": 339, "bo": 3000}
    assert bo.team_dollars("project") == {"github.com/acme/shop": 39, "github.com/acme/api": 3300}
    assert bo.team_dollars("machine") == {"desktop": 39, "laptop": 3300}
    assert sql.execute("SELECT count(*) FROM costline.ledgers").fetchone() == (3,)


def test_an_upload_in_many_batches_holds_up_no_other_sync_and_doubles_nothing(
    member, server, database, sql, dollars_by_person
):
    ana, bo = member("ana"), member("bo")
    bo.sync()
    bo.copy(ana.chat(3, 30))
    bo.chat(300)
    [(ledger,)] = sql.execute("SELECT id FROM costline.ledgers")
    preview = map(json.loads, bo.run("sync", "--dry-run").splitlines())
    rows = [json.dumps(list(each["call"].values()), separators=(",", ":")) for each in preview if "call" in each]
    calls = deque()
    with server.connect(database) as connection, connection.transaction():
        with uploading(connection, ledger, calls, replaces=False):
            for row in rows:
                calls.append(row.encode())
                wait_until(lambda: not calls)
            ana.sync()
        assert dollars_by_person() == {"ana": 33}
    assert dollars_by_person() == {"ana": 33, "bo": 300}


def test_machines_that_all_find_no_schema_make_it_once(member, server, database, sql, dollars_by_person):
    members = [member(name) for name in ("ana", "bo", "cy")]
    for each in members:
        each.chat(3)
    with server.connect(database) as connection:
        connection.execute("SELECT pg_advisory_lock(%s)", [int.from_bytes(b"costline")])
        syncs = [each.start_sync() for each in members]
        wait_until(lambda: len(waiting_for_locks(sql)) == 3)
    succeed(syncs)
    assert dollars_by_person() == {"ana": 3, "bo": 3, "cy": 3}


def test_a_migration_waits_for_a_running_sync_and_then_stops_older_releases(
    member, server, database, sql, dollars_by_person, monkeypatch, tmp_path
):
    ana = member("ana")
    ana.chat(3)
    ana.run("sync", "--setup")
    (tmp_path / "3.sql").write_text("""
        ALTER TABLE costline.held_calls ADD COLUMN later text; ALTER TABLE costline.unmatched ADD COLUMN later text;
        UPDATE costline.version SET number = 3""")
    monkeypatch.setattr(team_database, "_MIGRATIONS", tmp_path)
    monkeypatch.setattr(team_database, "SCHEMA_VERSION", 3)
    with server.connect(database) as newer_release:
        migration = threading.Thread(target=team_database.migrate, args=(newer_release,))
        with syncs_held_before_their_commit(server, database):
            running = ana.start_sync()
            wait_until(lambda: waiting_for_locks(sql))
            migration.start()
            wait_until(lambda: len(waiting_for_locks(sql)) == 2)
        succeed([running])
        migration.join()
    assert dollars_by_person() == {"ana": 3}
    for command in (["sync"], ["report", "--team"]):
        assert "has schema 3, and this costline knows only up to 2: upgrade costline" in ana.failure(*command)


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("postgresql://postgres:hunter2@127.0.0.1:{port}/postgres", "password authentication failed"),
        ("postgresql://postgres:hunter2@127.0.0.1:{closed}/postgres", "cannot connect"),
        ("postgresql://postgres:x%hunter2@127.0.0.1:{port}/postgres", "expected a URL"),
        ("postgresql://postgres:x@hunter2@127.0.0.1:{port}/postgres", "expected a URL"),
        ("postgresql://postgres:hunter2/x@127.0.0.1:{port}/postgres", "expected a URL"),
        ("postgres:hunter2@127.0.0.1", "expected a URL"),
    ],
)
def test_a_failure_to_connect_is_one_line_without_the_password(member, server, url, message):
    ana = member("ana")
    ana.configure(url.format(port=server.port, closed=free_port()), "ana", "laptop")
    said = ana.failure("sync")
    assert message in said
    assert "hunter2" not in said


def test_a_misplaced_url_is_not_quoted(member):
    ana = member("ana")
    ana.settings.write_text('team = "postgresql://ana:hunter2@127.0.0.1/costs"\n')
    assert "hunter2" not in ana.failure("sync")


def test_a_silent_server_is_given_up_and_local_commands_never_call_it(member):
    ana = member("ana")
    chat = ana.chat(3)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        ana.configure(f"postgresql://127.0.0.1:{silent.getsockname()[1]}/costs", "ana", "laptop")
        assert ana.json("report")["total"]["usd"] == 3
        ana.run("budget", "10", chat.path)
        silent.setblocking(False)
        with pytest.raises(BlockingIOError):
            silent.accept()
        assert "timeout expired" in ana.failure("sync")


def test_the_password_can_come_from_libpq(member, server, database):
    ana = member("ana")
    ana.configure(server.url(database).replace(f":{PASSWORD}", ""), "ana", "laptop")
    assert "is empty: run `costline sync` first" in ana.failure("report", "--team", env={"PGPASSWORD": PASSWORD})


def test_without_the_extra_only_the_team_commands_fail(member, tmp_path):
    ana, without_psycopg = member("ana"), {"PYTHONPATH": str(tmp_path)}
    (tmp_path / "psycopg.py").write_text("raise ModuleNotFoundError('psycopg')")
    for command in (["sync"], ["why", "--team"]):
        assert "costline[team]" in ana.failure(*command, env=without_psycopg)
    ana.run("report", "person", env=without_psycopg)
