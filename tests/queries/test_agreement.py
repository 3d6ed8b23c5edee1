"""Every way of asking for a period's total gives the same one."""

import random
import shutil
import time
from datetime import date, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import to_builtins

from costline.limits.period_spend import PeriodSpend, Span
from costline.queries.dimensions import DIMENSIONS
from costline.queries.overview import OverviewContext
from tests.queries.asking import export, run, why
from tests.support.homes import AGENTS, Pi, Qwen, Usage
from tests.support.looking import glance, report, sessions
from tests.support.recordings import append, recordings

CAP_OF_PERIOD = {"today": "day", "week": "week", "month": "month"}


def added_up(totals):
    totals = list(totals)
    return sum(each["calls"] for each in totals), sum(each["usd"] or 0 for each in totals)


def totals_by_every_route(**scope):
    """Each as its number of calls and its dollars."""
    found = {}
    for by in (*([name] for name in DIMENSIONS), ["project", "branch", "model"]):
        result = report(by, **scope)
        found[f"total by {by}"] = added_up([result["total"]])
        found[f"rows by {by}"] = added_up(row["totals"] for row in result["rows"])
    found["subtotals"] = added_up(row["totals"] for row in result["subtotals"] if len(row["keys"]) == 2)
    explained = why(**scope)
    found["why"] = added_up([explained["total"]])
    found["why's parts"] = explained["total"]["calls"], sum(explained["parts"].values())
    found["why's chats"] = added_up(chat["inclusive"] for chat in explained["chats"])
    found["sessions"] = added_up(chat["inclusive"] for chat in sessions(**scope))
    found["export"] = added_up(export(**scope))
    if scope.keys() == {"period"} and scope["period"] in CAP_OF_PERIOD:
        spend = run(spend_against_cap, CAP_OF_PERIOD[scope["period"]])
        found["cap"] = spend.calls, spend.usd or 0
        overview = run(overview_of)
        found["overview"] = added_up([to_builtins(getattr(overview, scope["period"]))])
        if scope["period"] == "today":
            found["overview's chats"] = added_up(to_builtins(chat.today) for chat in overview.chats)
    return found


def spend_against_cap(services, name):
    spend = PeriodSpend(services)
    yield from spend.update([name], live=None)
    return spend.spent(name)


def overview_of(services):
    context = OverviewContext(services)
    yield from context.update()
    return context.overview()


def assert_all_give(calls, usd, **scope):
    found = totals_by_every_route(**scope)
    assert found == dict.fromkeys(found, (calls, pytest.approx(usd, abs=1e-9)))


@settings(max_examples=12)
@given(seed=st.integers(0, 10**6), first=st.integers(0, 20), length=st.integers(0, 20))
def test_any_period_of_a_generated_home(seed, first, length, home):
    for entry in home.iterdir():
        shutil.rmtree(entry)
    rng, now, today = random.Random(seed), time.time(), date.today()
    made = []  # The day, the agent and the dollars of each call.

    def add_calls(chat):
        for _ in range(rng.randint(1, 3)):
            # In the middle of a minute, so that the seconds that a call takes cannot carry it over midnight.
            chat.clock = (now - rng.choice([0.002, 0.3, 1, 5, 20]) * rng.uniform(1, 2) * 86_400) // 60 * 60 + 20
            day, before = datetime.fromtimestamp(chat.clock).date(), chat.spent["nanodollars"]
            chat.add_call()
            made.append((day, chat.agent, (chat.spent["nanodollars"] - before) / 1e9))

    for kind in rng.choices(list(AGENTS.values()), k=5):
        chat = kind(home, f"/home/dev/project{rng.randrange(2)}", now - 50 * 86_400, rng).start()
        for session in (chat, *(chat.spawn() for _ in range(rng.randrange(3)))):
            add_calls(session)
        rng.choice([report, lambda chat=chat: glance(chat.path)])()
        if rng.random() < 0.3:
            chat.path.unlink()
        else:
            add_calls(chat)

    def check(first_day, last_day, **scope):
        wanted = [
            usd for day, agent, usd in made if first_day <= day <= last_day and agent == scope.get("agent", agent)
        ]
        assert_all_give(len(wanted), sum(wanted), **scope)

    check(today, today, period="today")
    check(today - timedelta(today.weekday()), today, period="week")
    check(today.replace(day=1), today, period="month")
    since, until = today - timedelta(first + length), today - timedelta(first)
    check(since, until, since=str(since), until=str(until))
    check(date.min, today, agent="claude")


@pytest.mark.parametrize("has_call_today", [False, True])
def test_calls_that_a_wrong_clock_dated_in_the_future(has_call_today, home):
    today = date.today()
    days = [today + timedelta(ahead) for ahead in range(0 if has_call_today else 1, 40)]
    chat = AGENTS["claude"](home, "/home/dev/shop", time.time() - 60).start()
    for day in days:
        chat.clock = datetime(day.year, day.month, day.day, 23, 58).timestamp()
        chat.add_call(Usage(1000, 100))
    usd_each = chat.spent["nanodollars"] / 1e9 / len(days)

    in_period = {
        "today": days.count(today),
        "week": sum(day.isocalendar().week == today.isocalendar().week for day in days),
        "month": sum(day.month == today.month for day in days),
    }
    for period, calls in in_period.items():
        assert_all_give(calls, calls * usd_each, period=period)


@pytest.mark.parametrize("kind", [Pi, Qwen])
def test_a_file_that_cannot_be_read_makes_the_same_floor_by_every_route(kind, home):
    Pi(home, clock=datetime.combine(date.today(), datetime.min.time()).timestamp()).start().add_call()
    path = kind(home).start().add_call().path
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r"))

    cap, overview = run(spend_against_cap, "day"), run(overview_of)
    assert (cap.label, overview.today.label, report(period="today")["total"]["label"]) == ("floor",) * 3


def test_a_database_that_cannot_be_listed_makes_the_same_floor_by_every_route(home):
    Pi(home, clock=datetime.combine(date.today(), datetime.min.time()).timestamp()).start().add_call()
    append(home / ".local/share/opencode/opencode.db", b"noise" * 1000)

    # The second check takes the first one's scan, and neither has a report to go by.
    caps = [run(spend_against_cap, "day").label for _ in range(2)]
    assert (*caps, run(overview_of).today.label, report(period="today")["total"]["label"]) == ("floor",) * 4


@pytest.mark.parametrize("agent", sorted({recording.truth["agent"] for recording in recordings()}))
def test_the_recordings(agent, home, monkeypatch):
    # The overview then follows every chat in memory, where the other routes read the ledger's sums.
    monkeypatch.setattr("costline.queries.overview.current_span", lambda _: Span(1, 2**42))
    for recording in recordings(agent):
        for entry in home.iterdir():
            shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
        recording.lay_out(home)
        total = report()["total"]
        assert_all_give(total["calls"], total["usd"] or 0, since="2020")
        everything = to_builtins(run(overview_of).today)
        assert everything == total, recording.name
        # The calls that were split one by one must be all that the sums hold.
        assert why()["parts"]["unsplit"] >= 0
