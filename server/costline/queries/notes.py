"""Says in words why a total is a floor."""

import os
from typing import TYPE_CHECKING

from costline.chats.floors import FloorReason
from costline.chats.tree import Tree
from costline.model.facts import SessionFile
from costline.model.spend import PICO, Spend, total
from costline.model.tree import Node
from costline.queries.summary import name_of
from costline.queries.totals import LEDGER_REPAIRED, doubtful_calls
from costline.render.text import clean, counted, money

if TYPE_CHECKING:
    from costline.queries.context import SessionContext

_MOST = 20

_LEDGER_UNREADABLE = "Without the ledger, the calls of deleted files are missing."


def describe_damage(file: SessionFile, name: str) -> str:
    reasons = [f"cannot be read ({file.problem})"] if file.problem else []
    if file.skipped:
        where = f"line {file.first_skipped}" if file.skipped == 1 else f"the first is line {file.first_skipped}"
        reasons.append(f"has {counted(file.skipped, 'corrupt or oversized line')}, skipped in whole or part ({where})")
    if file.lost_calls:
        reasons.append(f"lost {counted(file.lost_calls, 'call')} when the ledger was damaged")
    return clean(f"{name} {' and '.join(reasons)}.")


def notes(context: "SessionContext", tree: Tree, nodes: list[Node], models: dict[str, Spend]) -> list[str]:
    spent = total(models.values())
    found = [
        f"{clean(model)} has no known price for {spend.unpriced:,} of {counted(spent.calls, 'call')};"
        " you can add one in prices.toml."
        for model, spend in models.items()
        if spend.unpriced
    ]
    found += doubtful_calls(spent)
    reasons = [reason for node in nodes for reason in tree.floor_reasons(node)]
    found += dict.fromkeys(_explain(reason, context, tree) for reason in reasons[:_MOST])
    if len(reasons) > _MOST:
        found.append(f"There are {len(reasons) - _MOST:,} more notes like these.")
    if nodes[0].remark:
        found.append(clean(f"{_who(nodes[0], context)} {nodes[0].remark}."))
    if gone := sum(node.gone for node in nodes):
        found.append(f"The files of {counted(gone, 'session')} are gone; the figures come from the ledger.")
    if outlined := sum(any(stream.file.facts.lacks_tool_results for stream in node.streams) for node in nodes):
        found.append(f"Only the calls of {counted(outlined, 'session')} were read in time, and not the tools' results.")
    found += map(clean, context.unenforced)
    return found


def _who(node: Node, context: "SessionContext") -> str:
    return "The chat" if node.parent is None else f"Subagent {name_of(node, context.title(node)) or clean(node.id)}"


def _explain(reason: FloorReason, context: "SessionContext", tree: Tree) -> str:
    if reason.file:
        chat_folder = os.path.join(os.path.dirname(tree.root.path), "")
        return describe_damage(reason.file, reason.file.path.removeprefix(chat_folder))
    if reason.kind == "linker":
        return clean(f"{_who(reason.node, context)} {reason.node.floor_reason}.")
    if reason.kind == "unrecorded":
        return f"{_who(reason.node, context)} has {counted(reason.amount, reason.what)} whose usage was not recorded."
    if reason.kind == "unattributed":
        excess = money(reason.amount / PICO)
        return f"{excess} is in no call's record, as happens with titles, side questions and web searches."
    return LEDGER_REPAIRED if reason.kind == "ledger repaired" else _LEDGER_UNREADABLE
