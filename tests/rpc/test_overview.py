"""The overview as a topic, a request, a view and a command."""

import json
import time

import pytest

from tests.rpc.checks import by_file, launch
from tests.support import sidecar
from tests.support.homes import Claude, Codex, Copilot, Gemini, Pi, Qwen, Usage, totals
from tests.support.recordings import summary_faults, totals_faults
from tests.support.sidecar import Sidecar, run_costline

CENTS_30 = Usage(100_000)
DAY = 86_400


@pytest.fixture(autouse=True)
def noon(monkeypatch):
    """A time zone in which it is about noon, so that no test runs into midnight."""
    zone = f"ZON{time.gmtime().tm_hour - 12:+d}"
    usual = sidecar.environment
    monkeypatch.setattr(sidecar, "environment", lambda home, env=None: usual(home, {"TZ": zone, **(env or {})}))


class Watching:
    def __init__(self, server):
        self.server = server
        self.subscription = server.request("costline/subscribe", {"topics": ["overview"]})["subscription"]
        server.expect(lambda: server.received("costline/overview"))

    @property
    def latest(self):
        return self.server.received("costline/overview")[-1]

    def shows(self, *chats):
        """Wait until the rows are just these chats, with their exact figures."""

        def faults():
            rows = {row["session"]["id"]: row for row in self.latest["chats"]}
            if sorted(rows) != sorted(chat.id for chat in chats) or len(rows) != len(self.latest["chats"]):
                return [f"the rows are {sorted(rows)}"]
            return [fault for chat in chats for fault in summary_faults(rows[chat.id], chat.truth())]

        self.server.wait(lambda: not faults())
        assert faults() == []
        return self.latest


def spent_by(*chats):
    return totals(session for chat in chats for session in chat.tree())


def render(server, **params):
    frame = server.request("costline/render", {"view": "overview", "width": 100, "height": 12, **params})
    return frame, ["".join(span["text"] for span in line) for line in frame["lines"]]


@pytest.mark.parametrize("agent", [Pi, Claude, Codex, Gemini, Copilot, Qwen], ids=lambda kind: kind.agent)
def test_new_chats_appends_and_subagents_are_pushed_on_change_events_alone(home, agent):
    first = agent(home).start().add_call()
    with launch(home, "no_polling") as server:
        watching = Watching(server)
        watching.shows(first)
        second = agent(home, "/work/other").start()
        watching.shows(first.add_call(), second)
        second.add_call().spawn().add_call().spawn().add_call()
        first.spawn().add_call()
        overview = watching.shows(first, second)
        for period in ("today", "week", "month"):
            assert totals_faults(overview[period], spent_by(first, second)) == []
        assert "Traceback" not in server.stderr


@pytest.mark.parametrize("faults", ["eager", "silent,quick_rescan"])
def test_it_starts_in_an_empty_home_with_or_without_change_events(home, faults):
    with launch(home, faults) as server:
        watching = Watching(server)
        assert (watching.latest["chats"], watching.latest["today"]["usd"]) == ([], None)
        chat = Claude(home).start().add_call()
        watching.shows(chat)
        chat.add_call().spawn().add_call()
        watching.shows(chat, Codex(home).start().add_call())


def test_an_old_chat_gets_a_row_when_it_is_taken_up_again_and_only_its_new_calls_are_todays(home):
    old = Pi(home, clock=time.time() - 40 * DAY).start().add_call(CENTS_30)
    with Sidecar(home) as server:
        watching = Watching(server)
        assert watching.latest["chats"] == []
        old.clock = time.time() - 20
        overview = watching.shows(old.add_call(CENTS_30))
        (row,) = overview["chats"]
        assert (row["inclusive"]["text"], row["today"]["text"], overview["month"]["text"]) == (
            "$0.60",
            "$0.30",
            "$0.30",
        )
        assert (row["working"], row["usdPerHour"], row["rate"]) == (True, 3.6, "$3.60/h")  # Over five minutes.


def test_a_chat_that_stops_working_is_pushed_as_idle(home):
    chat = Pi(home, clock=time.time() - 900).start()
    with launch(home, "brief_work") as server:
        watching = Watching(server)
        subscription = server.subscribe(chat.path, ["status"])
        chat.clock = time.time()
        chat.rng.uniform = lambda *_: 0.01
        assert watching.shows(chat.add_call())["chats"][0]["working"]
        server.expect(lambda: server.latest[subscription, "status"]["working"])
        server.expect(lambda: not watching.latest["chats"][0]["working"])
        server.expect(lambda: not server.latest[subscription, "status"]["working"])


