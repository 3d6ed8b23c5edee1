"""The installed extension in a real VS Code."""

import json
import re

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.clients.editors.code_server import CodeServer, Window
from tests.clients.editors.common import (
    CENTS_30,
    CENTS_45,
    CENTS_75,
    SCRIPTS,
    just_now,
    plant,
    program,
    script,
    servers,
    until,
)
from tests.support.homes import Pi, Usage
from tests.support.sidecar import PATIENCE

HOSTILE = "$(bug) [run](command:x) | <b> **a** `b` www.a.test a@b.test"


@pytest.fixture(scope="module")
def code(tmp_path_factory):
    code = CodeServer(tmp_path_factory.mktemp("vscode").resolve())
    assert "Installed the extension" in code.costline("install", "vscode")
    code.configure({})
    try:
        code.start()
        yield code
    finally:
        code.stop()


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright:
        only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        browser = playwright.chromium.launch(executable_path=program("chromium"), args=[only_loopback])
        yield browser.new_context(viewport={"width": 1280, "height": 800})


@pytest.fixture
def open_window(code, browser):
    """Every test ends by closing its window, which must leave no server."""
    page = browser.new_page()

    def opened(path):
        page.goto(code.url(path))
        return Window(page)

    yield opened
    page.goto("about:blank")
    page.close()
    code.configure({})
    until(lambda: not servers(code.home), "the server to end with its window")


@pytest.fixture
def chat(code, project):
    return Pi(code.home, project).start("Fix the cart").add_call(CENTS_30)


def test_a_subagents_call_reaches_the_status_bar_tooltip_and_panel(open_window, project, chat):
    mark = plant(project)
    (project / ".vscode").mkdir()
    (project / ".vscode/settings.json").write_text(json.dumps({"costline.path": str(project / "costline")}))
    chat.add_call(CENTS_30).add_prompt().add_call(CENTS_30)
    window = open_window(project)
    expect(window.item).to_contain_text("$0.90")
    child = chat.spawn("Review the tax rules").add_call(CENTS_45)
    expect(window.item).to_contain_text("$0.90 · incl $1.35 · 1 subagent")
    assert not mark.exists()

    window.item.hover()
    expect(window.page.locator(".monaco-hover")).to_contain_text(re.compile(r"Review the tax rules\s*\$0\.45"))

    window.item.click()
    body = window.panel.locator("body")
    expect(body).to_have_attribute("data-cursor", "2")
    policy = window.panel.locator("meta[http-equiv=Content-Security-Policy]")
    expect(policy).to_have_attribute("content", re.compile(r"^default-src 'none'; style-src 'nonce-"))
    window.panel.locator("h1").click()
    window.page.keyboard.press("ArrowLeft")
    expect(body).to_have_attribute("data-cursor", "1")
    chat.add_call(CENTS_30)
    child.add_call(CENTS_75)
    expect(body).to_contain_text("$2.40")
    expect(body).to_have_attribute("data-cursor", "1")
    window.page.keyboard.press("End")
    expect(body).to_have_attribute("data-cursor", "3")


def test_a_picked_chat_takes_a_budget_outlasts_a_reload_and_keeps_its_title_as_text(code, open_window, project, chat):
    older = Pi(code.home, project, chat.clock - 900).start(HOSTILE).add_call(CENTS_45)
    window = open_window(project)
    expect(window.item).to_contain_text("$0.30")
    window.run("Pick a Chat")
    row = window.choices.filter(has_text="$0.45")
    expect(row).to_contain_text("$(bug) [run](command:")
    expect(row.locator(".codicon-bug")).to_have_count(0)
    row.click()
    expect(window.item).to_contain_text("$0.45")
    window.item.hover()
    tooltip = window.page.locator(".monaco-hover")
    expect(tooltip).to_contain_text(HOSTILE)
    expect(tooltip.locator("a")).to_have_text(["Cost and trends", "All chats", "Pick a chat", "Set a budget"])

    tooltip.get_by_text("Set a budget").click()
    expect(window.page.locator(".quick-input-message")).to_contain_text("This chat has no cap.")
    window.input.fill("lots")
    expect(window.page.locator(".quick-input-message")).to_contain_text("expected a cap in dollars above zero")
    window.input.fill("0.50")
    window.input.press("Enter")
    expect(window.item).to_contain_text("budget $0.45/$0.50")
    expect(window.item).to_contain_class("warning-kind")
    older.add_call(CENTS_30)
    expect(window.item).to_contain_class("error-kind")
    expect(window.item).to_have_text(re.compile(r"^\s*\$0\.75 · budget \$0\.75/\$0\.50"))
    older.add_call(CENTS_30)
    expect(window.item).to_contain_text("budget $1.05/$0.50")
    expect(window.messages.filter(has_text="cap reached")).to_have_text(["costline: cap reached, budget $0.75/$0.50"])
    window.run("Show Cost and Trends")
    expect(window.panel.locator("#view > *").first).to_contain_text("Cap reached, budget $1.05/$0.50")

    window.reload()
    expect(window.item.locator(".codicon-pinned")).to_be_visible()
    expect(window.page.get_by_role("tab", name="Cost (pinned)")).to_be_visible()
    expect(window.panel.locator("h1")).to_have_text(HOSTILE)

    window.run("Pick a Chat")
    pinned = window.choices.filter(has_text="$1.05")
    try:
        expect(pinned).to_be_visible(timeout=10_000)
    except AssertionError:
        window.run("Pick a Chat")  # A panel that is still being restored can take the focus, which closes the list.
    expect(pinned).to_contain_text("pinned")
    window.choose("Follow the newest chat")
    expect(window.item).to_contain_text("$0.30")
    expect(window.item).not_to_contain_class("error-kind")


