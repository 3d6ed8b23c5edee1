"""Answers that cover many chats: the list of sessions, and totals by a dimension."""

from typing import NamedTuple

from costline.agents import AGENT_NAMES
from costline.chats.all_chats import AllChats, scan_all_chats
from costline.chats.floors import FOR_EVER
from costline.chats.previews import Previews
from costline.chats.targets import local_path
from costline.chats.tree import Tree
from costline.limits.agent_reports import share_plan_readings
from costline.model.errors import UserError
from costline.model.spend import Spend, total
from costline.model.sums import Bucket
from costline.protocol.chat import Summary
from costline.protocol.listings import Report, ReportRow, Sessions
from costline.protocol.requests import ReportParams, ScopeParams
from costline.queries.dimensions import DIMENSIONS
from costline.queries.notes import LEDGER_REPAIRED, doubtful_calls
from costline.queries.period import Period
from costline.queries.summary import summary, totals
from costline.render.text import clean, counted
from costline.runtime.jobs import Job
from costline.runtime.services import Services
from costline.settings.paths import is_within, spellings

UNKNOWN = "unknown"

_TREES_PER_STEP = 256


class Selection(NamedTuple):
    all_chats: AllChats
    trees: list[Tree]
    period: Period


def select(services: Services, scope: ScopeParams) -> Job[Selection]:
    period = Period(scope.since, scope.until, scope.timezone)
    all_chats = yield from scan_all_chats(services, [scope.agent] if scope.agent else AGENT_NAMES)
    trees = all_chats.trees
    share_plan_readings(services, trees)
    if scope.cwd is not None:
        folders = spellings(local_path(scope.cwd))
        cwds = {cwd for cwd in {tree.cwd for tree in trees} if cwd}
        inside = {cwd for cwd in cwds if any(is_within(path, top) for path in spellings(cwd) for top in folders)}
        trees = [tree for tree in trees if tree.cwd in inside]
    return Selection(all_chats, trees, period)


def sessions(services: Services, scope: ScopeParams) -> Job[Sessions]:
    _, trees, period = yield from select(services, scope)
    found = []
    for tree in trees:
        previews = Previews()
        previews.load_title(tree, tree.root)
        chat = summary(tree, tree.root, previews.title(tree.root))
        if period.is_bounded:
            inclusive = _within(period, tree.buckets(tree.nodes))
            if inclusive.label == "absent":
                continue
            chat.direct, chat.inclusive = totals(_within(period, tree.buckets([tree.root]))), totals(inclusive)
        found.append(chat)
        yield None
    return Sessions(sorted(found, key=_recency, reverse=True))


def _within(period: Period, buckets: list[Bucket]) -> Spend:
    return total(bucket for bucket in buckets if period.includes(bucket.first))


def _recency(chat: Summary) -> tuple[int, str]:
    return (chat.session.updated or 0, chat.session.id) if chat.session else (0, "")


def report(services: Services, scope: ReportParams) -> Job[Report]:
    if scope.by not in DIMENSIONS:
        raise UserError(f"a report cannot be by {scope.by[:40]!r}; expected one of {', '.join(DIMENSIONS)}")
    dimension = DIMENSIONS[scope.by]
    all_chats, trees, period = yield from select(services, scope)
    groups: dict[object, list[Bucket]] = {}
    for count, tree in enumerate(trees, start=1):
        group: object = dimension.of_chat(tree) if dimension.of_chat else None
        for bucket in tree.buckets(tree.nodes):
            if period.includes(bucket.first):
                if dimension.of_bucket:
                    group = dimension.of_bucket(bucket, period)
                groups.setdefault(group, []).append(bucket)
        if count % _TREES_PER_STEP == 0:
            yield None

    incomplete_before = all_chats.history_incomplete_before
    may_lack_history = bool(incomplete_before) and (
        incomplete_before == FOR_EVER or period.begins_by(incomplete_before)
    )
    rows: dict[str, Spend] = {}
    for group, buckets in groups.items():
        spend = rows.setdefault(clean(str(group or UNKNOWN)), Spend())
        spend.add(total(buckets))
        # Lost calls could belong to any row, except a day, week or month that began later.
        spend.gaps += may_lack_history and (not dimension.is_time or buckets[0].first < incomplete_before)
    overall = total(rows.values())
    overall.gaps += may_lack_history + len(all_chats.strays)

    notes = [LEDGER_REPAIRED] if may_lack_history and incomplete_before != FOR_EVER else []
    if all_chats.strays:
        notes.append(f"{len(all_chats.strays):,} of the files and folders could not be read at all.")
    if overall.unpriced:
        notes.append(f"{overall.unpriced:,} of {counted(overall.calls, 'call')} could not be priced.")
    keys = sorted(rows, key=lambda key: (0 if dimension.is_time else -rows[key].picodollars, key))
    shown = [ReportRow(key, totals(rows[key])) for key in keys if rows[key].label != "absent"]
    return Report(shown, totals(overall), notes + doubtful_calls(overall))
