"""The installed plugin in a real Neovim, read off its screen."""

import json
import os
import subprocess

import psutil
import pytest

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
from tests.support.homes import Claude, Codex, Pi, Usage
from tests.support.sidecar import PATIENCE, run_costline

# Keeps every notification, and none on the screen, where a long one would wait for a key.
RECORD_MESSAGES = "said = {}; vim.notify = function(text) table.insert(said, text) end\n"

# As much of lualine as a component touches.
LUALINE = """
package.loaded["lualine"] = { refresh = function() refreshed = true end }
local Base = { init = function(self, options) self.options = options end }
function Base:extend() return setmetatable({ super = self }, { __index = self }) end
package.loaded["lualine.component"] = Base
component = setmetatable({}, { __index = require("lualine.components.costline") })
component:init({})
"""


class Neovim:
    def __init__(self, terminal, project, socket):
        self.terminal, self.project, self.socket = terminal, project, socket

    def start(self, settings=""):
        (init := self.terminal.home / "init.lua").write_text(RECORD_MESSAGES + settings)
        self.terminal.start(self.project, program("nvim"), "-u", init, "--listen", self.socket)
        self.terminal.expect("[No Name]")

    def lua(self, expression):
        call = "luaeval('vim.json.encode({ {} })')".replace("{}", expression.replace("'", "''"))
        command = [program("nvim"), "--clean", "--headless", "--server", self.socket, "--remote-expr", call]
        done = subprocess.run(command, env=self.terminal.env, capture_output=True, timeout=PATIENCE, check=True)
        return next(iter(json.loads(done.stdout)), None)

    def expect_status(self, text):
        until(lambda: text in self.terminal.screen().splitlines()[-2], lambda: f"{text!r} in\n{self.terminal.screen()}")

    def expect_message(self, text):
        until(lambda: any(text in each for each in self.lua("said")), lambda: f"{text!r} in {self.lua('said')}")


@pytest.fixture
def neovim(home, terminal, project, sockets):
    assert run_costline(home, "install", "nvim").returncode == 0
    return Neovim(terminal, project, f"{sockets}/nvim")


@pytest.mark.parametrize(
    ("agent", "before", "after"),
    [(Pi, " $0.30", " $0.30 · incl $0.75 · 1 subagent"), (Claude, "~$0.30", "~$0.30 · incl ~$0.75 · 1 subagent")],
)
def test_a_subagents_call_changes_the_status_line_with_nothing_configured(neovim, home, project, agent, before, after):
    neovim.start()
    chat = agent(home, project).start().add_call(CENTS_30)
    neovim.expect_status(before)
    chat.spawn().add_call(CENTS_45)
    neovim.expect_status(after)
    assert neovim.lua("said") == []


def test_a_narrow_window_keeps_its_file_name_and_the_inclusive_cost(neovim, terminal, chat):
    chat.spawn().add_call(CENTS_45)
    neovim.start()
    terminal.type(":edit shopping_cart_totals.txt | vsplit")
    terminal.expect_no("[No Name]")
    neovim.expect_status("  incl $0.75 · ctx 2%  ")
    assert terminal.screen().splitlines()[-2].count("shopping_cart_totals.txt") == 2


def test_a_short_status_keeps_the_cost_and_a_reached_cap_which_is_said_once(neovim, terminal, chat, home):
    child = chat.spawn().add_call(CENTS_45)
    assert run_costline(home, "budget", "0.80", chat.path).returncode == 0
    neovim.start(LUALINE)
    neovim.expect_status("budget $0.75/$0.80")
    child.add_call(CENTS_30)
    neovim.expect_status("budget $1.05/$0.80")
    child.add_call(CENTS_30)
    neovim.expect_status("budget $1.35/$0.80")
    assert neovim.lua("said") == [
        "costline: near the cap, budget $0.75/$0.80",
        "costline: cap reached, budget $1.05/$0.80",
    ]
    for columns, text in ((90, "incl $1.35 · budget $1.35/$0.80 · not enforced"), (70, "incl $1.35")):
        terminal.tmux("resize-window", "-x", columns, "-y", 30)
        until(lambda columns=columns: neovim.lua("vim.o.columns") == columns, "the window to shrink")
        assert neovim.lua("component:update_status()") == text
    terminal.type(":Costline cost")
    terminal.expect("Cap reached, budget $1.35/$0.80")
    assert "Cap reached" in terminal.screen().splitlines()[1]


