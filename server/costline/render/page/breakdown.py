"""The page's figures, notes and tables."""

from html import escape

from costline.protocol.chat import Breakdown
from costline.render.terminal.sections import Section, SectionRow, chat_title, figures, notes, overview, sections
from costline.render.text import SEPARATOR

_MOST_PROMPTS = 20


def header(breakdown: Breakdown) -> str:
    cards = "".join(
        f"<div><dt>{figure.name}</dt><dd>{escape(figure.value)}</dd><dd>{figure.remark}</dd></div>"
        for figure in figures(breakdown)
    )
    return (
        f"<header><h1>{escape(chat_title(breakdown))}</h1><p>{escape(SEPARATOR.join(overview(breakdown)))}</p></header>\n"
        f'<dl class="figures">{cards}</dl>'
    )


def note_list(breakdown: Breakdown) -> str:
    items = "".join(f"<li>{escape(note)}</li>" for note in notes(breakdown))
    return f'<ul class="notes">{items}</ul>' if items else ""


def tables(breakdown: Breakdown) -> str:
    return '<div class="tables">' + "\n".join(map(_table, sections(breakdown, _MOST_PROMPTS))) + "</div>"


def _table(section: Section) -> str:
    details = "".join(f'<th class="detail">{name}</th>' for name in section.detail_headings)
    footer = f"<p>{SEPARATOR.join(section.footer)}</p>" if section.footer else ""
    return (
        f"<section><table><thead><tr><th><h2>{section.title}</h2></th>{details}"
        f'<th colspan="2">{section.share_heading}</th><th>{section.value_heading}</th></tr></thead>'
        f"<tbody>{''.join(_row(row, section) for row in section.rows)}</tbody></table>{footer}</section>"
    )


def _row(row: SectionRow, section: Section) -> str:
    name = escape(row.name)
    details = "".join(f'<td class="detail">{escape(text)}</td>' for text in row.details)
    bar = ""
    if row.fraction is not None:
        # The width is an SVG attribute, because the page's security policy forbids style attributes.
        bar = (
            f'<svg class="{row.style or section.style}" aria-hidden="true">'
            f'<rect width="{min(row.fraction, 1):.1%}" height="100%"/></svg>'
        )
    return (
        f'<tr><td title="{name}"><span class="lead">{row.lead}</span>{name}</td>{details}'
        f'<td class="bar">{bar}</td><td class="share">{escape(row.share)}</td><td>{escape(row.value)}</td></tr>'
    )
