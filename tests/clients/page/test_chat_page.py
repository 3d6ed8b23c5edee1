"""Getting somewhere in the page that `costline cost --html` prints."""

import io
import re

import pytest
from playwright.sync_api import expect
from pypdf import PdfReader

from tests.clients.editors.common import CENTS_30, CENTS_45, CENTS_75
from tests.clients.page.looking import PHONE, calls_shown, expect_cursor, rows_of, saved
from tests.support.homes import Pi, Usage

CACHED, MISSED = Usage(output=100, cache_read=50_000), Usage(output=100, cache_write=50_000)


def by_keyboard(control):
    control.focus()
    control.press("Enter")


WAYS = {
    "mouse": ({}, lambda control: control.click()),
    "keyboard": ({}, by_keyboard),
    "touch": (PHONE, lambda control: control.tap()),
}


@pytest.fixture
def chat(home):
    chat = Pi(home).start("Fix the cart").add_call(CACHED).add_call(CACHED)
    worker = chat.spawn("Review the tax rules").add_call(CENTS_45).add_call(CENTS_30)
    worker.spawn("Look up the rates").add_call(CENTS_75)
    chat.add_prompt("Now add refunds").add_call(CACHED).add_call(MISSED)
    return chat.add_call(Usage(output=90_000, cache_read=50_000)).add_call(CACHED)


@pytest.mark.parametrize("way", WAYS)
def test_rows_lead_to_subagents_prompts_misses_and_the_most_expensive_call(open_page, home, chat, way):
    device, use = WAYS[way]
    tab = open_page(saved(home, "cost", chat.path), **device)

    def follow(name):
        use(tab.get_by_role("button", name=name).first)

    for name, index in (("Most expensive call", 4), ("Fix the cart", 0), ("cause unknown", 3), ("Now add refunds", 2)):
        follow(name)
        expect_cursor(tab, index)
        expect(tab.locator("#charts")).to_be_in_viewport()
    expect(tab.locator("#words")).to_have_text("Prompt 2 Now add refunds")

    follow("Review the tax rules")
    expect(tab.locator("header")).to_contain_text("direct $0.75 · inclusive $1.50 · 1 subagent")
    expect(tab.locator(".cost .reading")).to_have_text("$0.300 + $0.750 subagents")
    expect(tab.locator("#words")).to_contain_text("Review the tax rules")
    follow("Look up the rates")
    expect(tab.locator(".cost .reading")).to_have_text("$0.750")
    follow("Fix the cart")
    expect(tab.locator("h1")).to_have_text("Fix the cart")
    expect_cursor(tab, 2)


def test_escape_back_and_a_reload_find_their_view(open_page, home, chat):
    tab = open_page(saved(home, "cost", chat.path))
    rows_of(tab, "Subagents").last.click()
    tab.reload()
    expect(tab.locator("h1")).to_contain_text("Look up the rates")
    tab.keyboard.press("Escape")
    expect(tab.locator("h1")).to_contain_text("Review the tax rules")
    expect(tab.get_by_role("button", name="Look up the rates")).to_be_focused()
    tab.go_back()
    expect(tab.locator("h1")).to_contain_text("Look up the rates")
    tab.go_back()
    expect(tab.locator("h1")).to_have_text("Fix the cart")


def test_an_update_loses_no_click_and_keeps_the_subagent_on_show(open_page, home, chat):
    tab = open_page(saved(home, "cost", chat.path))
    tab.get_by_role("button", name="Review the tax rules").hover()
    tab.mouse.down()
    chat.children[0].add_call(CENTS_75)
    tab.evaluate("html => postMessage({type: 'costline.update', html}, '*')", saved(home, "cost", chat.path))
    tab.evaluate("new Promise(next => setTimeout(next, 20))")
    tab.mouse.up()
    expect(tab.locator("header")).to_contain_text("direct $1.50 · inclusive $2.25")
    expect_cursor(tab, 2)


