import os
import time

import pytest

from costline.chats.chat import Chat
from costline.chats.finders import ById
from costline.chats.folder_finder import ByFolder
from costline.runtime.jobs import finish
from costline.runtime.services import Services
from tests.support.folders import age_folders
from tests.support.homes import AGENTS, Claude, Codex, Pi
from tests.support.looking import look, report, sessions, write_settings
from tests.support.recordings import summary_faults


def found_by(finder):
    finish(finder.update())
    return finder.seed and finder.seed.path


def test_a_folder_stands_for_the_chat_last_prompted_in_or_under_it(home):
    now, shop = time.time(), home / "shop"
    busy = Claude(home, shop, clock=now - 3000).start()
    prompted = Codex(home, shop / "api", clock=now - 2000).start()
    Pi(home, home / "shop-blog", clock=now - 1000).start()
    busy.clock = now - 500
    busy.add_call().spawn().add_call()
    assert found_by(ByFolder(Services(), str(shop))) == str(prompted.path)

    busy.add_prompt()
    assert found_by(ByFolder(Services(), str(shop))) == str(busy.path)


def test_a_folder_with_no_chat_looks_upward_only_within_its_repository(home):
    (home / "shop/src/cart").mkdir(parents=True)
    chat = Pi(home, home / "shop").start()
    Pi(home, home, clock=time.time() - 60).start()
    assert found_by(ByFolder(Services(), str(home / "shop/src/cart"))) is None

    (home / "shop/.git").mkdir()
    assert found_by(ByFolder(Services(), str(home / "shop/src/cart"))) == str(chat.path)


@pytest.mark.parametrize(
    ("inner", "marker"),
    [("trees/fix", "file"), ("vendor/lib", "folder"), (".claude/worktrees/fix", "removed")],
)
def test_a_folder_does_not_reach_into_another_worktree_or_repository(home, inner, marker):
    shop = home / "shop"
    (shop / ".git").mkdir(parents=True)
    if marker == "file":
        (shop / inner).mkdir(parents=True)
        (shop / inner / ".git").write_text(f"gitdir: {shop}/.git/worktrees/fix\n")
    elif marker == "folder":
        (shop / inner / ".git").mkdir(parents=True)
    own = Claude(home, shop, clock=time.time() - 3000).start()
    nested = Claude(home, shop / inner, clock=time.time() - 100).start()

    assert found_by(ByFolder(Services(), str(shop))) == str(own.path)
    if marker != "removed":
        assert found_by(ByFolder(Services(), str(shop / inner))) == str(nested.path)


@pytest.mark.parametrize("kind", AGENTS.values(), ids=AGENTS)
def test_an_id_finds_its_chat_even_once_the_file_is_gone(kind, home):
    chat = kind(home).start().add_call()
    kind(home).start()
    assert found_by(ById(Services(), chat.id)) == str(chat.path)

    look(chat.path)
    chat.path.unlink()
    assert found_by(ById(Services(), chat.id)) == str(chat.path)
    assert found_by(ById(Services(), "nobody")) is None


@pytest.mark.parametrize(
    ("kind", "folder", "variable"),
    [
        (Pi, ".pi/agent", "PI_CODING_AGENT_DIR"),
        (Claude, ".claude", "CLAUDE_CONFIG_DIR"),
        (Codex, ".codex", "CODEX_HOME"),
    ],
)
@pytest.mark.parametrize("way", ["variable", "config", "link"])
def test_an_agents_folder_is_found_wherever_it_is_said_to_be(kind, folder, variable, way, home, monkeypatch):
    chat = kind(home).start().add_call()
    chat.spawn().add_call()
    moved = (home / folder).rename(home / "a, b")
    if way == "variable":
        monkeypatch.setenv(variable, str(moved))
    elif way == "config":
        write_settings(home, f'[roots]\n{kind.agent} = ["~/a, b"]\n')
    else:
        (home / folder).symlink_to(moved, target_is_directory=True)
        (moved / ("projects" if kind is Claude else "sessions") / "loop").symlink_to(home, target_is_directory=True)

    [listed] = sessions()
    assert summary_faults(listed, chat.truth()) == []
    assert summary_faults(look(listed["session"]["file"]), chat.truth()) == []


