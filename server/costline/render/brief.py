"""Words the breakdown for a tooltip."""

from costline.protocol.brief import Brief, BriefRow, BriefSection
from costline.protocol.chat import Breakdown
from costline.protocol.totals import Totals
from costline.render.alerts import cap_alert, other_limits
from costline.render.cut_lists import money_together, most_expensive
from costline.render.terminal.names import cut_names
from costline.render.terminal.sections import chat_title, notes
from costline.render.text import SEPARATOR

_MOST_ROWS = 7
_LONGEST_NAME = 60


def brief(breakdown: Breakdown) -> Brief:
    # Only the chat's own subagents, each with its descendants, so that the rows add up to the total.
    subagents = _rows([(subagent.name, subagent.inclusive) for subagent in breakdown.tree if subagent.depth == 1])
    own = [BriefRow("This chat alone", breakdown.direct.text)] if subagents else []
    sections = [BriefSection("Total", breakdown.inclusive.text, own + subagents)]
    if breakdown.models:
        sections.append(BriefSection("By model", None, _rows([(each.model, each.totals) for each in breakdown.models])))
    remarks = other_limits(breakdown.budgets)
    remarks += [f"{window.text}{SEPARATOR}{window.detail}" for window in breakdown.windows]
    return Brief(
        alerts=[alert for budget in breakdown.budgets if (alert := cap_alert(budget))],
        title=chat_title(breakdown),
        sections=sections,
        remarks=remarks + notes(breakdown),
    )


def _rows(spenders: list[tuple[str, Totals]]) -> list[BriefRow]:
    kept = most_expensive([totals.usd for _, totals in spenders], _MOST_ROWS)
    shown = [spenders[index] for index in sorted(kept)]
    short_names = cut_names([name for name, _ in shown], _LONGEST_NAME)
    rows = [BriefRow(short_names[name], totals.text) for name, totals in shown]
    if rest := [(totals.usd, totals.label) for index, (_, totals) in enumerate(spenders) if index not in kept]:
        rows.append(BriefRow(f"and {len(rest):,} more", money_together(rest)))
    return rows
