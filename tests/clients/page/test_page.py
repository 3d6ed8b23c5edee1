"""The HTML page in headless Chromium."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from costline.protocol.chat import ModelCost, PromptCost, ToolUse
from costline.render.page import page
from tests.render.samples import busy_chat, long_chat, no_chat, point, series_of, session, subagent, totals

NONCE = "bm9uY2Ugb25l"
HOSTILE = '</script></title><!--"><img src=x onerror=alert(1)>'
THREE_PROMPTS = [point(prompt=prompt) for prompt in [1] * 10 + [2] * 10 + [5] * 10]


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    assert chromium, "these tests need chromium on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a page. A script error, a policy violation or any request fails the test."""
    tab, problems, file = browser.new_page(), [], tmp_path / "page.html"
    tab.on("console", lambda message: problems.append(message.text))
    tab.on("pageerror", problems.append)
    tab.on("request", lambda request: request.url == file.as_uri() or problems.append(request.url))

    def opened(calls, breakdown=None, nonce=None):
        file.write_text(page(breakdown or busy_chat(), series_of(calls), nonce), encoding="utf-8")
        tab.goto(file.as_uri())
        return tab

    yield opened
    tab.close()
    assert problems == []


def expect_cursor(tab, index):
    expect(tab.locator("body")).to_have_attribute("data-cursor", str(index))


def update(tab, calls):
    html = page(busy_chat(), series_of(calls), NONCE)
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


def test_ten_thousand_calls_scroll_with_the_cursor(show):
    tab = show(long_chat(10_000))
    edges = "(box => [box.x, box.x + box.width])(document.querySelector('.plot svg').viewBox.baseVal)"
    assert tab.evaluate(edges)[1] == 10_000
    tab.keyboard.press("Home")
    assert 0 == tab.evaluate(edges)[0] < tab.evaluate(edges)[1] < 400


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
    tab = show([point(model=HOSTILE, effort=HOSTILE)], breakdown)
    for selector in ("h1", "#detail", ".effort .reading", ".notes"):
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
