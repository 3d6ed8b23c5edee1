"""What a report can be grouped by. A new dimension is one entry in `DIMENSIONS`."""

from collections.abc import Callable
from datetime import timedelta
from typing import NamedTuple

from costline.chats.tree import Tree
from costline.model.repository import project_folder
from costline.model.sums import Bucket
from costline.queries.period import Period


class Dimension(NamedTuple):
    """Exactly one of its two functions is given. Either returns the row's key, or None if that is unknown."""

    heading: str
    of_chat: Callable[[Tree], str | None] | None = None
    of_bucket: Callable[[Bucket, Period], object] | None = None
    is_time: bool = False  # Its rows are in the order of their keys, and not of their cost.
    is_folder: bool = False


def _week(bucket: Bucket, period: Period) -> object:
    day = period.day_of(bucket.first)
    return day and day - timedelta(day.weekday())


def _month(bucket: Bucket, period: Period) -> object:
    day = period.day_of(bucket.first)
    return day and f"{day.year:04}-{day.month:02}"


def _project(tree: Tree) -> str | None:
    return tree.cwd and project_folder(tree.cwd, tree.repository)


DIMENSIONS = {
    "daily": Dimension("day", of_bucket=lambda bucket, period: period.day_of(bucket.first), is_time=True),
    "weekly": Dimension("week of", of_bucket=_week, is_time=True),
    "monthly": Dimension("month", of_bucket=_month, is_time=True),
    "project": Dimension("project", of_chat=_project, is_folder=True),
    "folder": Dimension("folder", of_chat=lambda tree: tree.cwd, is_folder=True),
    "branch": Dimension("branch", of_bucket=lambda bucket, _: bucket.branch),
    "model": Dimension("model", of_bucket=lambda bucket, _: bucket.model),
    "agent": Dimension("agent", of_chat=lambda tree: tree.agent.name),
}
