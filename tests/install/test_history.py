import shutil

from tests.support.homes import Claude, Codex, totals
from tests.support.looking import report
from tests.support.recordings import totals_faults
from tests.support.sidecar import run_costline


def test_an_install_saves_the_history_of_every_agent_before_it_is_deleted(home):
    chats = [kind(home).start().add_call() for kind in (Claude, Codex)]
    assert "Saved the history of 2 chats" in run_costline(home, "install", "claude").stdout
    assert "history" not in run_costline(home, "install", "claude").stdout
    for folder in (".claude", ".codex"):
        shutil.rmtree(home / folder)

    assert totals_faults(report()["total"], totals(chats)) == []
