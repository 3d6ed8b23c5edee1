"""The text of `costline doctor`."""

import time

from costline.protocol.doctor import Doctor, LedgerState
from costline.render.text import clean, counted, size

_MOST_LISTED = 20


def doctor_text(found: Doctor) -> str:
    name_width = max(map(len, [*found.clients, *(root.agent for root in found.roots)]))
    sections = {
        "Problems": found.problems,
        f"Roots ({counted(found.chats, 'chat')})": [
            f"{root.agent:<{name_width}}  {root.path}: {counted(root.files, 'file') if root.exists else 'not found'}"
            for root in sorted(found.roots, key=lambda root: not root.exists)
        ],
        "Skipped": found.skipped or ["nothing"],
        "Unpriced": [f"{model}: {counted(calls, 'call')}" for model, calls in found.unpriced.items()] or ["nothing"],
        "Prices and settings": [f"price table of {found.prices_date}", *found.settings],
        "Ledger": _ledger_lines(found.ledger),
        "Clients": [f"{name:<{name_width}}  {clean(state)}" for name, state in found.clients.items()],
    }
    lines = [f"costline {found.version}"]
    for heading, items in sections.items():
        if items:
            lines += ["", heading, *(f"  {item}" for item in items[:_MOST_LISTED])]
        if len(items) > _MOST_LISTED:
            lines.append(f"  and {len(items) - _MOST_LISTED:,} more; --json lists all")
    return "\n".join(lines)


def _ledger_lines(ledger: LedgerState) -> list[str]:
    backup = "no backup yet"
    if ledger.backed_up:
        backup = time.strftime("backed up on %Y-%m-%d %H:%M", time.localtime(ledger.backed_up / 1000))
    files = f"{counted(ledger.files, 'file')} ({ledger.gone:,} gone)"
    return [ledger.path, f"format {ledger.format}, {size(ledger.bytes)}, {files}, {backup}", *ledger.repairs]