def test_what_it_has_seen_outlasts_the_file_and_a_forgotten_chat_goes(home):
    kept, forgotten = Pi(home).start(), Claude(home).start().add_call()
    with Sidecar(home) as server:
        watching = Watching(server)
        watching.shows(kept.add_call(CENTS_30), forgotten)
        kept.path.unlink()
        forgotten.path.unlink()
        server.expect(lambda: all(row["session"]["gone"] for row in watching.latest["chats"]))
        assert run_costline(home, "forget", forgotten.id, "--yes").returncode == 0
        assert watching.shows(kept)["today"]["text"] == "$0.30"
    assert json.loads(run_costline(home, "report", "--json").stdout)["total"]["text"] == "$0.30"


def test_caps_and_plan_windows_are_pushed(home):
    chat = Codex(home, clock=time.time() - 1200).start()
    with Sidecar(home) as server:
        watching = Watching(server)
        resets_at = int(time.time()) + 7200
        for seconds_ago, percent in ((900, 50), (10, 70)):
            chat.clock = time.time() - seconds_ago
            chat.rate_limits = {"primary": {"used_percent": percent, "window_minutes": 300, "resets_at": resets_at}}
            chat.add_call(Usage(200_000))  # $0.35.
        run_costline(home, "budget", "--week", "10")
        run_costline(home, "budget", "0.5", chat.path)
        server.expect(lambda: watching.latest["chats"][0]["budget"] and watching.latest["budgets"])
        overview = watching.shows(chat)
        assert [budget["text"] for budget in overview["budgets"]] == ["week ~$0.70/$10.00"]
        assert "costline install codex" in overview["budgets"][0]["unenforced"]
        assert overview["chats"][0]["budget"]["level"] == "error"
        (window,) = overview["windows"]
        assert (window["agent"], window["percent"]) == ("codex", 70)
        assert window["fullAt"] / 1000 == pytest.approx(time.time() + 1330, abs=60)  # 30% more, at 20% in 890 s.


def test_one_subscription_can_have_a_chat_and_the_overview_and_only_a_chat_needs_a_target(home):
    chat = Pi(home).start().add_call()
    with Sidecar(home) as server:
        assert "target" in server.error("costline/subscribe", {"topics": ["overview", "status"]}).message
        both = server.request("costline/subscribe", {**by_file(chat), "topics": ["overview", "status"]})
        server.expect(lambda: len(server.notifications) == 2)
        assert [message["params"]["seq"] for message in server.notifications] == [1, 2]
        server.request("costline/unsubscribe", both)
        alone = Watching(server).subscription
        assert "no target" in server.error("costline/status", {"subscription": alone}).message


def test_the_cursor_stays_with_its_chat_and_enter_opens_it(home):
    chats = [
        Claude(home, f"/work/shop/.worktrees/{number}", time.time() - 900 * number).start(f"Task {number}").add_call()
        for number in (1, 2, 3)
    ]
    with Sidecar(home) as server:
        watching = Watching(server)
        frame, lines = render(server, key="down")
        assert [line.split()[2] for line in lines if "Task" in line] == ["1", "2", "3"]
        assert "shop:main" in lines[3]
        chats[2].clock = time.time() - 20
        chats[2].add_call()
        watching.shows(*chats)
        frame, lines = render(server, cursor=frame["cursor"], key="enter")
        assert lines[3].startswith("● Task 3")
        assert frame["open"] == {"file": str(chats[1].path)}
        for width, height in [(1, 1), (20, 3), (40, 8), (80, 24), (300, 80)]:
            _, lines = render(server, width=width, height=height)
            assert 0 < len(lines) <= height
            assert max(map(len, lines)) <= width


def test_top_prints_once_when_piped_and_keeps_a_title_plain(home):
    assert "No chat has been active today" in run_costline(home, "top").stdout
    chat = Pi(home).start("Fix \x1b[31mthe cart").add_call(CENTS_30)
    text = run_costline(home, "top").stdout
    assert text.startswith("Today $0.30 · Week $0.30 · Month $0.30")
    assert "the cart" in text
    assert "\x1b" not in text
    with Sidecar(home) as server:
        overview = server.request("costline/overview")
    assert json.loads(run_costline(home, "top", "--json").stdout) == overview
    assert summary_faults(overview["chats"][0], chat.truth()) == []


def test_without_a_usable_ledger_it_still_has_every_chat_and_says_why(home):
    (home / ".local").write_text("in the way")
    chat = Pi(home).start().add_call()
    with Sidecar(home) as server:
        watching = Watching(server)
        overview = watching.shows(chat.add_call(), Claude(home).start().add_call())
        assert (overview["today"]["calls"], len(overview["notes"])) == (3, 1)
