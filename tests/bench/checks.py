"""Holds results against the generator's truth. Each takes a command's JSON output or a request's result."""

import json
from decimal import ROUND_HALF_UP, Decimal

from tests.support.recordings import summary_faults, totals_faults


def _parsed(result):
    return json.loads(result) if isinstance(result, str) else result


def summary(result, chat):
    faults = summary_faults(_parsed(result), chat.truth())
    assert not faults, f"{chat.path}: {faults}"


def shows_cost(text, chat):
    """For output that is not JSON."""
    cost = f"${Decimal(chat.truth()['inclusive']['usd']).quantize(Decimal('0.01'), ROUND_HALF_UP):,}"
    assert cost in str(text), f"{cost} is not in {str(text)[:300]!r}"


def trends(result, chat):
    calls = _parsed(result)["calls"]
    assert (len(calls), sum(call["output"] for call in calls)) == (chat.spent["calls"], chat.spent["output"])


def report(result, home):
    faults = totals_faults(_parsed(result)["total"], home.truth())
    assert not faults, f"{home.path}: {faults}"


def sessions(result, home):
    found = {each["session"]["id"]: each for each in _parsed(result)["sessions"]}
    assert found.keys() == {chat.id for chat in home.chats}
    for chat in home.chats:
        summary(found[chat.id], chat)


def export(result, home):
    rows = [json.loads(line) for line in result.splitlines()] if isinstance(result, str) else result["rows"]
    truth = home.truth()
    assert (len(rows), sum(row["output"] for row in rows)) == (truth["calls"], truth["output"])


def doctor(result, home):
    found = _parsed(result)
    assert (found["chats"], found["skipped"], found["problems"]) == (len(home.chats), [], [])


def prices(result, home):
    assert {chat.model for chat in home.chats} <= {price["model"] for price in _parsed(result)["prices"]}
