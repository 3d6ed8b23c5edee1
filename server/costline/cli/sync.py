"""`costline sync`."""

import sys

from msgspec import json
from msgspec.structs import asdict

from costline.cli.options import parser, write_json
from costline.cli.running import started, with_progress
from costline.render.text import counted
from costline.runtime.services import Services
from costline.team.call_row import CallRow
from costline.team.changes import Changes, Sent, find_changes
from costline.team.local import LocalLedger, read_ledger


def _summary(local: LocalLedger, changes: Changes) -> str:
    calls = counted(changes.new_calls, "new call")
    sender = f"{local.machine.person} on {local.machine.machine}"
    return f"{calls}, {changes.revised_calls:,} revised and {len(changes.removed_ids):,} removed, as {sender}."


def _print_preview(local: LocalLedger, changes: Changes) -> None:
    def write(kind: str, record: object) -> None:
        write_json(json.encode({kind: record}) + b"\n")

    write("machine", local.machine)
    for version, group in changes.new_groups.items():
        write("group", {"version": version, **group._asdict()})
    for call in changes.calls:
        write("call", asdict(json.decode(call, type=CallRow)))
    for call_id in changes.removed_ids:
        write("remove", call_id)
    sys.stdout.flush()
    print(f"Nothing was sent. A sync would send {_summary(local, changes)}", file=sys.stderr)


def _use_database(services: Services, *, is_dry_run: bool, is_setup: bool) -> None:
    from costline.team.database import connected, migrate
    from costline.team.sync import preview, sync

    with connected(services.config.team) as connection:
        if is_setup:
            migrate(connection)
            print("The team's database is ready.")
        elif is_dry_run:
            _print_preview(*with_progress(preview(services, connection)))
        else:
            print(f"Sent {_summary(*with_progress(sync(services, connection)))}")


def run(arguments: list[str]) -> int:
    command = parser("sync")
    mode = command.add_mutually_exclusive_group()
    mode.add_argument("--dry-run", action="store_true", help="print what would be sent, as JSON Lines")
    mode.add_argument("--setup", action="store_true", help="only create or migrate the schema, as its owner")
    options = command.parse_args(arguments)
    with started() as services:
        if options.dry_run and not services.config.team.database:
            # People can see what they would share before they have a database or psycopg.
            local, changes = with_progress(read_ledger(services)), Changes()
            with_progress(find_changes(local, Sent(), changes))
            _print_preview(local, changes)
        else:
            _use_database(services, is_dry_run=options.dry_run, is_setup=options.setup)
    return 0
