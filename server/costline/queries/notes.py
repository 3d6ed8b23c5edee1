"""Says in words why a total is a floor."""

import os

from costline.chats.tree import FloorReason, Tree
from costline.model.facts import SessionFile
from costline.model.spend import PICO, Spend
from costline.model.tree import Node
from costline.queries.summary import name_of
from costline.render.text import clean, counted, money

_MOST = 20


def damage(file: SessionFile, name: str) -> str:
    reasons = [f"cannot be read ({file.problem})"] if file.problem else []
    if file.skipped:
        where = f"line {file.first_skipped}" if file.skipped == 1 else f"the first is line {file.first_skipped}"
        reasons.append(f"has {counted(file.skipped, 'corrupt or oversized line')}, skipped in whole or part ({where})")
    return clean(f"{name} {' and '.join(reasons)}.")


def _short_path(file: SessionFile, tree: Tree) -> str:
    return file.path.removeprefix(os.path.join(os.path.dirname(tree.root.path), ""))


def _explain(floor_reason: FloorReason, tree: Tree) -> str:
    if floor_reason.file:
        return damage(floor_reason.file, _short_path(floor_reason.file, tree))
    who = (
        "The chat"
        if floor_reason.node is tree.root
        else f"Subagent {name_of(tree, floor_reason.node) or clean(floor_reason.node.id)}"
    )
    if floor_reason.kind == "linked":
        return f"{who} {floor_reason.node.floor_reason}."
    if floor_reason.kind == "compactions":
        return f"{who} has {counted(floor_reason.amount, 'compaction')} whose usage was not recorded."
    excess = money(floor_reason.amount / PICO)
    return f"{excess} is in no call's record, as happens with titles, side questions and web searches."


def notes(tree: Tree, nodes: list[Node], models: dict[str, Spend]) -> list[str]:
    found = [
        f"{clean(model)} has no known price for {counted(spend.unpriced, 'call')}; you can add one in prices.toml."
        for model, spend in models.items()
        if spend.unpriced
    ]
    if cut := sum(tree.sums(part).total.unfinished for node in nodes for part in node.parts):
        found.append(f"The final output count of {counted(cut, 'call')} was never recorded.")
    floor_reasons = [floor_reason for node in nodes for floor_reason in tree.floor_reasons(node)]
    found += dict.fromkeys(_explain(floor_reason, tree) for floor_reason in floor_reasons[:_MOST])
    if len(floor_reasons) > _MOST:
        found.append(f"There are {len(floor_reasons) - _MOST:,} more notes like these.")
    if gone := sum(node.gone for node in nodes):
        found.append(f"The files of {counted(gone, 'session')} are gone; the figures come from the ledger.")
    return found