def test_the_overview_is_live_and_leads_to_a_chat_and_to_the_report(neovim, terminal, home, project):
    Pi(home, project, just_now()).start("Fix the cart").add_call(CENTS_30)
    neovim.start()
    terminal.type(":Costline overview")
    terminal.expect("Today $0.30 · Week $0.30")
    Pi(home, project.with_name("blog"), just_now()).start("Draft a post").add_call(CENTS_75)
    terminal.expect("Today $1.05 · Week $1.05")
    terminal.press("g", "Enter")
    terminal.expect("direct $0.75")
    terminal.press("q")
    terminal.expect("Today $1.05")
    terminal.press("Tab")
    terminal.expect("cache read")
    terminal.press("]")
    terminal.expect("blog")
    terminal.press("[", "[")
    terminal.expect("Output cost $1.05")
    terminal.press("q")
    terminal.type(":Costline report 2020")
    terminal.expect("There were no calls.")
    terminal.press("l")
    terminal.expect("$1.05")
    terminal.press("q")
    terminal.type(":Costline report soon")
    terminal.expect("period: expected a day")


def test_the_trends_cursor_moves_and_stays_put_as_calls_arrive(neovim, terminal, chat):
    chat.add_call().add_prompt().add_call().add_call().add_call()
    neovim.start()
    terminal.type(":Costline trends")
    terminal.expect("call 5/5 · prompt 2 · following")
    terminal.press("h", "Left", "h")
    terminal.expect("call 2/5 · prompt 1")
    chat.add_call()
    terminal.expect("call 2/6 · prompt 1")
    terminal.press("]", "2", "l")
    terminal.expect("call 5/6 · prompt 2")
    terminal.tmux("resize-window", "-x", 70, "-y", 24)
    until(lambda: neovim.lua("vim.api.nvim_win_get_width(0)") == 66, "the window to shrink")
    terminal.expect("call 5/6 · prompt 2")
    terminal.press("q")
    terminal.expect_no("call 5/6")
    assert neovim.lua("#vim.api.nvim_list_wins()") == 1
    assert neovim.lua("said") == []


def test_the_cost_window_is_live_and_steps_into_a_subagent(neovim, terminal, chat):
    neovim.start()
    terminal.type(":Costline")
    terminal.expect("Fix the cart")
    chat.spawn("Review the tax rules").add_call(CENTS_45).add_call(CENTS_30)
    terminal.expect("$1.05")
    terminal.press("j")
    terminal.expect("enter open")
    terminal.press("Enter")
    terminal.expect_no("Fix the cart")
    terminal.press("Tab")
    terminal.expect("call 2/2")
    terminal.press("q")
    terminal.expect("call 1/1")
    terminal.press("C-w", "w")
    terminal.expect_no("call 1/1")


def test_it_follows_cd_and_shows_a_picked_chat(neovim, terminal, chat, home, project):
    (other := project.with_name("blog")).mkdir()
    Pi(home, other, chat.clock - 900).start("Draft a post").add_call(CENTS_45)
    Pi(home, other).start("Fix a typo").add_call(CENTS_75)
    neovim.start()
    neovim.expect_status("$0.30")
    terminal.type(":cd ../blog")
    neovim.expect_status("$0.75")
    terminal.type(":Costline sessions")
    terminal.expect("Draft a post")
    assert "Fix the cart" not in terminal.screen()
    terminal.type("3")
    neovim.expect_status("$0.45")


