"""The charts of a chat's page, in headless Chromium."""

import pytest
from playwright.sync_api import expect

from costline.protocol.chat import ModelCost, PromptCost, ToolUse
from costline.render.page.chat import SessionContent, session_view
from costline.render.page.document import document
from costline.render.terminal.sections import chat_title
from tests.clients.page.looking import calls_shown, expect_cursor
from tests.render.samples import busy_chat, long_chat, no_chat, point, series_of, session, subagent, totals

NONCE = "bm9uY2Ugb25l"
HOSTILE = '</script></title><!--"><img src=x onerror=alert(1)>'
THREE_PROMPTS = [point(prompt=prompt) for prompt in [1] * 10 + [2] * 10 + [5] * 10]


def page(calls, breakdown=None, nonce=None, words=None):
    content = SessionContent(breakdown=breakdown or busy_chat(), series=series_of(calls), prompt_words=words or {})
    return document(chat_title(content.breakdown), [session_view(content, made_at=0)], is_live=False, nonce=nonce)


@pytest.fixture
def show(open_page):
    return lambda *arguments, **options: open_page(page(*arguments, **options))


def update(tab, calls):
    html = page(calls, nonce=NONCE)
    tab.evaluate("html => postMessage({type: 'costline.update', html}, '*')", html)
    expect(tab.locator(".heading")).to_contain_text(f"{len(calls)} calls")


def test_the_keys_are_the_terminals(show):
    tab = show(THREE_PROMPTS)
    expect(tab.locator("#charts svg")).to_have_count(6)
    moves = [("ArrowLeft", 28), ("[", 20), ("Shift+ArrowLeft", 10), ("l", 11), ("]", 20), ("g", 0), ("L", 10)]
    for key, index in [*moves, ("End", 29)]:
        tab.keyboard.press(key)
        expect_cursor(tab, index)


def test_hovering_describes_a_call_and_clicking_selects_it(show):
    tab = show([point(usd=0.01 * (index + 1)) for index in range(100)])
    plot = tab.locator(".cost .plot")
    position = {"x": plot.bounding_box()["width"] * 0.245, "y": 10}
    plot.hover(position=position)
    expect(tab.locator("#tip")).to_contain_text("$0.250")
    plot.click(position=position)
    expect_cursor(tab, 24)
    expect(tab.locator(".cost .reading")).to_have_text("$0.250")


def test_an_update_follows_the_newest_call_or_keeps_cursor_and_scroll(show):
    tab = show([], no_chat(), NONCE)
    update(tab, THREE_PROMPTS)
    expect_cursor(tab, 29)
    tab.keyboard.press("H")
    tab.evaluate("scrollTo(0, 300)")
    update(tab, long_chat(90))
    expect_cursor(tab, 19)
    assert tab.evaluate("scrollY") == 300


def test_only_a_page_that_gets_updates_says_that_it_follows(show):
    tab = show(THREE_PROMPTS, nonce=NONCE)
    expect(tab.locator("#place")).to_have_text("call 30 · prompt 5")
    expect(tab.locator("tr", has_text="5h window")).to_contain_text("as of 19")
    update(tab, [*THREE_PROMPTS, point(prompt=5)])
    expect(tab.locator("#place")).to_have_text("call 31 · prompt 5 · following")


def test_a_long_chat_shows_whole_and_keys_zoom_and_scroll_it(show):
    tab = show(long_chat(10_000))
    assert calls_shown(tab) == range(10_000)
    tab.keyboard.type("++")
    assert calls_shown(tab) == range(7500, 10_000)
    tab.keyboard.press("Home")
    assert calls_shown(tab) == range(2500)
    tab.keyboard.press("-")
    assert calls_shown(tab) == range(5000)
    tab.keyboard.press("0")
    assert calls_shown(tab) == range(10_000)


