"""Why a chat or a period cost what it did, in sentences and sections."""

from collections.abc import Sequence
from datetime import date

from costline.model.spend import Label
from costline.protocol.chat import CacheMisses, Causes, ChatCost, CostParts, MissCause
from costline.protocol.listings import Why
from costline.protocol.totals import Totals
from costline.render.cut_lists import money_together
from costline.render.terminal.describe import miss_cause
from costline.render.terminal.sections import Section, SectionRow, cost_of_other_prompts
from costline.render.text import DASH, SHORT_ID_LENGTH, clean, counted, money, percent, tokens

LARGE_CONTEXT = 100_000  # Tokens of prompt. `Causes.large_contexts` counts the calls above it.

_MOST_SENTENCES = 3
_WORTH_A_SENTENCE = 0.1  # Of the total.
_MOST_ROWS = 5

_KIND_NAMES = {
    "cache_read": "Cache reads",
    "cache_write": "Cache writes",
    "output": "Output",
    "input": "Uncached input",
    "fees": "Search fees",
    "unsplit": "Not split by the agent",
}

_WHEN_MISSED: dict[MissCause, str] = {
    "idle": "after idle gaps",
    "modelChange": "after a change of model",
    "effortChange": "after a change of effort",
    "compaction": "after compactions",
    "unknown": "for no known cause",
}

_AS_FLOOR: dict[Label, Label] = {"reported": "floor", "estimate": "estimatedFloor"}


def _to_the_cent(parts: CostParts, total: float) -> dict[str, float]:
    """The kinds that cost anything, the most expensive first, rounded so that they add up to the total as shown."""
    exact = {kind: usd for kind in _KIND_NAMES if (usd := getattr(parts, kind)) > 0}
    cents = {kind: int(usd * 100) for kind, usd in exact.items()}
    spare_cents = int(total * 100 + 0.5 + 1e-11) - sum(cents.values())
    for kind in sorted(exact, key=lambda kind: cents[kind] - exact[kind] * 100)[: max(spare_cents, 0)]:
        cents[kind] += 1
    # Less than a cent is shown as such, never as nothing.
    return {kind: cents[kind] / 100 or min(exact[kind], 0.001) for kind in sorted(exact, key=lambda kind: -exact[kind])}


def _token_count(kind: str, total: Totals) -> int | None:
    return None if kind in ("fees", "unsplit") else int(getattr(total, kind))


def _share(usd: float | None, total: Totals) -> float | None:
    return usd / total.usd if usd is not None and total.usd else None


def _amount_and_share(text: str, usd: float, total: Totals) -> str:
    return f"{text} ({percent(100 * (_share(usd, total) or 0))})"


def _extra_text(usd: float | None, unpriced_calls: int, total: Totals) -> str:
    return money(usd, _AS_FLOOR.get(total.label, total.label) if unpriced_calls else total.label)


def leading_causes(causes: Causes, chats: Sequence[ChatCost] = ()) -> list[str]:
    """The most expensive kind of token and the largest of the other causes, which can overlap. Largest first."""
    total, misses = causes.total, causes.cache_misses
    if not total.usd:
        return []
    kinds = [
        (getattr(causes.parts, kind), _about_kind(kind, shown, causes))
        for kind, shown in _to_the_cent(causes.parts, total.usd).items()
    ]
    others = []
    if usd := causes.large_contexts.usd:
        amount = _amount_and_share(causes.large_contexts.text, usd, total)
        calls = counted(causes.large_contexts.calls, "call")
        others.append((usd, f"{amount} went on {calls} with over {tokens(LARGE_CONTEXT)} tokens of context."))
    if usd := causes.by_subagents.usd:
        others.append((usd, f"Subagents spent {_amount_and_share(causes.by_subagents.text, usd, total)}."))
    # One chat among a few of a size is no cause.
    if len(chats) > 2 and (usd := chats[0].inclusive.usd) and usd >= total.usd * max(1.5 / len(chats), 0.25):
        amount = _amount_and_share(chats[0].inclusive.text, usd, total)
        others.append((usd, f"One chat of {len(chats):,} cost {amount}: {_chat_name(chats[0])}"))
    # Misses come before the other causes, since they bought nothing.
    ranked = [(misses.extra_usd, _about_misses(misses, misses.extra_usd, total))] if misses.extra_usd else []
    ranked += sorted(others, reverse=True) + kinds[1:]
    worthwhile = [cause for cause in ranked if cause[0] >= total.usd * _WORTH_A_SENTENCE]
    chosen = [*kinds[:1], *(worthwhile or kinds[1:2])][:_MOST_SENTENCES]
    return [sentence for _, sentence in sorted(chosen, key=lambda cause: -cause[0])]


