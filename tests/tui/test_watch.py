"""The app and the demo, against real servers."""

import asyncio
import os
import time

import pytest

from costline.protocol.chat import Target
from costline.render.terminal.printing import as_text
from costline.tui.app import Watch
from tests.support.homes import Pi, Usage
from tests.support.recordings import Recording, append
from tests.support.sidecar import PATIENCE, environment, run_costline

NESTED = Recording("pi/subagent-nested")  # $0.0311565 direct, $0.1651109 with its three subagents.


def watching(home, target, scenario, size=(100, 40)):
    async def run():
        app = Watch(target, environment(home))

        async def sees(text):
            async with asyncio.timeout(PATIENCE):
                while text not in "\n".join(as_text(pane.lines) for pane in app.panes.values() if pane.display):
                    await asyncio.sleep(0.02)

        async with app.run_test(size=size) as pilot:
            await scenario(pilot, sees)

    asyncio.run(run())


@pytest.fixture
def nested(home):
    return Target(file=str(NESTED.lay_out(home)[0]))


def test_it_steps_into_a_subagent_and_back(home, nested):
    async def scenario(pilot, sees):
        await sees("call 2/2")
        await pilot.press("tab")
        await sees("direct $0.03 · inclusive $0.17 · 3 subagents")
        await pilot.press("down", "enter")
        await sees("inclusive $0.13 · 2 subagents")
        await pilot.press("escape")
        await sees("inclusive $0.17 · 3 subagents")

    watching(home, nested, scenario)


def test_it_waits_for_a_chat_and_follows_it_until_the_cursor_moves(home):
    (file,) = NESTED.chat_files(home)
    lines = NESTED.files(home)[file].splitlines(keepends=True)
    second = [number for number, line in enumerate(lines) if b'"role":"assistant"' in line][1]

    async def scenario(pilot, sees):
        await sees("No chat yet")
        append(file, b"".join(lines[:second]))
        await sees("call 1/1 · prompt 1 · following")
        await pilot.press("g")
        await sees("call 1/1 · prompt 1\n")
        append(file, b"".join(lines[second:]))
        await sees("call 1/2")
        await pilot.press("G")
        await sees("call 2/2 · prompt 1 · following")

    watching(home, Target(file=str(file)), scenario)


def test_a_crashed_server_is_replaced_and_the_cursor_kept(home, nested):
    async def scenario(pilot, sees):
        await sees("call 2/2")
        await pilot.press("left")
        await sees("call 1/2")
        pilot.app.client.process.kill()
        await sees("the server stopped")
        await sees("call 1/2")

    watching(home, nested, scenario)


def test_a_wide_terminal_shows_both_views_and_a_small_one_compact_charts(home, nested):
    async def scenario(pilot, sees):
        await sees("New tokens")
        await pilot.resize_terminal(180, 50)
        await sees("Most expensive prompts")
        await sees("minimal ┤")
        await pilot.resize_terminal(50, 13)
        await sees("ctx   │")

    watching(home, nested, scenario)


def test_top_shows_chats_as_they_come_and_opens_one(home):
    async def scenario(pilot, sees):
        await sees("No chat has been active today")
        Pi(home, clock=time.time()).start("Fix the cart").add_call(Usage(100_000))
        await sees("Today $0.30")
        await pilot.press("enter")
        await sees("call 1/1")
        await pilot.press("escape")
        await sees("Today $0.30")

    watching(home, None, scenario)


def test_a_bad_target_is_explained_and_the_overview_offers_a_chat(home):
    Pi(home, clock=time.time()).start().add_call(Usage(100_000))
    (home / "notes.txt").write_text("shopping list\n")

    async def scenario(pilot, sees):
        await sees("Press c to choose a chat")
        await pilot.press("c")
        await sees("$0.30")
        await pilot.press("enter")
        await sees("call 1/1")

    watching(home, Target(file=str(home / "notes.txt")), scenario)


def test_watch_without_a_terminal_says_what_to_run(home):
    result = run_costline(home, "watch")
    assert result.returncode == 1
    assert "needs a terminal" in result.stderr


def test_the_piped_demo_prints_pushes_and_leaves_nothing_behind(home):
    before = os.listdir(home)
    result = run_costline(home, "demo", env={"TMPDIR": str(home), "XDG_STATE_HOME": str(home / "state")})
    assert (result.returncode, result.stderr) == (0, "")
    pushes = ["costline/status", "costline/trends", "costline/breakdown"]
    for text in [
        "made-up sample",
        *pushes,
        "3 working",
        "at this pace",
        "4 subagents",
        "window 200k",
        "1 compaction",
        "idle for",
        "model change",
    ]:
        assert text in result.stdout
    assert os.listdir(home) == before
