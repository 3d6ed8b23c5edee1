"""Helix and tmux, set up with the very text of docs/editors.md."""

import os
import re
from pathlib import Path

import pytest

from tests.clients.editors.common import CENTS_30, CENTS_45, SCRIPTS, Terminal, program, servers, until
from tests.support.homes import Pi
from tests.support.sidecar import run_costline

MANUAL = Path(__file__).parents[3] / "docs/editors.md"


def documented(language):
    return re.findall(rf"^```{language}\n(.*?)^```", MANUAL.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


@pytest.fixture(autouse=True)
def costline_on_path(terminal):
    terminal.env["PATH"] = os.pathsep.join([SCRIPTS, os.environ["PATH"]])


def test_helix_shows_the_cost_and_a_budget_warning(terminal, home, project, chat):
    (settings := home / ".config/helix").mkdir(parents=True)
    for name, text in zip(("languages.toml", "config.toml"), documented("toml"), strict=True):
        (settings / name).write_text(text)
    (project / "main.rs").write_text("fn main() {}\n")
    terminal.env["PATH"] = SCRIPTS  # With no rust-analyzer to compete for the line.
    terminal.start(project, program("hx"), "main.rs")
    terminal.expect("$0.30")
    chat.spawn().add_call(CENTS_45)
    terminal.expect("$0.30 · incl $0.75 · 1 subagent")
    assert run_costline(home, "budget", "0.50", project).returncode == 0
    terminal.expect("costline: cap reached, budget $0.75/$0.50")
    terminal.type(":quit")
    until(lambda: not servers(home), "the server to end")


def test_tmux_shows_the_cost_in_the_panes_folder_whatever_its_name(terminal, home, project, sockets):
    (folder := project / "a b'\"$(:>$HOME\\ran)\n>ran").mkdir()
    (settings := home / ".config/costline").mkdir(parents=True)
    (settings / "config.toml").write_text('[status]\nsegments = ["inclusive", "model"]')
    chat = Pi(home, folder).start()
    chat.model = "#[fg=red]#{pid}#(>ran)%H"
    chat.add_call(CENTS_30)
    (home / "tmux.conf").write_text(*documented("tmux"))

    # The status line is not part of a pane, so the tmux under test runs inside another.
    inner = Terminal(home, f"{sockets}/inner")
    try:
        terminal.start(folder, program("tmux"), "-u", "-f", home / "tmux.conf", "-S", inner.socket, "new-session")
        terminal.expect(f"$0.30 · {chat.model}")
        chat.spawn().add_call(CENTS_45)
        terminal.expect(f"$0.75 · {chat.model}")
    finally:
        inner.tmux("kill-server", check=False)
    assert [*home.rglob("*ran"), *project.rglob("ran")] == []