def _about_kind(kind: str, shown: float, causes: Causes) -> str:
    total = causes.total
    amount = _amount_and_share(money(shown, total.label), getattr(causes.parts, kind), total)
    count = tokens(_token_count(kind, total))
    if kind == "unsplit":
        return f"{amount} cannot be split by kind of token: the agent recorded only what each call cost."
    if kind == "fees" or causes.parts.unsplit or total.unpriced_calls:
        return f"{_KIND_NAMES[kind]} cost {amount}."  # Some of the tokens would not be in this amount.
    if kind == "cache_read":
        return f"Cache reads cost {amount}: each call reads its context again, {count} tokens in all."
    return f"{_KIND_NAMES[kind]} cost {amount}, for {count} tokens."


def _about_misses(misses: CacheMisses, usd: float, total: Totals) -> str:
    amount = _amount_and_share(_extra_text(usd, misses.unpriced_calls, total), usd, total)
    sentence = f"{counted(misses.calls, 'cache miss', plural='cache misses')} added {amount}"
    main = misses.causes[0]
    if len(misses.causes) == 1:
        return f"{sentence}, {_WHEN_MISSED[main.cause]}."
    return f"{sentence}, mostly {_WHEN_MISSED[main.cause]}." if 2 * (main.extra_usd or 0) > usd else f"{sentence}."


def _chat_name(chat: ChatCost) -> str:
    session = chat.session
    return clean(session.title or f"chat {session.id[-SHORT_ID_LENGTH:]}") if session else DASH


def _row(name: str, *, usd: float | None, text: str, total: Totals, details: list[str], lead: str = "") -> SectionRow:
    fraction = _share(usd, total)
    share = percent(None if fraction is None else 100 * fraction)
    return SectionRow(name=name, details=details, fraction=fraction, share=share, value=text, lead=lead)


def _kinds(causes: Causes, what_if: tuple[CostParts, Totals] | None = None) -> Section:
    total = causes.total
    shown = _to_the_cent(causes.parts, total.usd or 0)
    other = _to_the_cent(what_if[0], what_if[1].usd or 0) if what_if else {}
    rows = []
    for kind in shown | other if total.usd else ():
        details = [tokens(_token_count(kind, total))]
        if what_if:
            details.insert(0, money(other.get(kind), what_if[1].label))
        text = money(shown.get(kind), total.label)
        rows.append(_row(_KIND_NAMES[kind], usd=getattr(causes.parts, kind), text=text, total=total, details=details))
    headings = ["what if", "tokens"] if what_if else ["tokens"]
    return Section(title="By kind of token", detail_headings=headings, value_heading="cost", rows=rows)


def _overlapping_shares(causes: Causes, *, with_subagents: bool) -> Section:
    total, misses, rows = causes.total, causes.cache_misses, []
    shares = {f"Contexts over {tokens(LARGE_CONTEXT)}": causes.large_contexts}
    if with_subagents:
        shares["Subagents' calls"] = causes.by_subagents
    for name, spent in shares.items():
        if spent.label != "absent":
            rows.append(_row(name, usd=spent.usd, text=spent.text, total=total, details=[f"{spent.calls:,}"]))
    of_misses = [("", "Extra for cache misses", misses.calls, misses.extra_usd, misses.unpriced_calls)]
    for each in misses.causes:
        twig = "└ " if each is misses.causes[-1] else "├ "
        of_misses.append((twig, miss_cause(each.cause), each.calls, each.extra_usd, each.unpriced_calls))
    for lead, name, calls, usd, unpriced in of_misses if misses.calls else ():
        text = _extra_text(usd, unpriced, total)
        rows.append(_row(name, usd=usd, text=text, total=total, details=[f"{calls:,}"], lead=lead))
        rows[-1].style = "warning"
    footer = [f"no cache rate is known for {misses.unpriced_calls:,} of the misses"] if misses.unpriced_calls else []
    return Section(
        title="Within that total",
        detail_headings=["calls"],
        value_heading="cost",
        style="info",
        rows=rows,
        footer=footer,
    )


