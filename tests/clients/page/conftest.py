import pytest
from playwright.sync_api import sync_playwright

from tests.clients.editors.common import program


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


@pytest.fixture
def open_page(browser, tmp_path):
    """Opens a saved page. A script error, a policy violation or any request fails the test."""
    tabs, problems, file = [], [], tmp_path / "page.html"

    def opened(html, **device):
        tabs.append(tab := browser.new_page(**device))
        tab.on("console", lambda message: problems.append(message.text))
        tab.on("pageerror", problems.append)
        tab.on("request", lambda request: request.url == file.as_uri() or problems.append(request.url))
        file.write_text(html, encoding="utf-8")
        tab.goto(file.as_uri())
        return tab

    yield opened
    for tab in tabs:
        tab.close()
    assert problems == []
