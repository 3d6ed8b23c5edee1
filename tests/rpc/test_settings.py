"""Settings, caps and plan windows that change under a running server."""

import re
import time

from tests.rpc.checks import by_file, launch, pushed, settles
from tests.support.homes import Claude, Pi, Usage
from tests.support.sidecar import Sidecar, run_costline

PRICES = """
[[model]]
ids = ["claude-sonnet-4-6"]
[[model.price]]
from = 2020-01-01
input = {}
output = 100
cache_read = 1
cache_write = 1
"""


def save(home, name, text):
    """As most editors do, by renaming a draft."""
    folder = home / ".config/costline"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "draft").write_text(text)
    (folder / "draft").replace(folder / name)


def complaint(server):
    server.expect(lambda: server.received("window/showMessage"), "a message")
    server.request("costline/settings")
    (message,) = server.received("window/showMessage")
    server.notifications.clear()
    return message["message"]


def test_edited_prices_are_pushed_and_a_bad_file_keeps_the_last_good_ones(home):
    chat = Claude(home).start().add_call(Usage(10_000, 1000))
    chat.spawn().add_call(Usage(10_000, 1000))
    with Sidecar(home) as server:
        subscription = server.subscribe(chat.path)
        save(home, "prices.toml", PRICES.format(20))  # $0.20 in and $0.10 out, for each call.
        pushed(server, subscription, lambda breakdown: breakdown["inclusive"]["usd"] == 0.6, "breakdown")
        assert (server.latest[subscription, "status"]["direct"]["usd"], server.trends[subscription][0]["usd"]) == (
            0.3,
            0.3,
        )
        save(home, "prices.toml", PRICES.format('"cheap"'))
        assert re.search(r"prices\.toml.*input", complaint(server))
        chat.add_call(Usage(10_000, 1000))
        assert pushed(server, subscription, lambda status: status["direct"]["calls"] == 2)["inclusive"]["usd"] == 0.9
        (home / ".config/costline/prices.toml").write_text(PRICES.format(30))
        pushed(server, subscription, lambda status: status["inclusive"]["usd"] == 1.2)
        (home / ".config/costline/prices.toml").unlink()
        settles(server, subscription, chat)


def test_an_edited_config_is_pushed_and_a_bad_one_keeps_the_last_good_one(home, tmp_path):
    chat = Claude(home).start().add_call(Usage(100_000))  # $0.30.
    elsewhere = Claude(tmp_path).start().add_call()
    save(home, "config.toml", "[budget")
    with Sidecar(home) as server:
        assert "config.toml" in complaint(server)
        subscription, by_id = server.subscribe(chat.path), server.subscribe({"sessionId": elsewhere.id})
        save(home, "config.toml", '[status]\nsegments = ["model", "budget"]\n[budget]\nchat = 1')
        pushed(
            server,
            subscription,
            lambda status: status["text"] == "claude-sonnet-4-6 · budget ~$0.30/$1.00 · not enforced",
        )
        save(home, "config.toml", "[budget]\nchta = 5")
        assert "chta" in complaint(server)
        chat.add_call(Usage(100_000))
        pushed(
            server,
            subscription,
            lambda status: status["text"] == "claude-sonnet-4-6 · budget ~$0.60/$1.00 · not enforced",
        )
        save(home, "config.toml", f"[roots]\nclaude = ['{tmp_path / '.claude'}']")
        settles(server, by_id, elsewhere)
        assert settles(server, subscription, chat)["budgets"] == []


def test_caps_and_plan_windows_from_other_processes_are_pushed(home):
    chat = Claude(home, clock=time.time() - 60).start().add_call(Usage(100_000))  # $0.30.
    with Sidecar(home) as server, Sidecar(home) as other:
        subscription, idle = server.subscribe(chat.path), server.subscribe({"cwd": "/nowhere"})
        assert run_costline(home, "budget", "0.25", chat.path).returncode == 0
        status = pushed(server, subscription, lambda status: status["budgets"])
        assert (status["budgets"][0]["text"], status["level"]) == ("budget ~$0.30/$0.25", "error")
        assert not server.request("costline/gate", by_file(chat))["allow"]
        other.request("costline/budget", {**by_file(chat), "cap": "off"})
        pushed(server, subscription, lambda status: not status["budgets"])
        assert server.request("costline/gate", by_file(chat))["allow"]
        for cap in (7, 8):  # The second comes too soon for a breakdown, and a target with no chat must still get it.
            other.request("costline/budget", {**by_file(chat), "scope": "day", "cap": cap})
            pushed(server, idle, lambda status, cap=cap: [each["cap"] for each in status["budgets"]] == [cap])
        pushed(server, idle, lambda breakdown: [each["cap"] for each in breakdown["budgets"]] == [8], "breakdown")
        other.request("costline/windows", {"agent": "claude", "windows": [{"minutes": 300, "percent": 62}]})
        assert "62%/5h" in pushed(server, subscription, lambda status: status["windows"])["text"]
        settles(server, subscription, chat)


def test_a_chat_with_no_file_yet_has_the_caps_of_the_workspace(home):
    (home / "shop").mkdir()
    (home / "shop/.costline.toml").write_text("[budget]\nchat = 1\n")
    with Sidecar(home, initialize=False) as server:
        server.initialize(rootPath=str(home / "shop"))
        found = server.request("costline/budget", {"target": {"file": str(Claude(home).path)}})

    assert [budget["text"] for budget in found["budgets"]] == ["budget —/$1.00"]


def test_what_another_process_puts_in_the_ledger_reaches_a_daily_cap_without_a_rescan(home):
    run_costline(home, "budget", "--day", "5")
    with launch(home, "no_rescan") as server:
        subscription = server.subscribe(Claude(home, clock=time.time()).start().path, ["status"])
        server.drain()
        run_costline(home, "status", Pi(home, clock=time.time()).start().add_call(Usage(100_000)).path)
        pushed(server, subscription, lambda status: status["budgets"][0]["spent"]["usd"] == 0.3)