def cause_sections(causes: Causes) -> list[Section]:
    """Those that have rows, for a chat. Its subagents have a section of their own."""
    every = _kinds(causes), _overlapping_shares(causes, with_subagents=False)
    return [section for section in every if section.rows]


def why_sections(why: Why) -> list[Section]:
    """Those that have rows."""
    what_if = (why.what_if.parts, why.what_if.total) if why.what_if else None
    every = _kinds(why, what_if), _overlapping_shares(why, with_subagents=True), _chats(why), _prompts(why)
    return [section for section in every if section.rows]


def _chats(why: Why) -> Section:
    rows = []
    for chat in why.chats[:_MOST_ROWS]:
        if chat.session:
            spent, details = chat.inclusive, [clean(chat.session.id[-SHORT_ID_LENGTH:]), chat.session.agent]
            rows.append(_row(_chat_name(chat), usd=spent.usd, text=spent.text, total=why.total, details=details))
    left_out = [(chat.inclusive.usd, chat.inclusive.label) for chat in why.chats[_MOST_ROWS:]]
    footer = [f"and {len(left_out):,} more", money_together(left_out)] if left_out else []
    return Section(
        title="Most expensive chats", detail_headings=["id", "agent"], value_heading="cost", rows=rows, footer=footer
    )


def _prompts(why: Why) -> Section:
    rows = []
    for prompt in why.prompts[:_MOST_ROWS]:
        name = prompt.text or (f"prompt {prompt.number}" if prompt.number else "(before the first prompt)")
        spent, details = prompt.inclusive, [prompt.chat[-SHORT_ID_LENGTH:], f"{prompt.inclusive.calls:,}"]
        rows.append(_row(name, usd=spent.usd, text=spent.text, total=why.total, details=details))
    rest = cost_of_other_prompts(why.total, why.prompts[:_MOST_ROWS]) if len(why.prompts) > _MOST_ROWS else []
    return Section(
        title="Most expensive prompts",
        detail_headings=["chat", "calls"],
        value_heading="cost",
        rows=rows,
        footer=["the others", *rest] if rest else [],
    )


def period_name(why: Why) -> str:
    if why.since and why.since == why.until:
        return f"{date.fromisoformat(why.since):%A} {why.since}"
    if why.since:
        return f"{why.since} to {why.until}" if why.until else f"Since {why.since}"
    return f"Until {why.until}" if why.until else "In all"


def comparisons(why: Why) -> list[str]:
    """The total beside a usual period's, and beside another model's."""
    found, usd = [], why.total.usd
    if why.usual and (usual_usd := why.usual.totals.usd):
        usual = why.usual
        span = "day" if usual.days == 1 else f"{usual.days:,} days"
        basis = f"{usual.totals.text}, the median of {usual.compared} before it"
        found.append(
            f"That is {_compared(usd, usual_usd)} a usual {span} ({basis})." if usd else f"A usual {span} is {basis}."
        )
    if why.what_if:
        other = why.what_if.total
        sentence = f"What if: the same tokens at the rates of {clean(why.what_if.model)}"
        if other.usd is None:
            found.append(f"{sentence} cannot be priced.")
        else:
            is_comparable = usd and not (why.total.unpriced_calls or other.unpriced_calls)
            ratio = f", {_compared(other.usd, usd)} the real total" if usd and is_comparable else ""
            found.append(f"{sentence} would cost {other.text}{ratio}. That model would not have used the same tokens.")
    return found


def _compared(usd: float, other: float) -> str:
    ratio = usd / other
    if ratio >= 1.5:
        return f"{ratio:,.{1 if ratio < 10 else 0}f} times"
    if abs(ratio - 1) < 0.01:
        return "about the same as"
    return f"{percent(100 * abs(ratio - 1))} {'more' if ratio > 1 else 'less'} than"
