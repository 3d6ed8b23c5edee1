"""Sonnet 4.6 costs $3 a million for input, $15 for output, $0.30 to read the cache and $3.75 to write it."""

import json
from datetime import date, timedelta

import pytest

from costline.protocol.requests import RenderParams
from costline.render.terminal.cells import line_text, width
from costline.render.terminal.render import render
from tests.queries.asking import at, output, why
from tests.support.homes import Claude, Pi, Usage
from tests.support.looking import Onlooker, look, rewrite
from tests.support.recordings import Recording, append, recordings
from tests.support.sidecar import Sidecar, run_costline

PARTS = {"input": 0.03, "output": 0.03, "cacheRead": 0.036, "cacheWrite": 0.9, "fees": 0, "unsplit": 0}


def chat_with_a_miss(kind, home):
    """It writes 120k tokens, reads them, and writes them again an hour later. A subagent spends $0.06 between."""
    chat = kind(home, clock=at(2026, 12, 1, 9)).start("Read the code").add_call(Usage(cache_write=120_000))
    chat.add_call(Usage(cache_read=120_000))
    chat.spawn().add_call(Usage(input=10_000, output=2_000))
    chat.clock += 3600
    return chat.add_prompt("Now fix it").add_call(Usage(cache_write=120_000))


@pytest.mark.parametrize("kind", [Claude, Pi])
def test_a_period_and_its_only_chat_have_the_same_causes(kind, home):
    chat = chat_with_a_miss(kind, home)
    for found in (why(period="2026-12"), look(chat.path)["why"]):
        assert found["parts"] == pytest.approx(PARTS)
        extra = pytest.approx(0.12 * (3.75 - 0.30))
        assert found["cacheMisses"]["causes"] == [{"cause": "idle", "calls": 1, "extraUsd": extra, "unpricedCalls": 0}]
        assert (found["largeContexts"]["usd"], found["bySubagents"]["usd"]) == pytest.approx((0.936, 0.06))
        assert [sentence.replace("~", "") for sentence in found["lead"]] == [
            "$0.94 (94%) went on 3 calls with over 100k tokens of context.",
            "Cache writes cost $0.90 (90%), for 240k tokens.",
            "1 cache miss added $0.41 (42%), after idle gaps.",
        ]


def test_a_period_has_only_its_own_part_of_a_chat_and_of_its_prompts(home):
    chat = Claude(home, clock=at(2026, 12, 1, 23, 50)).start("Overnight").add_call(Usage(cache_write=100_000))
    chat.clock = at(2026, 12, 2, 0, 30)
    chat.add_call(Usage(cache_write=100_000, output=1000))
    found = why(period="2026-12-02", timezone="UTC")

    assert [(prompt["text"], prompt["inclusive"]["usd"]) for prompt in found["prompts"]] == [("Overnight", 0.39)]
    assert [each["inclusive"]["usd"] for each in found["chats"]] == [0.39]
    assert found["cacheMisses"]["extraUsd"] == pytest.approx(0.345)


def test_a_recorded_cost_that_nothing_explains_is_not_split(home):
    def only_a_total(entry):
        if usage := entry.get("message", {}).get("usage"):
            usage["cost"] = {"total": 2.0}

    chat = Pi(home).start().add_call(Usage(cache_write=50_000)).add_call(Usage(cache_write=50_000))
    rewrite(chat.path, only_a_total)
    found = why()

    assert found["parts"] == dict.fromkeys(PARTS, 0) | {"unsplit": 4.0}
    assert (found["cacheMisses"]["calls"], found["cacheMisses"]["extraUsd"]) == (1, None)
    assert "cannot be split" in found["lead"][0]


@pytest.mark.parametrize("recording", recordings("claude") + recordings("codex"), ids=str)
def test_every_cost_from_the_price_table_is_split(recording, home):
    recording.lay_out(home)
    parts = why()["parts"]
    assert (parts["unsplit"], min(parts.values())) == (0, 0)


def test_search_fees_and_long_cache_writes_have_their_own_rates(home):
    chat = Claude(home).start()
    call = chat.call(Usage(cache_write=100_000)).replace(b'"web_search_requests":0', b'"web_search_requests":3')
    long_write = b'"ephemeral_1h_input_tokens":100000,"ephemeral_5m_input_tokens":0'
    append(chat.path, call.replace(b'"ephemeral_1h_input_tokens":0,"ephemeral_5m_input_tokens":100000', long_write))

    assert why()["parts"] == pytest.approx(dict.fromkeys(PARTS, 0) | {"cacheWrite": 0.6, "fees": 0.03})


