"""A chat's cost in a few lines, worded and cut to fit a tooltip."""

from msgspec import UNSET, UnsetType

from costline.protocol.wire import Wire


class BriefRow(Wire):
    name: str
    figure: str


class BriefSection(Wire):
    title: str
    figure: str | None
    rows: list[BriefRow]  # The most expensive, and then one row for all the rest.


class Brief(Wire):
    alerts: list[str]  # The caps that are near or reached. Show them first.
    title: str
    sections: list[BriefSection]
    remarks: list[str]  # Other limits, and notes.
    subscription: int | UnsetType = UNSET
    seq: int | UnsetType = UNSET
