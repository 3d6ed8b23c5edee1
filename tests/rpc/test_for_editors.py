"""What the server words or draws for the editors: the brief, alerts, the report view, and clients' settings."""

import json

import pytest

from tests.support.homes import Pi, Usage
from tests.support.sidecar import Sidecar

CENTS_30 = Usage(output=20_000)


def test_the_brief_keeps_the_most_expensive_subagents_and_gives_the_rest_a_figure(home):
    chat = Pi(home).start("Fix the cart").add_call(CENTS_30)
    for number in range(10):
        chat.clock += 60
        chat.spawn(f"Small task {number}").add_call(CENTS_30)
    chat.clock += 60
    chat.spawn("The large task").add_call(Usage(output=400_000))
    with Sidecar(home) as server:
        server.request("costline/subscribe", {"target": {"file": str(chat.path)}, "topics": ["brief"]})
        server.expect(lambda: server.notifications, "the brief")
    total, models = server.notifications[0]["params"]["sections"]
    assert (total["figure"], models["rows"]) == ("$9.30", [{"name": "claude-sonnet-4-6", "figure": "$9.30"}])
    assert [(row["name"], row["figure"]) for row in total["rows"]] == [
        ("This chat alone", "$0.30"),
        *((f"Small task {number}", "$0.30") for number in range(6)),
        ("The large task", "$6.00"),
        ("and 4 more", "$1.20"),
    ]


def test_a_cap_is_announced_once_and_only_to_a_client_that_asks(home):
    chat = Pi(home).start().add_call(CENTS_30)
    with Sidecar(home) as server:

        def subscribe(**options):
            params = {"target": {"file": str(chat.path)}, "topics": ["status"], **options}
            number = server.request("costline/subscribe", params)["subscription"]
            server.expect(lambda: (number, "status") in server.latest, "a status")
            server.request("costline/settings", {})  # A message would have come before this reply.
            return [each["params"] for each in server.notifications if each["method"] == "window/showMessage"]

        server.request("costline/budget", {"target": {"file": str(chat.path)}, "cap": "0.25"})
        assert subscribe() == []
        once = [{"type": 1, "message": "costline: cap reached, budget $0.30/$0.25"}]
        assert subscribe(alerts=True) == once
        assert subscribe(alerts=True) == once


def test_checking_a_budget_refuses_what_is_no_amount_and_sets_nothing(home):
    with Sidecar(home) as server:
        for typed in ("day 2,50", "week +5", "month OFF", "day default", "day "):
            assert server.request("costline/checkBudget", {"typed": typed}) is None
        for typed in ("lots", "day -1", "0", "day week 5"):
            assert server.error("costline/checkBudget", {"typed": typed}).code == -32602
        assert server.request("costline/budget", {})["budgets"] == []


def test_the_report_view_scrolls_under_its_headings_and_above_its_total(home):
    noon_on_march_1 = 1_772_366_400  # 2026, in UTC.
    for day in range(20):
        Pi(home, clock=noon_on_march_1 + day * 86_400).start().add_call(CENTS_30)
    with Sidecar(home) as server:

        def draw(**params):
            size = {"view": "report", "period": "2026-03", "width": 100, "height": 11}
            frame = server.request("costline/render", size | params)
            return frame["cursor"], ["".join(span["text"] for span in line) for line in frame["lines"]]

        cursor, lines = draw()
        assert [line.split()[0] for line in lines[3:8]] == ["day", *(f"2026-03-0{day}" for day in range(1, 5))]
        cursor, lines = draw(cursor=cursor, key="G")
        assert lines[7].startswith("2026-03-20") and "$6.00" in lines[9]
        _, lines = draw(cursor=cursor, key="]")
        assert lines[4].startswith("/home/dev/shop") and "$6.00" in lines[4]


@pytest.mark.parametrize(
    ("own", "expected"),
    [
        ("", {"widget": True, "shortcut": "alt+k", "placement": "aboveEditor"}),
        (
            '[pi]\nwidget = false\nshortcut = "alt+g"',
            {"widget": False, "shortcut": "alt+g", "placement": "aboveEditor"},
        ),
    ],
)
def test_the_settings_of_pi_trends_hold_where_ours_are_silent(home, own, expected):
    files = {
        ".pi/agent/pi-trends.json": json.dumps({"widget": True, "shortcut": "alt+j", "placement": "aboveEditor"}),
        "shop/.pi/pi-trends.json": json.dumps({"shortcut": "alt+k", "placement": "nowhere", "colour": 3}),
        ".config/costline/config.toml": own,
    }
    for name, text in files.items():
        (home / name).parent.mkdir(parents=True)
        (home / name).write_text(text)
    with Sidecar(home) as server:
        assert server.request("costline/settings", {"cwd": str(home / "shop")})["pi"] == expected