def test_a_usual_day_is_the_median_of_the_earlier_days_with_any_spend(home):
    for days_before, tokens in ((0, 180_000), (1, 10_000), (5, 20_000), (9, 190_000), (40, 190_000)):
        day = date(2026, 12, 15) - timedelta(days_before)
        Claude(home, clock=at(day.year, day.month, day.day, 12)).start().add_call(Usage(input=tokens))
    found = why(period="2026-12-15", timezone="UTC")

    assert (found["usual"]["totals"]["usd"], found["usual"]["compared"], len(found["chats"])) == (0.06, 3, 1)
    assert "Tuesday 2026-12-15" in found["text"] and "9.0 times a usual day" in found["text"]


def test_another_model_is_a_what_if_beside_the_real_total(home):
    chat_with_a_miss(Pi, home)
    found = json.loads(output(home, "why", "--as-model", "haiku-4-5", "--json"))

    # Each of Haiku 4.5's rates is a third of Sonnet's.
    assert (found["total"]["usd"], found["whatIf"]["total"]["usd"]) == pytest.approx((0.996, 0.332))
    assert (found["whatIf"]["total"]["label"], "What if" in found["text"]) == ("estimate", True)
    assert "no price for" in run_costline(home, "why", "--as-model", "acme-9").stderr


def test_the_request_takes_a_scope_or_a_target(home):
    chat = chat_with_a_miss(Claude, home)
    Pi(home).start().add_call(Usage(input=100_000))
    target = {"file": str(chat.path)}
    with Sidecar(home) as server:
        of_chat = server.request("costline/why", {"target": target, "asModel": "claude-haiku-4-5"})
        of_subagent = server.request("costline/why", {"target": {"file": str(chat.children[0].path)}})
        of_all = server.request("costline/why", {})
        server.error("costline/why", {"target": target, "period": "today"})

    assert (of_chat["parts"], of_chat["whatIf"]["total"]["usd"]) == (pytest.approx(PARTS), pytest.approx(0.332))
    assert of_subagent["total"]["usd"] == pytest.approx(0.06)
    assert [each["inclusive"]["usd"] for each in of_all["chats"]] == pytest.approx([0.996, 0.3])


def test_a_live_chat_has_the_causes_that_a_fresh_look_gives(home):
    for name in ("claude/late-usage", "claude/old-growing-usage"):
        [path] = Recording(name).lay_out(home)
        lines = path.read_bytes().splitlines(keepends=True)
        path.write_bytes(b"")
        onlooker = Onlooker(path)
        for line in lines:
            append(path, line)
            live = onlooker.refresh().everything()
        assert live["why"] == look(path)["why"]

    chat = Claude(home).start()
    onlooker = Onlooker(chat.path)
    for _ in range(40):
        chat.add_call(Usage(cache_write=10_000))
        live = onlooker.refresh([chat.path]).everything()["why"]
    assert (live["parts"]["cacheWrite"], live["cacheMisses"]["calls"]) == (pytest.approx(1.5), 39)


def test_the_cost_chart_gives_a_call_what_its_subagents_have_spent_so_far(home):
    chat = chat_with_a_miss(Claude, home)
    onlooker = Onlooker(chat.path).refresh()
    assert [call["subagentUsd"] for call in onlooker.everything()["calls"]] == [None, 0.06, None]

    chat.children[0].spawn().add_call(Usage(input=10_000))
    assert [call["subagentUsd"] for call in onlooker.refresh().everything()["calls"]] == [None, 0.09, None]


@pytest.mark.parametrize(("columns", "rows"), [(80, 24), (50, 16), (160, 50)])
def test_the_cost_pane_begins_with_why_and_keeps_its_first_row_in_view(columns, rows, home):
    view = Onlooker(chat_with_a_miss(Claude, home).path).refresh().view
    frame = render(
        RenderParams(view="cost", width=columns, height=rows), view.series(), view.breakdown, view.title, view.status
    )
    text = "\n".join(map(line_text, frame.lines))

    assert "~$0.94 (94%)" in text and "This chat alone" in text


@pytest.mark.parametrize("columns", [40, 80])
def test_the_text_fits_the_terminal_and_holds_no_escapes(columns, home):
    Pi(home).start("\x1b]0;購物車" * 20).add_call(Usage(input=10**5))
    Pi(home).start().add_call(Usage(input=10**3))
    text = output(home, "why", "--as-model", "haiku-4-5", env={"COLUMNS": str(columns)})

    assert "$0.30" in text and "\x1b" not in text
    assert max(map(width, text.splitlines())) <= columns