@pytest.mark.parametrize("kind", AGENTS.values(), ids=AGENTS)
def test_a_chat_outside_the_roots_can_be_looked_at_and_stays_out_of_reports(kind, home):
    chat = kind(home / "from-a-colleague").start().add_call()
    chat.spawn().add_call()

    assert summary_faults(look(chat.path), chat.truth()) == []
    assert report()["total"]["label"] == "absent"


@pytest.mark.parametrize("kind", AGENTS.values(), ids=AGENTS)
def test_a_subagent_is_a_target_by_its_file_or_its_place_in_the_tree(kind, home):
    chat = kind(home).start().add_call()
    child = chat.spawn().add_call().add_call()
    child.spawn().add_call()
    first = look(chat.path)["tree"][0]

    for found in (look(child.path), look(chat.path, subagent=first["target"]["subagent"])):
        assert summary_faults(found, child.truth()) == []
        assert len(found["calls"]) == 2


@pytest.mark.parametrize("kind", [Claude, Codex])
def test_depth_has_no_limit(kind, home):
    chat = last = kind(home).start().add_call()
    for _ in range(150):
        last = last.spawn().add_call()
    found = look(chat.path)

    assert summary_faults(found, chat.truth()) == []
    assert [node["depth"] for node in found["tree"]] == list(range(1, 151))


def test_a_folder_recorded_on_another_system_matches_nothing_here(home, monkeypatch):
    Pi(home, "/" if os.name == "nt" else r"C:\work").start()
    monkeypatch.chdir(home)

    assert (found_by(ByFolder(Services(), str(home))), sessions(cwd=str(home))) == (None, [])


@pytest.mark.parametrize("kind", [Pi, Claude, Codex])
def test_a_search_that_is_remembered_still_finds_resumed_and_new_chats(kind, home, monkeypatch):
    monkeypatch.setattr("costline.ingest.discovery._MANY_SOURCES", 3)
    now, shop = time.time(), home / "shop"
    older = kind(home, shop, clock=now - 5000).start().add_call()
    newer = kind(home, shop / "api", clock=now - 4000).start().add_call()
    elsewhere = [kind(home, home / f"shop{number}", clock=now - 3000).start() for number in range(3)]
    age_folders(home)
    assert found_by(ByFolder(Services(is_brief=True), str(shop))) == str(newer.path)

    looked_at, real_stat = [], os.stat
    with monkeypatch.context() as patch:
        patch.setattr(os, "stat", lambda path, **options: looked_at.append(path) or real_stat(path, **options))
        assert found_by(ByFolder(Services(is_brief=True), str(shop))) == str(newer.path)
    assert str(older.path) in looked_at
    assert not {str(chat.path) for chat in elsewhere}.intersection(looked_at)

    older.clock = now - 2000
    older.add_prompt()
    assert found_by(ByFolder(Services(is_brief=True), str(shop))) == str(older.path)
    newest = kind(home, shop, clock=now - 1000).start()
    assert found_by(ByFolder(Services(is_brief=True), str(shop))) == str(newest.path)
    assert found_by(ByFolder(Services(is_brief=True), str(home / "shop1"))) == str(elsewhere[1].path)


def test_a_header_that_an_earlier_reader_stored_is_read_again(home, monkeypatch):
    chat = Codex(home, home / "blog").start()
    assert found_by(ByFolder(Services(), str(home / "shop"))) is None

    # The edit stands for what only the later reader can see.
    chat.path.write_text(chat.path.read_text().replace("/blog", "/shop"))
    agent = type(Services().agent("codex"))
    monkeypatch.setattr(agent, "version", agent.version + 1)
    assert found_by(ByFolder(Services(), str(home / "shop"))) == str(chat.path)


def test_a_subagents_file_leads_to_its_chat_with_no_search_of_other_projects(home):
    parent = Claude(home, home / "shop").start().add_call()
    subagent = parent.spawn().add_call()
    other = Claude(home, home / "blog").start().add_call()
    chat = Chat(Services(), str(subagent.path), "claude")
    finish(chat.update())
    assert chat.tree.root.id == parent.id
    assert not chat.sessions.discovery.has_listed(str(other.path))
