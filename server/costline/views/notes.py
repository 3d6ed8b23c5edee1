"""Says in words why a total is a floor."""

import os

from costline.engine.tree import Doubt, Tree
from costline.model.facts import SessionFile
from costline.model.spend import PICO, Spend
from costline.model.tree import Node
from costline.views.format import clean, counted, money
from costline.views.summary import name_of

_MOST = 20


def damage(file: SessionFile, name: str) -> str:
    reasons = [f"cannot be read ({file.problem})"] if file.problem else []
    if file.skipped:
        where = f"line {file.first_skipped}" if file.skipped == 1 else f"the first is line {file.first_skipped}"
        reasons.append(f"has {counted(file.skipped, 'corrupt or oversized line')}, skipped in whole or part ({where})")
    return clean(f"{name} {' and '.join(reasons)}.")


def _short_path(file: SessionFile, tree: Tree) -> str:
    return file.path.removeprefix(os.path.join(os.path.dirname(tree.root.path), ""))


def _explain(doubt: Doubt, tree: Tree) -> str:
    if doubt.file:
        return damage(doubt.file, _short_path(doubt.file, tree))
    who = "The chat" if doubt.node is tree.root else f"Subagent {name_of(tree, doubt.node) or clean(doubt.node.id)}"
    if doubt.kind == "linked":
        return f"{who} {doubt.node.doubt}."
    if doubt.kind == "compactions":
        return f"{who} has {counted(doubt.amount, 'compaction')} whose usage was not recorded."
    return (
        f"{money(doubt.amount / PICO)} is in no call's record, as happens with titles, side questions and web searches."
    )


def notes(tree: Tree, nodes: list[Node], models: dict[str, Spend]) -> list[str]:
    found = [
        f"{clean(model)} has no known price for {counted(spend.unpriced, 'call')}; you can add one in prices.toml."
        for model, spend in models.items()
        if spend.unpriced
    ]
    if cut := sum(tree.sums(part).total.gaps for node in nodes for part in node.parts):
        found.append(f"The final output count of {counted(cut, 'call')} was never recorded.")
    doubts = [doubt for node in nodes for doubt in tree.doubts(node)]
    found += dict.fromkeys(_explain(doubt, tree) for doubt in doubts[:_MOST])
    if len(doubts) > _MOST:
        found.append(f"There are {len(doubts) - _MOST:,} more notes like these.")
    if gone := sum(node.gone for node in nodes):
        found.append(f"The files of {counted(gone, 'session')} are gone; the figures come from the ledger.")
    return found