def test_a_saved_page_says_when_it_was_made_by_which_agent_and_where(open_page, home, chat):
    tab = open_page(saved(home, "cost", chat.path))
    expect(tab.locator(".facts")).to_have_text(re.compile(r"^pi · /home/dev/shop · .* made \d{4}-\d\d-\d\d .* UTC$"))


@pytest.mark.parametrize("way", WAYS)
def test_a_cut_list_keeps_its_most_expensive_rows_and_expands(open_page, home, way):
    chat = Pi(home).start().add_call(CENTS_75)
    for number in range(20):
        chat.spawn(f"Small task {number}").add_call(CENTS_30)
    chat.spawn("The large task").add_call(Usage(output=1_000_000))
    device, use = WAYS[way]
    tab = open_page(saved(home, "cost", chat.path), **device)
    rows = rows_of(tab, "Subagents")
    expect(rows).to_have_count(12)
    expect(rows.filter(has_text="The large task")).to_have_count(1)
    use(tab.get_by_role("button", name="Show 10 more · $3.00"))
    expect(rows).to_have_count(22)


def test_subagents_can_be_told_apart_at_330_pixels_with_every_column(open_page, home):
    chat = Pi(home).start().add_call()
    for number in range(10):
        chat.spawn(f"general-purpose: audit the checkout's payment module number {number}").add_call(CENTS_30)
    tab = open_page(saved(home, "cost", chat.path), **PHONE)
    is_all_on_screen = """row => [row, ...row.querySelectorAll("td, button, bdi")].every(part => {
        const box = part.getBoundingClientRect();
        return box.width > 0 && box.right <= 330 && part.scrollWidth <= Math.ceil(box.width);
    })"""
    for number in range(10):
        row = rows_of(tab, "Subagents").filter(has_text=f"module number {number}")
        assert row.evaluate(is_all_on_screen)
        expect(row.locator("td")).to_have_count(5)
    assert tab.evaluate("document.documentElement.scrollWidth") == 330


def test_a_finger_drags_to_zoom_and_taps_a_call(open_page, home):
    chat = Pi(home).start()
    for _ in range(40):
        chat.add_call(CACHED)
    tab = open_page(saved(home, "cost", chat.path), **PHONE)
    plot = tab.locator(".ctx .plot")
    plot.scroll_into_view_if_needed()
    box, screen = plot.bounding_box(), tab.context.new_cdp_session(tab)
    for kind, call in (("touchStart", 10.5), ("touchMove", 20), ("touchMove", 29.5), ("touchEnd", 29.5)):
        finger = {"x": box["x"] + box["width"] * call / 40, "y": box["y"] + 20}
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [finger]})
    expect_cursor(tab, 29)
    assert calls_shown(tab) == range(10, 30)
    plot.tap(position={"x": box["width"] * 2.5 / 20, "y": 20})
    expect_cursor(tab, 12)
    tab.get_by_role("button", name="Whole chat").tap()
    assert calls_shown(tab) == range(40)


def test_every_row_of_a_3000_call_chat_is_printed(open_page, home):
    chat = Pi(home).start("Step 0 of the work")
    for index in range(3000):
        if index and index % 20 == 0:
            chat.add_prompt(f"Step {index // 20} of the work")
        chat.add_call(MISSED if index % 80 == 79 else CACHED)
    for number in range(30):
        chat.spawn(f"Task {number} of the work").add_call(CENTS_30)
    tab = open_page(saved(home, "cost", chat.path))
    for title, count in (("Subagents", 1 + 30), ("Most expensive prompts", 150), ("Cache misses", 37)):
        expect(tab.locator(f'[data-list="{title}"] tbody tr')).to_have_count(count)

    pages = PdfReader(io.BytesIO(tab.pdf())).pages
    printed = re.sub(r"\s", "", "".join(page.extract_text() for page in pages))
    rows = [re.sub(r"[\s├└]", "", text) for text in tab.locator("tbody tr").all_text_contents()]
    assert [row for row in rows if row not in printed] == []