def test_a_multi_root_workspace_shows_the_chat_of_the_folder_being_edited(code, open_window, project, chat):
    (blog := project.with_name("blog")).mkdir()
    (project / "cart.txt").touch()
    (blog / "post.txt").touch()
    Pi(code.home, blog, chat.clock + 60).start().add_call(CENTS_75)
    workspace = project.with_name("both.code-workspace")
    workspace.write_text(json.dumps({"folders": [{"path": "shop"}, {"path": "blog"}]}))
    window = open_window(workspace)
    until(lambda: window.lists_folder("blog"), "VS Code to read the workspace file")
    expect(window.item).to_contain_text("blog: $0.75")
    window.search("cart.txt")
    expect(window.item).to_contain_text("shop: $0.30")
    window.search("post.txt")
    expect(window.item).to_contain_text("blog: $0.75")
    window.search("cart.txt")
    expect(window.item).to_contain_text("shop: $0.30")
    window.search(">View: Close All Editors")
    expect(window.item).to_contain_text("blog: $0.75")


def test_the_overview_is_live_and_leads_to_a_report_and_to_a_chat(code, open_window, project):
    Pi(code.home, project, just_now()).start("Plan the launch").add_call(CENTS_30)
    window = open_window(project)
    expect(window.item).to_contain_text("$0.30")
    window.run("Show the Overview of All Chats")
    expect(window.panel.locator("tr", has_text="Plan the launch")).to_contain_text("$0.30")
    Pi(code.home, project.with_name("blog"), just_now()).start("Draft a post").add_call(Usage(output=1_000_000))
    expect(window.panel.locator("tr", has_text="Draft a post")).to_contain_text("$15.00")
    window.panel.get_by_role("button", name="This week").click()
    expect(window.page.get_by_role("tab", name="Cost report")).to_be_visible()
    expect(window.panel.get_by_role("heading", name="Cost by day")).to_be_visible()
    window.panel.get_by_role("button", name="Draft a post").click()
    expect(window.item).to_contain_text("$15.00")
    expect(window.panel.locator("h1")).to_have_text("Draft a post")
    window.run("Show a Period's Report")
    window.choose("Last month")
    expect(window.panel.locator("h1")).to_have_text(re.compile(r"^\d{4}-\d\d-01 to "))


def test_a_missing_failing_or_crashed_server_gives_one_message_and_comes_back(code, open_window, project, chat):
    path = code.home / "later/costline"
    code.configure({"costline.path": "~/later/costline"})
    window = open_window(project)
    expect(window.item).to_contain_text("costline stopped")
    script(path, f'[ -e "$0.failed" ] && exec {SCRIPTS}/costline "$@"\ntouch "$0.failed"; exit 3')
    expect(window.item).to_contain_text("$0.30")

    window.item.click()
    expect(window.panel.locator("#place")).to_contain_text("following")

    away = path.rename(path.with_name("away"))
    (server,) = servers(code.home)
    server.kill()
    expect(window.item).to_contain_text("costline stopped")
    expect(window.panel.locator("body")).to_have_text(re.compile(r"^\s*costline stopped: [^$]*$"))
    chat.add_call(CENTS_45)
    away.rename(path)
    expect(window.item).to_contain_text("$0.75")
    expect(window.panel.locator("header")).to_contain_text("$0.75")
    window.page.locator('[id="status.notifications"]').click()
    expect(window.messages).to_have_text([re.compile("~/later/costline is not. Retrying")])

    window.run("Restart the Server")
    chat.add_call(CENTS_45)
    expect(window.item).to_contain_text("$1.20")
    until(lambda: len(servers(code.home)) == 1, "the old server to end")


def test_installing_again_changes_nothing_and_uninstalling_removes_it(code):
    assert "nothing changed" in code.costline("install", "vscode")
    assert "Removed the extension" in code.costline("uninstall", "vscode")
    assert json.loads((code.home / "extensions/extensions.json").read_text()) == []
    assert list((code.home / ".cache").glob("costline*")) == []
