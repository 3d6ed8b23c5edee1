"""What an extension reported beyond the calls that are known one by one."""

from msgspec.structs import replace

from costline.agents.pi.family import ROUNDING
from costline.agents.usage import Usage, usage_of_call
from costline.model.rows import Call


def reports_without(reports: list[Call], calls: list[Call]) -> list[Call]:
    """A call is taken out of the first report after it, so that what is left stays on its own day."""
    waiting = sorted(calls, key=lambda call: call.time, reverse=True)
    to_take, left = Usage(), {}

    def take_from(key: str, usage: Usage) -> None:
        nonlocal to_take
        left[key], to_take = usage.excess_over(to_take), to_take.excess_over(usage)

    reports = sorted(reports, key=lambda report: report.time)
    for report in reports:
        while waiting and waiting[-1].time <= report.time:
            to_take = to_take.plus(usage_of_call(waiting.pop()))
        take_from(report.key, usage_of_call(report))
    # A child's summary is dated later than its spend, so a later call may be in an earlier report too.
    for call in waiting:
        to_take = to_take.plus(usage_of_call(call))
    for report in reversed(reports):
        take_from(report.key, left[report.key])
    return [rest for report in reports if (rest := _reduced_to(report, left[report.key]))]


def summaries_without(summaries: list[Call], calls: list[Call]) -> list[Call]:
    """For summaries that count the same session's calls, and so tell how many are left."""
    rest = reports_without(summaries, calls)
    uncounted = sum(summary.count for summary in summaries) - sum(call.count for call in (*calls, *rest))
    if rest and uncounted > 0:
        rest[-1].count += uncounted
    return rest


def _reduced_to(report: Call, usage: Usage) -> Call | None:
    """Dollars that are left are at least one call. Tokens alone belong to calls that are counted by their cost."""
    has_cost = usage.picodollars > ROUNDING
    if not (has_cost or usage.tokens):
        return None
    rest = replace(report, input=usage.input, output=usage.output, count=int(has_cost), recorded_costs=None)
    rest.cache_read, rest.cache_write, rest.cache_write_1h = usage.cache_read, usage.cache_write, 0
    if report.picodollars is not None:
        rest.picodollars = usage.picodollars if has_cost else 0
    return rest
