"""Makes the database's copy of this machine's ledger equal to the ledger, in one transaction.

The database knows a ledger by a mark: a random number that each sync writes first into the ledger and then, with its
changes, into the database. A ledger that knows the database's mark has seen all that was ever sent under it, so a call
that it lacks was forgotten, and is removed. One that was restored, repaired or replaced, or whose clone has synced
since, does not know the mark. It gets a copy of its own, so the earlier copy loses nothing, and calls that are in both
count once like any others.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec import json
from msgspec.structs import asdict

from costline.ledger.repair import exclusively
from costline.ledger.schema import Books, random_number
from costline.model.errors import UserError
from costline.runtime.jobs import Job
from costline.runtime.services import Services
from costline.team.changes import Changes, Sent, SentGroup, find_changes
from costline.team.database import Connection, migrate, schema_version, transaction
from costline.team.forgotten import drop_notes
from costline.team.local import LocalLedger, ledger_unusable, read_ledger, state_of
from costline.team.names import digest

_MARKS_KEPT = 32  # For the other databases that this ledger may be sent to.
_ATTEMPTS = 3


def preview(services: Services, connection: Connection) -> Job[tuple[LocalLedger, Changes]]:
    """What `sync` would send."""
    has_schema = schema_version(connection) > 0
    local = yield from read_ledger(services)
    changes = Changes()
    yield from find_changes(local, _fetch_sent(connection, local) if has_schema else Sent(), changes)
    return local, changes


def sync(services: Services, connection: Connection) -> Job[tuple[LocalLedger, Changes]]:
    migrate(connection)
    with _one_sync_at_a_time(services):
        for _ in range(_ATTEMPTS):
            local = yield from read_ledger(services)
            changes = yield from _send(connection, local, _fetch_sent(connection, local))
            if changes is not None:
                drop_notes(local.forgotten)
                return local, changes
    raise UserError("nothing was sent, because a copy of this ledger kept syncing at the same time; try again")


@contextmanager
def _one_sync_at_a_time(services: Services) -> Iterator[None]:
    if services.ledger.books() is None:  # This also makes the ledger's folder.
        raise ledger_unusable(services)
    try:
        with exclusively(f"{services.ledger.path}.sync"):
            yield
    except sqlite3.OperationalError as error:
        is_busy = error.sqlite_errorcode == sqlite3.SQLITE_BUSY
        reason = "another sync is still running on this machine" if is_busy else f"{services.ledger.path}: {error}"
        raise UserError(f"nothing was sent: {reason}") from None


def _fetch_sent(connection: Connection, local: LocalLedger) -> Sent:
    with transaction(connection):
        found = connection.execute(
            """SELECT id, mark, place FROM costline.ledgers
            WHERE role = current_user AND mark = ANY(%s::bigint[]) ORDER BY id DESC""",
            [local.books.sync_marks],
        ).fetchone()
        if found is None:
            return Sent()
        sent = Sent(ledger=found[0], mark=found[1], place=found[2].hex)
        query = "SELECT version, agent, chats FROM costline.chat_groups WHERE ledger = %s"
        for version, agent, chats in connection.execute(query, [sent.ledger], binary=True):
            # A newer release may have sent the chats of an agent that this one cannot read.
            if agent in local.states:
                sent.groups[version] = SentGroup(agent, chats)
        if old_versions := list(sent.groups.keys() - local.groups.keys()):
            query = """
                SELECT replace(id::text, '-', ''), digest
                FROM costline.chat_groups AS groups, unnest(chats) AS name, costline.held_calls AS held
                WHERE groups.ledger = %(ledger)s AND version = ANY(%(versions)s)
                    AND held.ledger = %(ledger)s AND held.chat = name AND held.agent = groups.agent"""
            sent.digests = dict(connection.execute(query, {"ledger": sent.ledger, "versions": old_versions}))
        return sent


def _send(connection: Connection, local: LocalLedger, sent: Sent) -> Job[Changes | None]:
    """None, and nothing has changed, if the database no longer holds `sent`."""
    changes = Changes(removed_chats=local.forgotten)
    is_unchanged = sent.place == local.machine.place and sent.groups.keys() == local.groups.keys()
    mark = sent.mark if is_unchanged and sent.mark is not None else random_number()
    with transaction(connection):
        ledger = _write_machine(connection, local, sent, mark)
        if ledger is None:
            return None
        if not is_unchanged:
            from costline.team.upload import uploading

            with uploading(connection, ledger, changes.calls, replaces=sent.ledger is not None):
                yield from find_changes(local, sent, changes)
            _note_mark(local, sent, mark)
        _write_groups(connection, ledger, changes)
        if changes.removed_ids:
            query = "DELETE FROM costline.held_calls WHERE ledger = %s AND id IN (SELECT unnest(%s::uuid[]))"
            connection.execute(query, [ledger, changes.removed_ids])
        if changes.removed_chats:
            _remove_from_earlier_ledgers(connection, ledger, local, changes)
        # This finds the duplicates. The commit would too, but then a sync that is killed while it waits would go on.
        connection.execute("SET CONSTRAINTS ALL IMMEDIATE")
    return changes


def _note_mark(local: LocalLedger, sent: Sent, mark: int) -> None:
    def note(_: sqlite3.Connection, books: Books) -> bool:
        if books.identity != local.books.identity:
            return False  # It was repaired meanwhile, and may lack what is about to be sent.
        # The database's present mark must outlast any number of syncs that fail.
        others = [each for each in books.sync_marks if each != sent.mark][-_MARKS_KEPT:]
        books.sync_marks = [*others, mark] if sent.mark is None else [*others, sent.mark, mark]
        return True

    if not local.services.ledger.write(note):
        raise ledger_unusable(local.services)


def _write_machine(connection: Connection, local: LocalLedger, sent: Sent, mark: int) -> int | None:
    """Returns the ledger's id, or None if another sync has changed its mark."""
    # An older release changes the mark and leaves the state, which must then fit no ledger.
    state = digest(f"{state_of(local.books, local.machine)}{mark}")
    fields = asdict(local.machine) | {"mark": mark, "state": state}
    columns, values = ", ".join(fields), ", ".join(f"%({name})s" for name in fields)
    if sent.ledger is None:
        query = f"INSERT INTO costline.ledgers ({columns}) VALUES ({values}) RETURNING id"
    else:
        query = f"""UPDATE costline.ledgers SET ({columns}, synced) = ({values}, now())
            WHERE id = %(id)s AND mark = %(old_mark)s RETURNING id"""
    found = connection.execute(query, fields | {"id": sent.ledger, "old_mark": sent.mark}).fetchone()
    return found[0] if found else None


