"""The view of one session: a chat, or one of its subagents."""

from msgspec import Struct
from msgspec.structs import asdict, replace

from costline.protocol.chat import Breakdown, PlanWindow
from costline.render.alerts import why_unenforced
from costline.render.listings import project_path
from costline.render.page.document import View, full_time
from costline.render.page.parts import (
    LinkedRow,
    cap_alerts,
    figure_cards,
    header,
    opens,
    sentence_list,
    tables,
    way_back,
)
from costline.render.page.trends import trends
from costline.render.terminal.sections import SectionRow, chat_title, figures, notes, overview, sections
from costline.render.terminal.series import Series
from costline.render.terminal.why import cause_sections
from costline.render.text import SEPARATOR, clean


class SessionContent(Struct, kw_only=True):
    """What a session's view is made from."""

    breakdown: Breakdown  # With every prompt and every cache miss.
    series: Series
    prompt_words: dict[int, str] = {}  # By the prompt's number.
    way_back: dict[str, str] = {}  # The names of sessions above it by their ids, ending with its parent.


def session_view(content: SessionContent, made_at: int) -> View:
    breakdown, series = content.breakdown, content.series
    breakdown = replace(breakdown, windows=list(map(_with_fixed_times, breakdown.windows)))
    first_calls = {series.calls[start].prompt: start for start in series.prompt_starts}

    def destination(row: SectionRow) -> str | None:
        if row.target and row.target.subagent:
            return opens(row.target.subagent)
        # A prompt on an abandoned branch has no call in the charts.
        call = row.call if row.prompt is None else first_calls.get(row.prompt)
        return None if call is None else f'data-call="{call}"'

    lists = sections(breakdown, most_prompts=breakdown.prompt_count)
    for section in lists:
        section.rows = [LinkedRow(**asdict(row), destination=destination(row)) for row in section.rows]
    unenforced = why_unenforced([budget for budget in breakdown.budgets if budget.level == "ok"])
    parts = (
        way_back(content.way_back),
        cap_alerts(breakdown.budgets),
        header(chat_title(breakdown), totals=overview(breakdown), facts=_facts(breakdown, made_at)),
        figure_cards(figures(breakdown)),
        sentence_list(breakdown.why.lead, "why"),
        sentence_list([*unenforced, *notes(breakdown)], "notes"),
        trends(series, content.prompt_words),
        tables([*lists, *cause_sections(breakdown.why)]),
    )
    return View(breakdown.session.id if breakdown.session else "", "\n".join(parts))


def _facts(breakdown: Breakdown, made_at: int) -> list[str]:
    facts: list[str] = []
    if session := breakdown.session:
        facts.append(session.agent)
        if session.cwd:
            facts.append(project_path(session.cwd))
        if session.branch:
            facts.append(clean(session.branch))
        if session.updated:
            facts.append(f"last active {full_time(session.updated)}")
    return [*facts, f"made {full_time(made_at)}"]


def _with_fixed_times(window: PlanWindow) -> PlanWindow:
    """A page can be read long after it was made, when "3h ago" is no longer true."""
    resets = [f"resets {full_time(window.resets_at)}"] if window.resets_at else []
    return replace(window, detail=SEPARATOR.join([*resets, f"as of {full_time(window.observed_at)}"]))
