"""No cap may seem to protect where nothing enforces it."""

import json
import subprocess
import sys
import time

import pytest

from costline.agents.claude import enforcement as claude_enforcement
from costline.install import client_states
from tests.support.homes import Claude, Codex, Pi
from tests.support.looking import glance, look, write_settings
from tests.support.sidecar import Sidecar, run_costline

# What Codex 0.177.4 recorded when these hooks were trusted.
HOLDING_HOOK = {"type": "command", "command": "costline hook codex", "timeout": 315360000, "statusMessage": "Paused"}
TRUSTED_HASH = "sha256:35d52b9d885aa5e26cdb4f67cc9f9a7518a903a6c1a0b74bba383c83498a8c43"
PROMPT_HOOK = {"type": "command", "command": "costline hook codex", "timeout": 30}
PROMPT_HASH = "sha256:3492a78d5b595161085c57b89218da035ac703ffef2c532328087ca8919c8d6c"


@pytest.fixture(autouse=True)
def capped(home, monkeypatch):
    write_settings(home, "[budget]\nchat = 5\n")
    (home / "shop").mkdir()
    monkeypatch.chdir(home / "shop")
    monkeypatch.setattr(claude_enforcement, "MANAGED_FOLDER", str(home / "managed"))


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))


def why_unenforced(chat):
    status = glance(chat.path)
    [budget] = status["budgets"]
    assert ("not enforced" in status["text"]) == bool(budget["unenforced"])
    return budget["unenforced"]


@pytest.mark.parametrize("kind", [Pi, Claude, Codex], ids=lambda kind: kind.agent)
def test_with_no_client_that_is_said_where_a_cap_is_set_or_shown(home, kind):
    chat = kind(home).start().add_call()
    cure = f"run `costline install {kind.agent}`"
    assert cure in why_unenforced(chat)
    assert cure in look(chat.path)["notes"][-1]
    assert cure in run_costline(home, "budget", "2", chat.path).stdout
    assert cure in run_costline(home, "budget", "--day", "2").stdout


@pytest.mark.parametrize("kind", [Pi, Claude], ids=lambda kind: kind.agent)
def test_an_installed_client_enforces(home, kind):
    run_costline(home, "install", kind.agent)
    assert why_unenforced(kind(home).start().add_call()) is None


def test_a_periods_cap_on_a_machine_with_no_chats_needs_some_client(home):
    assert "Not enforced" in run_costline(home, "budget", "--day", "2").stdout
    run_costline(home, "install", "claude")
    assert "Not enforced" not in run_costline(home, "budget", "--day").stdout


def test_a_periods_cap_names_every_agent_in_use_that_it_cannot_stop(home):
    run_costline(home, "install", "claude")
    chat = Claude(home).start().add_call()
    Pi(home).start().add_call()
    answer = run_costline(home, "budget", "--week", "9", chat.path).stdout
    assert [line.partition(":")[0] for line in answer.splitlines() if "enforced" in line] == ["Not enforced in Pi"]


def test_a_client_that_says_it_enforces_is_believed_wherever_it_was_loaded_from(home):
    chat = Pi(home).start().add_call()
    with Sidecar(home) as server:
        subscribed = server.request("costline/subscribe", {"target": {"file": str(chat.path)}, "topics": ["status"]})
        server.request("costline/hint", {**subscribed, "enforcesCaps": True})
        assert server.request("costline/status", subscribed)["budgets"][0]["unenforced"] is None


@pytest.mark.parametrize(
    ("file", "settings"),
    [
        ("managed/managed-settings.json", {"strictKnownMarketplaces": []}),
        ("managed/managed-settings.d/10-hooks.json", {"allowManagedHooksOnly": True}),
        (".claude/settings.json", {"enabledPlugins": {"costline@skills-dir": False}}),
        ("shop/.claude/settings.json", {"disableAllHooks": True}),
        ("shop/.claude/settings.local.json", {"disableAllHooks": True}),
    ],
)
def test_claude_settings_that_switch_the_plugin_off_are_named(home, file, settings):
    run_costline(home, "install", "claude")
    save(home / file, settings)
    for said in (why_unenforced(Claude(home, home / "shop").start()), client_states()["claude"]):
        assert next(iter(settings)) in said
        assert str(home / file) in said


