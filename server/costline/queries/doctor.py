"""What costline can see, and what it cannot."""

import os
from collections import Counter

from costline import VERSION
from costline.chats.all_chats import AllChats, scan_all_chats
from costline.chats.floors import is_damaged
from costline.ledger import backup
from costline.ledger.repair import describe
from costline.ledger.schema import FORMAT
from costline.limits.caps import variable_problem
from costline.protocol.doctor import Doctor, LedgerState, Root
from costline.queries.notes import describe_damage
from costline.render.doctor import doctor_text
from costline.render.text import clean
from costline.runtime.jobs import Job
from costline.runtime.services import Services
from costline.settings import paths


def doctor(services: Services, clients: dict[str, str]) -> Job[Doctor]:
    services.ledger.check()
    all_chats = yield from scan_all_chats(services, needs_detail=True)
    unpriced = Counter[str]()
    for tree in all_chats.trees:
        for bucket in tree.buckets(tree.nodes):
            if bucket.unpriced:
                unpriced[clean(bucket.model)] += bucket.unpriced
    settings_files = paths.config_file(), paths.prices_file(), paths.updated_prices_file()
    result = Doctor(
        version=VERSION,
        roots=_roots(all_chats),
        chats=len(all_chats.trees),
        skipped=_skipped(all_chats),
        unpriced=dict(unpriced.most_common()),
        prices_date=services.table.date,
        settings=[clean(path) for path in settings_files if os.path.exists(path)],
        ledger=_ledger_state(services, all_chats),
        clients=clients,
        problems=[clean(problem) for problem in (*services.problems, variable_problem()) if problem],
        text="",
    )
    result.text = doctor_text(result)
    return result


def _roots(all_chats: AllChats) -> list[Root]:
    roots = []
    for sessions in all_chats.sets:
        listed = sessions.discovery.listed
        for root in sessions.agent.roots:
            count = sum(paths.is_within(path, root) for path in listed)
            roots.append(Root(sessions.agent.name, clean(root), exists=os.path.isdir(root), files=count))
    return roots


def _skipped(all_chats: AllChats) -> list[str]:
    found = []
    for sessions in all_chats.sets:
        for path, session in sessions.tracked.items():
            file = session.file
            if file.gone and not file.lost_calls:
                continue
            if is_damaged(file) or file.problem:
                found.append(describe_damage(file, path))
            elif sessions.agent.has_header and file.facts.id is None and session.has_records:
                found.append(clean(f"{path} does not begin with a session header."))
        for folder, reason in sessions.discovery.unlisted.items():
            found.append(clean(f"{folder} cannot be listed ({reason})."))
    return sorted(found)


def _ledger_state(services: Services, all_chats: AllChats) -> LedgerState:
    path, books = services.ledger.path, services.ledger.books()
    tracked = [session for sessions in all_chats.sets for session in sessions.tracked.values()]
    backup_path = backup.path_of(path)
    return LedgerState(
        path=clean(path),
        format=FORMAT,
        bytes=os.path.getsize(path) if os.path.isfile(path) else None,
        files=sum(session.revision is not None for session in tracked),
        gone=sum(session.file.gone for session in tracked),
        backed_up=int(os.path.getmtime(backup_path) * 1000) if os.path.isfile(backup_path) else None,
        repairs=[clean(describe(repair, os.path.dirname(path))) for repair in (books.repairs if books else [])],
    )
