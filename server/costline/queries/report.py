"""Totals by any dimensions."""

from collections import defaultdict
from collections.abc import Callable
from functools import cache

from costline.ledger.sums import ChatSpend
from costline.model.spend import Spend, total
from costline.model.sums import Bucket
from costline.protocol.report import Report, ReportParams, ReportRow
from costline.queries.dimensions import DIMENSIONS, Dimension, dimension_names
from costline.queries.selection import UNKNOWN, Selection, select
from costline.queries.totals import totals
from costline.render.text import SEPARATOR, clean
from costline.runtime.jobs import Job
from costline.runtime.services import Services

Keys = tuple[str | None, ...]  # One for each dimension, or for the first few of them.


def report(services: Services, scope: ReportParams) -> Job[Report]:
    names = dimension_names(scope.by)
    selection = yield from select(services, scope, needs_chats=any(DIMENSIONS[name].needs_chats for name in names))
    return (yield from report_of(selection, names))


def report_of(selection: Selection, names: list[str]) -> Job[Report]:
    """By the dimensions with these names."""
    dimensions = [DIMENSIONS[name] for name in names]
    groups = yield from _grouped(selection, dimensions)

    spends: defaultdict[Keys, Spend] = defaultdict(Spend)  # Of the rows, and of every subtotal above them.
    for keys, buckets in groups.items():
        spend = total(buckets)
        for length in range(1, len(keys) + 1):
            # Lost calls could belong to any row, except a day, week or month that began later.
            is_by_time = any(dimension.of_day for dimension in dimensions[:length])
            began = min(bucket.first for bucket in buckets) if is_by_time else selection.period.start
            spends[keys[:length]].add(spend)
            spends[keys[:length]].gaps += selection.may_lack_calls_at(began)
        yield None
    overall = selection.overall(spend for keys, spend in spends.items() if len(keys) == 1)

    def place(keys: Keys) -> list[tuple[int, str]]:
        """Each subtotal comes just before its own rows."""
        costs = [spends[keys[: level + 1]].picodollars for level in range(len(keys))]
        return [
            (0 if dimension.of_day else -cost, key or UNKNOWN)
            for dimension, key, cost in zip(dimensions, keys, costs, strict=False)
        ]

    titles = (yield from _titles(selection)) if "chat" in names else {}
    result = Report(rows=[], total=totals(overall), notes=selection.notes(overall), by=names, subtotals=[])
    for keys in sorted(spends, key=place):
        if spends[keys].label != "absent":
            row = ReportRow(
                key=SEPARATOR.join(key or UNKNOWN for key in keys),
                totals=totals(spends[keys]),
                keys=dict(zip(names, keys, strict=False)),
                title=titles.get(keys[-1]) if names[len(keys) - 1] == "chat" else None,
            )
            (result.rows if len(keys) == len(names) else result.subtotals).append(row)
    return result


def _grouped(selection: Selection, dimensions: list[Dimension]) -> Job[dict[Keys, list[Bucket]]]:
    # Going through one list of all the buckets for each dimension is several times quicker than a loop for each bucket.
    chats: list[ChatSpend] = []
    buckets: list[Bucket] = []
    for chat in selection.chats():
        covered = selection.buckets(chat.buckets) if selection.narrows_calls else chat.buckets
        buckets += covered
        chats += [chat] * len(covered)
    columns = []
    for dimension in dimensions:
        columns.append(_keys_of(dimension, selection, chats, buckets))
        yield None
    groups: defaultdict[Keys, list[Bucket]] = defaultdict(list)
    for keys, bucket in zip(zip(*columns, strict=True), buckets, strict=True):
        groups[keys].append(bucket)
    return groups


def _keys_of(
    dimension: Dimension, selection: Selection, chats: list[ChatSpend], buckets: list[Bucket]
) -> list[str | None]:
    """For each bucket, whose chat has the same place in `chats`."""
    if dimension.of_day:
        key_of_day: Callable[..., str] = cache(dimension.of_day)
        days = map(selection.period.day_of, [bucket.first for bucket in buckets])
        return [key_of_day(day) if day else None for day in days]
    keys = []
    if dimension.of_chat:
        keys = [dimension.of_chat(chat, selection) for chat in chats]
    elif dimension.of_bucket:
        keys = list(map(dimension.of_bucket, buckets))
    printable = {key: clean(key or "") or None for key in set(keys)}
    return [printable[key] for key in keys]


def _titles(selection: Selection) -> Job[dict[str | None, str | None]]:
    """By chat id."""
    from costline.chats.previews import Previews

    titles: dict[str | None, str | None] = {}
    for tree in (yield from selection.trees()):
        previews = Previews()
        previews.load_title(tree, tree.root)
        titles[clean(tree.root.id)] = clean(previews.title(tree.root) or "") or None
        yield None
    return titles
