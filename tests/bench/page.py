"""The HTML page of a large tree."""

import shutil
import time
from functools import partial

from playwright.sync_api import sync_playwright

from tests.bench import checks
from tests.bench.table import row
from tests.bench.timing import costline, medians
from tests.support.homes import AGENTS


def _make_and_open(browser, chat):
    """From starting the command until the browser has painted the page."""
    file, subagents = chat.home.parent / "page.html", len(chat.tree()) - 1

    def save(html):
        checks.shows_cost(html, chat)
        file.write_text(html, encoding="utf-8")

    making = costline(chat.home, "cost", "--html", chat.path, check=save)()
    tab = browser.new_page()
    began = time.perf_counter()
    tab.goto(file.as_uri())
    tab.evaluate("new Promise(painted => requestAnimationFrame(() => setTimeout(painted)))")
    opening = time.perf_counter() - began
    assert tab.locator("tr[data-open]").count() == subagents
    assert tab.locator("body").get_attribute("data-cursor") is not None
    tab.close()
    return making + opening


def page(bench):
    """the page of a chat with many subagents, made and opened in Chromium"""
    chromium, subagents = shutil.which("chromium"), bench.sizes.page_subagents
    assert chromium, "this suite needs chromium on the PATH"
    chats = [bench.tree(agent, subagents, nested=False) for agent in AGENTS]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        times = medians(bench.sizes.slow_rounds, *(partial(_make_and_open, browser, chat) for chat in chats))
    row(f"`cost --html` with {subagents} subagents, and opening it in Chromium", times, under=2000)
