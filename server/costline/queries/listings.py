"""Views across chats: the list of sessions, and totals by day, project, model or agent."""

import os
from collections.abc import Callable
from datetime import date, timedelta

from costline.agents import AGENT_NAMES
from costline.chats.all_chats import AllChats
from costline.chats.tree import Tree
from costline.ingest.discovery import spellings
from costline.model.spend import Spend, total
from costline.model.sums import Bucket
from costline.protocol.listings import Report, ReportRow, Sessions
from costline.protocol.requests import Grouping, ReportParams, ScopeParams
from costline.queries.period import Period
from costline.queries.summary import summary, totals
from costline.render.text import clean, counted
from costline.runtime.jobs import Job
from costline.runtime.services import Services
from costline.settings.paths import is_within

UNKNOWN = "unknown"


def select(services: Services, scope: ScopeParams) -> Job[tuple[AllChats, list[Tree], Period]]:
    period = Period(scope.since, scope.until, scope.timezone)
    home = yield from AllChats(services).scan([scope.agent] if scope.agent else AGENT_NAMES)
    trees = home.trees
    if scope.cwd is not None:
        folders = spellings(os.path.abspath(os.path.expanduser(scope.cwd)))
        cwds = {cwd for cwd in {tree.cwd for tree in trees} if cwd}
        inside = {cwd for cwd in cwds if any(is_within(path, top) for path in spellings(cwd) for top in folders)}
        trees = [tree for tree in trees if tree.cwd in inside]
    return home, trees, period


def sessions(services: Services, scope: ScopeParams) -> Job[Sessions]:
    _, trees, period = yield from select(services, scope)
    found = []
    for tree in trees:
        whole = summary(tree, tree.root)
        if period.is_bounded:
            direct, inclusive = (
                total(bucket for bucket in tree.buckets(nodes) if period.includes(bucket.first))
                for nodes in (tree.nodes[:1], tree.nodes)
            )
            if inclusive.label == "absent":
                continue
            whole.direct, whole.inclusive = totals(direct), totals(inclusive)
        found.append(whole)
        yield None
    found.sort(key=lambda each: (each.session.updated or 0, each.session.id) if each.session else (0, ""), reverse=True)
    return Sessions(found)


def _grouper(by: Grouping, period: Period) -> Callable[[Tree, Bucket], object]:
    if by == "model":
        return lambda _, bucket: bucket.model
    if by == "project":
        return lambda tree, _: tree.cwd
    if by == "agent":
        return lambda tree, _: tree.files.agent.name
    return lambda _, bucket: period.day_of(bucket.first)


def _key(by: Grouping, group: object) -> str:
    if not isinstance(group, date):
        return clean(str(group or UNKNOWN))
    if by == "weekly":
        group -= timedelta(group.weekday())
    return group.isoformat()[: 7 if by == "monthly" else 10]


def report(services: Services, scope: ReportParams) -> Job[Report]:
    home, trees, period = yield from select(services, scope)
    group_of = _grouper(scope.by, period)
    groups: dict[object, list[Bucket]] = {}
    for count, tree in enumerate(trees):
        for bucket in tree.buckets(tree.nodes):
            if period.includes(bucket.first):
                groups.setdefault(group_of(tree, bucket), []).append(bucket)
        if count % 256 == 255:
            yield None
    rows: dict[str, Spend] = {}
    for group, buckets in groups.items():
        rows.setdefault(_key(scope.by, group), Spend()).add(total(buckets))
    overall, notes = total(rows.values()), []
    if unread := len(home.strays):
        overall.gaps += 1
        notes.append(f"{unread:,} of the files and folders could not be read at all.")
    if overall.unpriced:
        notes.append(f"{counted(overall.unpriced, 'call')} could not be priced.")
    by_time = scope.by in ("daily", "weekly", "monthly")
    keys = sorted(rows, key=lambda key: (0 if by_time else -rows[key].picodollars, key))
    shown = [ReportRow(key, totals(rows[key])) for key in keys if rows[key].label != "absent"]
    return Report(shown, totals(overall), notes)
