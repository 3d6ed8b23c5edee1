"""The headings, figures, notes and tables that pages are made of."""

from collections.abc import Iterable
from html import escape

from costline.protocol.chat import Budget
from costline.protocol.wire import encode
from costline.render.alerts import cap_alert
from costline.render.cut_lists import money_together, most_expensive
from costline.render.terminal.sections import Figure, Section, SectionRow
from costline.render.text import SEPARATOR

_ROWS_AT_FIRST = 12


class LinkedRow(SectionRow, kw_only=True):
    destination: str | None  # The attribute that says where it leads, such as `data-call="7"`.


def isolated(text: str) -> str:
    """Text from a session file, in its own direction. A subagent's kind and its task may each have a different one."""
    return ": ".join(f"<bdi>{escape(part)}</bdi>" for part in text.split(": ", 1))


def opens(view_id: str) -> str:
    return f'data-open="{escape(view_id)}"'


def tells_host(kind: str, **members: object) -> str:
    """The attribute of a control that posts this message to the editor that shows the page."""
    message = encode({"type": kind, **members}).decode()
    return f'data-message="{escape(message)}"'


def way_back(names_by_id: dict[str, str]) -> str:
    steps = "".join(f"<button {opens(view_id)}>{isolated(name)}</button>" for view_id, name in names_by_id.items())
    return f'<nav class="way-back" aria-label="Back to">{steps}</nav>' if steps else ""


def cap_alerts(budgets: list[Budget]) -> str:
    return "".join(
        sentence_list([alert], f"alert {budget.level}") for budget in budgets if (alert := cap_alert(budget))
    )


def header(title: str, *, totals: Iterable[str], facts: Iterable[str]) -> str:
    return (
        f'<header><h1 tabindex="-1">{isolated(title)}</h1><p>{escape(SEPARATOR.join(totals))}</p>'
        f'<p class="facts">{SEPARATOR.join(map(isolated, facts))}</p></header>'
    )


def figure_cards(figures: Iterable[Figure]) -> str:
    cards = "".join(
        f"<div><dt>{figure.name}</dt><dd>{escape(figure.value)}</dd><dd>{escape(figure.remark)}</dd></div>"
        for figure in figures
    )
    return f'<dl class="figures">{cards}</dl>' if cards else ""


def sentence_list(sentences: Iterable[str], kind: str) -> str:
    items = "".join(f"<li>{escape(sentence)}</li>" for sentence in sentences)
    return f'<ul class="sentences {kind}">{items}</ul>' if items else ""


def tables(sections: Iterable[Section]) -> str:
    return '<div class="tables">' + "\n".join(map(_table, sections)) + "</div>"


def _table(section: Section) -> str:
    """It holds every row. Those past the most expensive few show once the list is expanded, and in print."""
    rows = section.rows
    kept = most_expensive([row.fraction for row in rows], _ROWS_AT_FIRST)
    body = "".join(_row(row, section, is_extra=index not in kept) for index, row in enumerate(rows))
    names = (*section.detail_headings, section.share_heading, section.value_heading)
    headings = "".join(f"<th>{name}</th>" for name in names)
    expander = _expander([row for index, row in enumerate(rows) if index not in kept])
    footer = f"<p>{escape(SEPARATOR.join(section.footer))}</p>" if section.footer else ""
    title = escape(section.title)
    return (
        f'<section data-list="{title}"><table><thead><tr><th><h2>{title}</h2></th>{headings}</tr></thead>'
        f"<tbody>{body}</tbody></table>{expander}{footer}</section>"
    )


def _expander(extra_rows: list[SectionRow]) -> str:
    if not extra_rows:
        return ""
    costs = [row.cost for row in extra_rows if row.cost]
    figure = f"{SEPARATOR}{money_together(costs)}" if costs else ""
    return (
        f'<button data-expand aria-expanded="false"><span class="more">Show {len(extra_rows):,} more{escape(figure)}'
        '</span><span class="fewer">Show fewer</span></button>'
    )


def _row(row: SectionRow, section: Section, *, is_extra: bool) -> str:
    destination = row.destination if isinstance(row, LinkedRow) else None
    name = isolated(row.name)
    # The whole row can be clicked, and its button is for the keyboard.
    name = f"<button>{name}</button>" if destination else f"<span>{name}</span>"
    bar = ""
    if row.fraction is not None:
        # The width is an SVG attribute, because the page's security policy forbids style attributes.
        bar = (
            f'<svg class="bar {row.style or section.style}" aria-hidden="true">'
            f'<rect width="{min(row.fraction, 1):.1%}" height="100%"/></svg>'
        )
    # A narrow table has no row of headings, so each figure carries its own.
    headings = (*section.detail_headings, section.share_heading)
    details = "".join(
        f'<td class="detail" data-name="{heading}">{escape(text)}</td>'
        for heading, text in zip(headings, (*row.details, row.share), strict=True)
    )
    attributes = " ".join(filter(None, ('class="extra"' if is_extra else None, destination)))
    return (
        f'<tr {attributes}><td><div class="name"><span class="lead">{row.lead}</span>{name}</div>{bar}</td>'
        f"{details}<td>{escape(row.value)}</td></tr>"
    )