def test_a_budget_is_set_coloured_and_lifted(neovim, terminal, chat):
    neovim.start(LUALINE)
    neovim.expect_status("$0.30")
    assert neovim.lua("component.options.color()") is None
    terminal.type(":Costline budget 0.35")
    neovim.expect_status("budget $0.30/$0.35")
    assert "%#CostlineWarning#budget" in neovim.lua("require('costline').status({ highlight = true })")
    assert "budget $0.30/$0.35" in neovim.lua("refreshed and component:update_status()")
    warning = neovim.lua("vim.api.nvim_get_hl(0, { name = 'DiagnosticWarn' }).fg")
    assert neovim.lua("component.options.color()") == {"fg": f"#{warning:06x}"}
    terminal.type(":Costline budget lots")
    neovim.expect_message("lots")
    terminal.type(":Costline budget off")
    terminal.expect_no("$0.30/$0.35")
    terminal.type(":Costline budget day 5")
    neovim.expect_status("/$5.00")
    terminal.type(":Costline budget day +2")
    neovim.expect_status("/$7.00")
    terminal.type(":Costline budget month 90")
    neovim.expect_status("/$90.00")


def test_text_from_a_session_stays_text_in_a_custom_status_line(neovim, terminal, home, project):
    (settings := home / ".config/costline").mkdir(parents=True)
    (settings / "config.toml").write_text('[status]\nsegments = ["inclusive", "model"]')
    chat = Pi(home, project).start("vim: ft=lua \x1b[2J\nsecond line")
    chat.model = "%{execute('let g:ran=1')}%#Error#%="
    chat.add_call(CENTS_30)
    neovim.start("""
        vim.o.statusline = "%f mine %{%v:lua.require'costline'.status()%} end"
        local function record(event) updated = event.data and event.data.inclusive.usd end
        vim.api.nvim_create_autocmd("User", { pattern = "CostlineUpdate", callback = record })
    """)
    neovim.expect_status(f"[No Name] mine $0.30 · {chat.model} end")
    assert neovim.lua("updated") == pytest.approx(0.3)
    terminal.type(":Costline cost")
    terminal.expect("second line")
    assert neovim.lua("{ vim.g.ran or false, vim.bo.filetype }") == [False, "costline"]


def test_a_crashed_server_is_reported_once_and_comes_back(neovim, terminal, chat, home):
    neovim.start()
    terminal.type(":Costline trends")
    for calls in (1, 2):
        terminal.expect(f"call {calls}/{calls}")
        (server,) = servers(home)
        server.kill()
        until(lambda server=server: server not in servers(home), "the server to die")
        chat.add_call(CENTS_30)
    terminal.expect("call 3/3")
    neovim.expect_status("$0.90")
    assert neovim.lua("said") == ["costline: the server was ended by signal 9. Retrying; see :checkhealth costline"]


def test_a_missing_server_is_reported_once_and_found_when_it_appears(neovim, terminal, chat, home):
    neovim.start('require("costline").setup({ cmd = { "~/bin/costline" } })')
    neovim.expect_status("costline stopped")
    script(home / "bin/costline", f'[ -e "$0.failed" ] && exec {SCRIPTS}/costline "$@"\ntouch "$0.failed"; exit 3')
    neovim.expect_status("$0.30")
    (message,) = neovim.lua("said")
    assert "cannot run ~/bin/costline" in message


def test_nothing_planted_in_the_project_is_run(neovim, terminal, chat, home, project):
    mark = plant(project)
    (home / ".local/share/nvim/site/lua/costline/server.json").unlink()
    terminal.env |= {"PATH": os.pathsep.join([".", "", "bin", SCRIPTS, os.environ["PATH"]]), "PYTHONPATH": "."}
    neovim.start()
    neovim.expect_status("$0.30")
    assert not mark.exists()


def test_health_and_help_are_there(neovim, terminal, home, project):
    Codex(home, project).start().add_call(Usage(input=1000, output=100))
    neovim.start()
    terminal.type(":checkhealth costline")
    terminal.expect("OK Chat: codex, <~$0.01")
    terminal.type(":help costline-statusline")
    terminal.expect("For lualine:")
    assert neovim.lua("vim.fn.getcompletion('Costline budget d', 'cmdline')") == ["day", "default"]


@pytest.mark.parametrize("killed", [False, True])
def test_closing_neovim_leaves_no_server(neovim, terminal, chat, home, killed):
    neovim.start()
    neovim.expect_status("$0.30")
    assert len(servers(home)) == 1
    if killed:
        psutil.Process(neovim.lua("vim.fn.getpid()")).kill()
    else:
        terminal.type(":quit")
    until(lambda: not servers(home), "the server to end")
