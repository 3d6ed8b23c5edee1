"""What a report can be grouped by. A new dimension is one entry in `DIMENSIONS`."""

from collections.abc import Callable
from datetime import date, timedelta

from msgspec import Struct

from costline.ledger.sums import ChatSpend
from costline.model.errors import UserError
from costline.model.sums import Bucket
from costline.queries.selection import Selection


class Dimension(Struct, frozen=True):
    """Exactly one of its functions is given. Each returns the row's key, or None if that is unknown."""

    of_chat: Callable[[ChatSpend, Selection], str | None] | None = None
    of_bucket: Callable[[Bucket], str | None] | None = None
    of_day: Callable[[date], str] | None = None  # Its rows are in the order of their keys, and not of their cost.
    needs_chats: bool = False  # Whether its key differs between the chats of one agent.


DIMENSIONS = {
    "day": Dimension(of_day=date.isoformat),
    "week": Dimension(of_day=lambda day: (day - timedelta(day.weekday())).isoformat()),
    "month": Dimension(of_day=lambda day: f"{day.year:04}-{day.month:02}"),
    "project": Dimension(
        of_chat=lambda chat, selection: selection.projects.of(chat.cwd, chat.repository), needs_chats=True
    ),
    "folder": Dimension(of_chat=lambda chat, _: chat.cwd, needs_chats=True),
    "branch": Dimension(of_bucket=lambda bucket: bucket.branch),
    "model": Dimension(of_bucket=lambda bucket: bucket.model),
    "agent": Dimension(of_chat=lambda chat, _: chat.agent),
    "chat": Dimension(of_chat=lambda chat, _: chat.id, needs_chats=True),
    "person": Dimension(of_chat=lambda chat, selection: selection.origin_of(chat).person),
    "machine": Dimension(of_chat=lambda chat, selection: selection.origin_of(chat).machine),
}

SHORT_FORMS = {"daily": "day", "weekly": "week", "monthly": "month"}


def dimension_names(by: str | list[str]) -> list[str]:
    """Raises UserError unless there is at least one, and each is known and given once."""
    names = [SHORT_FORMS.get(name, name) for name in ([by] if isinstance(by, str) else by)]
    for name in names or [""]:
        if name not in DIMENSIONS:
            raise UserError(f"a report cannot be by {name[:40]!r}; expected one of {', '.join(DIMENSIONS)}")
        if names.count(name) > 1:
            raise UserError(f"a report cannot be by {name} twice")
    return names
