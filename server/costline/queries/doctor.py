"""What costline can see, and what it cannot."""

import os
from collections import Counter

from costline import VERSION
from costline.chats.all_chats import AllChats
from costline.ledger.database import FORMAT
from costline.protocol.doctor import Doctor, LedgerState, Root
from costline.queries.notes import damage
from costline.render.text import clean, counted, size
from costline.runtime.jobs import Job
from costline.runtime.services import Services
from costline.settings import paths

_MOST_LISTED = 20


def _skipped(home: AllChats) -> list[str]:
    found = []
    for files in home.sets:
        for path, log in files.logs.items():
            if log.file.gone:
                continue
            if log.file.skipped or log.file.problem:
                found.append(damage(log.file, path))
            elif files.agent.has_header and log.file.facts.id is None and log.record.checkpoint.offset:
                found.append(clean(f"{path} does not begin with a session header."))
        found += (clean(f"{folder} cannot be listed ({why}).") for folder, why in files.discovery.unlisted.items())
    return sorted(found)


def doctor(services: Services, clients: dict[str, str]) -> Job[Doctor]:
    home = yield from AllChats(services).scan()
    logs = [log for files in home.sets for log in files.logs.values()]
    roots = [
        Root(
            files.agent.name,
            clean(root),
            os.path.isdir(root),
            sum(paths.is_within(path, root) for path in files.discovery.seen),
        )
        for files in home.sets
        for root in files.agent.roots
    ]
    unpriced = Counter[str]()
    for bucket in (bucket for tree in home.trees for bucket in tree.buckets(tree.nodes) if bucket.unpriced):
        unpriced[clean(bucket.model)] += bucket.unpriced
    stored = [name for name in (services.ledger.path, services.ledger.path + "-wal") if os.path.isfile(name)]
    held = sum(log.journal.revision is not None for log in logs)
    gone = sum(log.file.gone for log in logs)
    ledger = LedgerState(clean(services.ledger.path), FORMAT, sum(map(os.path.getsize, stored)) or None, held, gone)
    settings = [clean(name) for name in (paths.config_file(), paths.prices_file()) if os.path.exists(name)]
    found = len(home.trees), _skipped(home), dict(unpriced.most_common()), services.table.date
    result = Doctor(VERSION, roots, *found, settings, ledger, clients, list(map(clean, services.problems)), "")
    result.text = _text(result)
    return result


def _text(found: Doctor) -> str:
    ledger = found.ledger
    sections = {
        "Problems": found.problems,
        f"Roots ({counted(found.chats, 'chat')})": [
            f"{root.agent:<7} {root.path}: {counted(root.files, 'file') if root.exists else 'not found'}"
            for root in found.roots
        ],
        "Skipped": found.skipped or ["nothing"],
        "Unpriced": [f"{model}: {counted(calls, 'call')}" for model, calls in found.unpriced.items()] or ["nothing"],
        "Prices and settings": [f"bundled table of {found.prices_date}", *found.settings],
        "Ledger": [
            ledger.path,
            f"format {ledger.format}, {size(ledger.bytes)}, {counted(ledger.files, 'file')} ({ledger.gone:,} gone)",
        ],
        "Clients": [f"{name:<7} {clean(state)}" for name, state in found.clients.items()],
    }
    lines = [f"costline {found.version}"]
    for heading, items in sections.items():
        more = [f"and {len(items) - _MOST_LISTED:,} more; --json lists all"] if len(items) > _MOST_LISTED else []
        lines += ["", heading, *(f"  {item}" for item in (*items[:_MOST_LISTED], *more))] if items else []
    return "\n".join(lines)