def test_claude_settings_that_leave_the_plugin_on_are_not(home):
    run_costline(home, "install", "claude")
    save(home / "managed/managed-settings.json", {"strictKnownMarketplaces": [{"source": "skills-dir"}]})
    save(home / "shop/.claude/settings.json", {"disableAllHooks": True, "allowManagedHooksOnly": True})
    save(home / "shop/.claude/settings.local.json", {"disableAllHooks": False, "enabledPlugins": []})
    assert why_unenforced(Claude(home, home / "shop").start()) is None


@pytest.mark.parametrize("options", [["--bare"], ["--setting-sources", "project"], ["--setting-sources=local,project"]])
def test_a_claude_code_that_runs_without_plugins_is_named(home, options):
    run_costline(home, "install", "claude")
    chat = Claude(home, home / "shop").start()
    waiting = ["claude", "-c", "import sys; sys.stdin.read()", *options]
    with subprocess.Popen(waiting, executable=sys.executable, stdin=subprocess.PIPE) as process:
        assert f"process {process.pid} runs in this folder with" in run_costline(home, "budget", chat.path).stdout
    assert "Not enforced" not in run_costline(home, "budget", chat.path).stdout


def set_up_codex(home, event, hook, state, before=""):
    save(home / ".codex/hooks.json", {"hooks": {event[0]: [{"hooks": [hook]}]}})
    save(home / ".codex/config.toml", f'{before}\n[hooks.state."{home}/.codex/hooks.json:{event[1]}:0:0"]\n{state}\n')
    return Codex(home).start()


HOLDING = "PreModelRequest", "pre_model_request"
TRUSTED = f'trusted_hash = "{TRUSTED_HASH}"'


def test_a_trusted_codex_hook_enforces(home):
    assert why_unenforced(set_up_codex(home, HOLDING, HOLDING_HOOK, TRUSTED)) is None


@pytest.mark.parametrize(
    ("hook", "state", "before", "cause"),
    [
        (HOLDING_HOOK, "", "", "not yet trusted"),
        (HOLDING_HOOK | {"command": "/moved/costline hook codex"}, TRUSTED, "", "not yet trusted"),
        (HOLDING_HOOK, f"{TRUSTED}\nenabled = false", "", "switched off"),
        (HOLDING_HOOK, TRUSTED, "features.hooks = false", "[features]"),
    ],
)
def test_a_codex_hook_that_would_not_run_is_named(home, hook, state, before, cause):
    assert cause in why_unenforced(set_up_codex(home, HOLDING, hook, state, before))


def test_the_hooks_of_the_first_release_are_out_of_date_also_in_their_own_answers(home):
    event = "UserPromptSubmit", "user_prompt_submit"
    chat = set_up_codex(home, event, PROMPT_HOOK, f'trusted_hash = "{PROMPT_HASH}"')
    assert "cannot stop a running turn" in why_unenforced(chat)
    assert client_states()["codex"].startswith("out of date")
    typed = {"hook_event_name": event[0], "transcript_path": str(chat.path), "prompt": "costline budget 2"}
    assert "cannot stop a running turn" in run_costline(home, "hook", "codex", stdin=typed).stdout


def test_a_chat_that_spends_and_never_asks_is_named_although_the_settings_are_in_order(home):
    run_costline(home, "install", "claude")
    earlier, chat = Claude(home).start().add_call(), Claude(home, clock=time.time() + 60).start()
    assert (why_unenforced(earlier), why_unenforced(chat)) == (None, None)
    assert "without asking costline" in why_unenforced(chat.add_call())

    event = {"hook_event_name": "UserPromptSubmit", "session_id": chat.id, "transcript_path": str(chat.path)}
    run_costline(home, "hook", "claude", stdin=event)
    assert why_unenforced(chat) is None