def _write_groups(connection: Connection, ledger: int, changes: Changes) -> None:
    if changes.old_versions:
        query = "DELETE FROM costline.chat_groups WHERE ledger = %s AND version = ANY(%s)"
        connection.execute(query, [ledger, changes.old_versions])
    if changes.new_groups:
        groups = [{"version": version, **group._asdict()} for version, group in changes.new_groups.items()]
        query = """INSERT INTO costline.chat_groups
            SELECT %s, * FROM json_to_recordset(%s::json) AS sent (version text, agent text, chats text[])"""
        connection.execute(query, [ledger, json.encode(groups).decode()])


def _remove_from_earlier_ledgers(connection: Connection, ledger: int, local: LocalLedger, changes: Changes) -> None:
    """A chat that is forgotten goes also from what this machine sent before its ledger was restored or replaced."""
    query = """
        WITH earlier AS (
            SELECT id FROM costline.ledgers WHERE role = current_user AND place = %(place)s AND id < %(ledger)s
        ), outdated AS (
            -- If that ledger is in fact a clone that is still in use, this makes it send the chat again.
            UPDATE costline.chat_groups SET version = 'outdated ' || md5(version)
            WHERE ledger IN (TABLE earlier) AND chats && %(chats)s::text[]
        )
        DELETE FROM costline.held_calls WHERE ledger IN (TABLE earlier) AND chat = ANY(%(chats)s::text[])
        RETURNING replace(id::text, '-', '')"""
    removed = connection.execute(
        query, {"chats": changes.removed_chats, "place": local.machine.place, "ledger": ledger}
    )
    changes.removed_ids = sorted({*changes.removed_ids, *(call_id for (call_id,) in removed)})