def test_dragging_zooms_and_a_click_at_the_edge_lands_on_the_call_under_it(show):
    tab = show([point() for _ in range(200)])
    box = tab.locator(".ctx .plot").bounding_box()
    height = box["y"] + 10
    tab.mouse.move(box["x"] + box["width"] * 50.5 / 200, height)
    tab.mouse.down()
    tab.mouse.move(box["x"] + box["width"] * 99.5 / 200, height)
    tab.mouse.up()
    assert calls_shown(tab) == range(50, 100)
    for across, index in ((2, 50), (box["width"] - 2, 99)):
        tab.mouse.click(box["x"] + across, height)
        expect_cursor(tab, index)
        expect(tab.locator("#tip")).to_contain_text(f"call {index + 1} ")
        assert calls_shown(tab) == range(50, 100)

    strip = tab.locator("#overview")
    strip.click(position={"x": box["width"] * 150.5 / 200, "y": 5})
    assert calls_shown(tab) == range(125, 175)
    expect(tab.locator("#detail")).to_contain_text("so far $3.02")  # 151 calls at two cents.


def test_one_expensive_call_among_thousands_can_be_clicked(show):
    tab = show([point(usd=2 if index == 1234 else 0.02) for index in range(4000)])
    plot = tab.locator(".cost .plot")
    plot.click(position={"x": plot.bounding_box()["width"] * 1234 / 4000 + 1, "y": 10})
    expect_cursor(tab, 1234)


def test_an_unpriced_call_is_drawn_unlike_a_free_one(show):
    tab = show([point(usd=0), point(usd=None, label="unpriced"), point()])
    expect(tab.locator(".cost .missing")).to_have_attribute("d", "M1.5 0V200")
    expect(tab.locator(".help")).to_contain_text("no figure")


def test_a_fork_says_that_its_calls_are_inherited(show):
    tab = show([point(inherited=True)] * 471, no_chat(session=session(), inherited_calls=471))
    expect(tab.locator(".figures")).to_contain_text("no calls of its own, 471 inherited calls")


def test_right_to_left_text_keeps_its_order_and_its_number_stays_outside_it(show):
    words = "תקן את cart עכשיו"
    tab = show([point()], busy_chat(prompts=[PromptCost(7, None, words, totals(1, 1))]))
    row = tab.locator("tr", has_text=words)
    left_of_letter = """(node, index) => {
        const range = new Range();
        range.setStart(node.firstChild, index);
        range.setEnd(node.firstChild, index + 1);
        return range.getClientRects()[0].left;
    }"""
    first_word, last_word = (row.locator("bdi").evaluate(left_of_letter, index) for index in (0, words.index("עכשיו")))
    assert row.locator(".lead").bounding_box()["x"] < last_word < first_word


def test_names_stay_text(show):
    spend = totals(1, 1)
    breakdown = busy_chat(
        session=session(HOSTILE),
        tree=[subagent(HOSTILE, 1, spend)],
        models=[ModelCost(HOSTILE, spend)],
        prompts=[PromptCost(1, None, HOSTILE, spend)],
        tools=[ToolUse(HOSTILE, 1, 0, 0, 0)],
        notes=[HOSTILE],
    )
    tab = show([point(model=HOSTILE, effort=HOSTILE)], breakdown, words={1: HOSTILE})
    for selector in ("h1", "#words", "#detail", ".effort .reading", ".notes"):
        expect(tab.locator(selector)).to_contain_text(HOSTILE)
    expect(tab.locator("img")).to_have_count(0)


@pytest.mark.parametrize(
    ("system", "editor", "dark"),
    [("light", "", False), ("dark", "", True), ("light", "vscode-dark", True), ("dark", "vscode-light", False)],
)
def test_the_editors_theme_outranks_the_systems(show, system, editor, dark):
    tab = show([point()])
    tab.emulate_media(color_scheme=system)
    tab.evaluate("name => { document.body.className = name }", editor)
    red = tab.evaluate("getComputedStyle(document.body).backgroundColor.match(/[0-9]+/)[0]")
    assert (int(red) < 128) == dark
