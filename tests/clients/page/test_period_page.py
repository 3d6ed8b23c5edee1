"""The page that `costline report --html` prints."""

from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from tests.clients.editors.common import CENTS_30, CENTS_45, CENTS_75
from tests.clients.page.looking import PHONE, rows_of, saved
from tests.support.homes import Claude, Pi

HOSTILE = '</template><img src=x onerror=alert(1)>"'


def noon(day):
    return datetime(2026, 3, day, 12, tzinfo=UTC).timestamp()


@pytest.fixture(autouse=True)
def chats(home):
    """Pi spends $0.30 on Monday and $0.75 on Wednesday, and Claude Code $0.45 on Wednesday."""
    Pi(home, "/work/shop", noon(2)).start("Fix the cart").add_call(CENTS_30)
    Pi(home, "/work/blog", noon(4)).start(HOSTILE).add_call(CENTS_75)
    Claude(home, "/work/shop", noon(4)).start("Add refunds").add_call(CENTS_45)


def stack_heights(tab):
    """For each day with calls, the share of the chart's height that each part of its bar takes."""
    heights = "bars => bars.map(bar => [...bar.querySelectorAll('rect')].map(part => part.getAttribute('height')))"
    return tab.locator(".days:visible button").evaluate_all(heights)


def test_days_are_stacked_by_model_agent_or_repository(open_page, home):
    tab = open_page(saved(home, "report", "agent", "2026-03-02..2026-03-08"))
    expect(tab.locator("header")).to_contain_text("~$1.50 · 3 chats · 3 calls")
    expect(tab.locator(".figures")).to_contain_text("Most expensive day~$1.20Wed 2026-03-04")
    expect(tab.locator(".why")).to_contain_text("Output cost ~$1.50")
    expect(tab.locator(".days:visible > *")).to_have_count(7)
    # The axis ends at $1.50.
    expect(tab.locator(".legend:visible")).to_have_text("■ pi■ claude")
    assert stack_heights(tab) == [["20.00%"], ["50.00%", "30.00%"]]
    tab.get_by_role("button", name="by model").click()
    assert stack_heights(tab) == [["20.00%"], ["80.00%"]]
    tab.get_by_role("button", name="by repository").click()
    expect(tab.locator(".legend:visible")).to_contain_text("/work/blog")
    expect(tab.locator("img")).to_have_count(0)


@pytest.mark.parametrize("device", [{}, PHONE])
def test_a_bar_and_a_repository_lead_down_to_their_chats(open_page, home, device):
    tab = open_page(saved(home, "report"), **device)
    tab.locator(".days:visible button").last.click()
    expect(tab.locator("h1")).to_have_text("Wed 2026-03-04")
    expect(rows_of(tab, "Chats")).to_contain_text([HOSTILE, "Add refunds"])
    tab.keyboard.press("Escape")
    rows_of(tab, "Repositories").filter(has_text="shop").click()
    expect(tab.locator("header")).to_contain_text("~$0.75 · 2 chats")
    expect(rows_of(tab, "Chats")).to_contain_text(["Add refunds", "Fix the cart"])
    assert tab.evaluate("document.documentElement.scrollWidth") == tab.viewport_size["width"]


def test_a_year_has_a_bar_for_each_week_and_an_empty_period_says_so(open_page, home):
    tab = open_page(saved(home, "report", "2026"))
    expect(rows_of(tab, "Weeks")).to_contain_text(["week of 2026-03-02"])
    assert stack_heights(tab) == [["100.00%"]]
    expect(open_page(saved(home, "report", "2020")).locator(".notes")).to_have_text("There were no calls.")
