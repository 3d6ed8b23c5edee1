"""`costline sync`. Most syncs have nothing to send, so the rest is imported only when needed."""

import sys
from typing import TYPE_CHECKING

from msgspec import json
from msgspec.structs import asdict

from costline.cli.options import parser, write_json
from costline.cli.running import started, with_progress
from costline.render.text import counted
from costline.team.forgotten import forgotten_chats
from costline.team.glance import Glance, glancing

if TYPE_CHECKING:
    from costline.queries.origin import Origin
    from costline.team.changes import Changes
    from costline.team.local import LocalLedger, Machine


def _summary(sender: "Origin | Machine", new: int = 0, revised: int = 0, removed: int = 0) -> str:
    figures = f"{counted(new, 'new call')}, {revised:,} revised and {removed:,} removed"
    return f"{figures}, as {sender.person} on {sender.machine}."


def _print_preview(local: "LocalLedger", changes: "Changes") -> None:
    from costline.team.call_row import CallRow

    def write(kind: str, record: object) -> None:
        write_json(json.encode({kind: record}) + b"\n")

    write("machine", local.machine)
    for version, group in changes.new_groups.items():
        write("group", {"version": version, **group._asdict()})
    for call in changes.calls:
        write("call", asdict(json.decode(call, type=CallRow)))
    for call_id in changes.removed_ids:
        write("remove", call_id)
    for chat in changes.removed_chats:
        write("forget", chat)
    sys.stdout.flush()
    print(f"Nothing was sent. A sync would send {_summary(local.machine, *changes.counts)}", file=sys.stderr)
    if changes.removed_chats:
        chats = counted(len(changes.removed_chats), "forgotten chat")
        print(f"It would also remove what an earlier ledger of this machine sent of {chats}.", file=sys.stderr)


def _dry_run() -> None:
    from costline.team.changes import Changes, Sent, find_changes
    from costline.team.local import read_ledger

    with started() as services:
        if services.config.team.database:
            from costline.team.database import connected
            from costline.team.sync import preview

            with connected(services.config.team) as connection:
                local, changes = with_progress(preview(services, connection))
        else:
            # People can see what they would share before they have a database or psycopg.
            local, changes = with_progress(read_ledger(services)), Changes()
            with_progress(find_changes(local, Sent(), changes))
        _print_preview(local, changes)


def _set_up() -> None:
    from costline.team.database import connected, migrate

    with started() as services, connected(services.config.team) as connection:
        migrate(connection)
    print("The team's database is ready.")


def _glance() -> Glance:
    from costline.team.local import glance_at_ledger

    with started() as services:
        return with_progress(glance_at_ledger(services))


def _sync() -> None:
    with glancing(_glance) as wait_for_glance, started() as services:
        from costline.team.database import connected, migrate
        from costline.team.unchanged import note_sync_if_unchanged

        with connected(services.config.team) as connection:
            migrate(connection)
            glance = wait_for_glance()
            if glance and not forgotten_chats() and note_sync_if_unchanged(connection, glance):
                print(f"Sent {_summary(glance.origin)}")
                return
            from costline.team.sync import sync

            local, changes = with_progress(sync(services, connection))
            print(f"Sent {_summary(local.machine, *changes.counts)}")


def run(arguments: list[str]) -> int:
    command = parser("sync")
    mode = command.add_mutually_exclusive_group()
    mode.add_argument("--dry-run", action="store_true", help="print what would be sent, as JSON Lines")
    mode.add_argument("--setup", action="store_true", help="only create or migrate the schema, as its owner")
    options = command.parse_args(arguments)
    if options.dry_run:
        _dry_run()
    elif options.setup:
        _set_up()
    else:
        _sync()
    return 0
