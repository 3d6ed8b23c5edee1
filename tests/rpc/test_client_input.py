"""What clients really send: any options, paths in any form, and hints of any size."""

import pytest

from costline.model.history import History
from costline.queries.hints import ClientHints
from tests.rpc.checks import by_file
from tests.support.homes import Claude, Pi
from tests.support.sidecar import Sidecar


@pytest.mark.parametrize("options", ["text", 7, [1], {"statusProgress": "yes", "other": {}}])
def test_initialization_options_may_be_any_value(home, options):
    with Sidecar(home, initialize=False) as server:
        server.initialize(initializationOptions=options)
        assert "pi" in server.request("costline/settings")
        complaints = [each["message"] for each in server.received("window/showMessage")]
        assert ["statusProgress" in complaint for complaint in complaints] == [True] * isinstance(options, dict)


def test_a_target_may_be_a_file_url_or_relative_to_the_workspace_folder(home):
    folder = home / "work" / "my café"
    folder.mkdir(parents=True)
    chat = Claude(home, folder).start().add_call()
    with Sidecar(home, initialize=False) as server:
        server.initialize(rootUri=folder.parent.as_uri())
        for target in ({"cwd": folder.as_uri()}, {"file": chat.path.as_uri()}, {"cwd": "my café"}, {"cwd": "."}):
            assert server.request("costline/status", {"target": target})["session"]["id"] == chat.id
            assert server.latest[server.subscribe(target), "status"]["session"]["id"] == chat.id


@pytest.mark.parametrize("target", [{"cwd": "no/such"}, {"file": "https://box/chat.jsonl"}, {"cwd": "ssh://box/work"}])
def test_a_relative_target_that_leads_nowhere_is_refused(server, target):
    for method in ("costline/status", "costline/subscribe"):
        assert "absolute path" in server.error(method, {"target": target, "topics": ["status"]}).message


def test_only_the_end_of_a_huge_tip_is_looked_up(server, start, monkeypatch):
    chat = start(Pi).add_call()
    tip = "x" * 80_000 + chat.last_id
    subscription = server.subscribe(chat.add_call().path)
    server.request("costline/hint", {"subscription": subscription, "tip": tip})
    server.expect(lambda: len(server.trends[subscription]) == 1)

    monkeypatch.setattr(History, "place_of", lambda _, entry: entry)
    history, hints = History(lambda _: None), ClientHints()
    hints.choose_tip(tip, history)
    assert len(hints.tip(history)) < 1000


def test_one_projects_bad_settings_are_not_in_the_notes_of_another(home):
    broken, sound = (Claude(home, home / name).start().add_call() for name in "ab")
    (home / "a").mkdir()
    (home / "a/.costline.toml").write_text("[budget]\nchatt = 1\n")
    with Sidecar(home) as server:
        assert "chatt" in " ".join(server.request("costline/cost", by_file(broken))["notes"])
        assert server.request("costline/cost", by_file(sound))["notes"] == []
