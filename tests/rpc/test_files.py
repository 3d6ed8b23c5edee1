"""Whatever happens to files and watches under a subscription, the totals end exact."""

import os
import shutil
import sys

import pytest

from tests.rpc.checks import by_file, every_agent, launch, posix_only, pushed, sent_to, settles
from tests.support import zstd
from tests.support.homes import AGENTS, Claude, Codex, Pi, Usage
from tests.support.recordings import append, summary_faults, totals_faults
from tests.support.sidecar import Sidecar


def subscribe_each_way(server, chat):
    return [server.subscribe(each) for each in ({"file": str(chat.path)}, {"sessionId": chat.id}, {"cwd": chat.cwd})]


@every_agent
def test_a_half_written_line_waits_and_one_that_lacks_only_its_newline_counts_once(server, start, agent):
    chat = start(agent).add_call()
    subscription, before, data = server.subscribe(chat.path), chat.truth(), chat.call()
    append(chat.path, data[:50])
    halfway = server.request("costline/cost", {"subscription": subscription})
    assert summary_faults(halfway, before) == []
    end = data.index(b"\n", data.index(b'"usage"'))
    append(chat.path, data[50:end])
    settles(server, subscription, chat)
    append(chat.path, data[end:])
    settles(server, subscription, chat.add_call())
    assert {each["direct"]["label"] for each in sent_to(server, subscription, "status")} <= {"reported", "estimate"}


@every_agent
@pytest.mark.parametrize("way", ["truncated", "replaced", "rewritten to the same size"])
def test_a_file_that_does_not_only_grow_keeps_the_calls_that_were_seen(server, start, agent, way):
    chat = start(agent).add_call()
    opening = chat.path.read_bytes()
    subscription = server.subscribe(chat.add_prompt("x" * 20_000).add_call(Usage(1000, 100)).path)
    if way == "truncated":
        os.truncate(chat.path, len(opening))
    elif way == "replaced":
        draft = chat.path.with_suffix(".tmp")
        draft.write_bytes(opening + chat.call(Usage(2000, 200)) + chat.call())
        draft.replace(chat.path)
    else:
        status = chat.path.stat()
        with chat.path.open("r+b") as file:
            # JSON allows spaces before a line's end.
            file.write((opening + chat.call(Usage(2000, 0)).rstrip()).ljust(status.st_size - 1) + b"\n")
        assert chat.path.stat().st_size == status.st_size
    for _ in range(2):
        assert server.wait(lambda: not summary_faults(server.latest[subscription, "status"], chat.truth()))
        chat.add_call()


def test_a_claude_chat_is_followed_when_cd_moves_it(server, start, tmp_path):
    chat = start(Claude).add_call()
    child = chat.spawn().add_call()
    subscriptions, old = subscribe_each_way(server, chat), chat.path
    chat.cwd = str(tmp_path / "moved")
    chat.path.parent.mkdir()
    old.rename(chat.path)
    old.with_suffix("").rename(chat.path.with_suffix(""))
    chat.add_prompt().add_call()
    child.add_call()
    for subscription in subscriptions:
        session = settles(server, subscription, chat)["session"]
        assert (session["file"], session["gone"]) == (str(chat.path), False)


def test_a_codex_chat_is_followed_when_it_is_archived_compressed_and_restored(server, start, shared_home):
    chat = start(Codex).add_call()
    child = chat.spawn().add_call()
    subscriptions = subscribe_each_way(server, chat)

    def is_followed_to(path):
        child.add_call()
        for subscription in subscriptions:
            pushed(server, subscription, lambda status: status["session"]["file"] == str(path))
            assert not settles(server, subscription, chat)["session"]["gone"]

    archived = shared_home / ".codex/archived_sessions" / chat.path.name
    archived.parent.mkdir(exist_ok=True)
    is_followed_to(chat.path.rename(archived))
    data, packed = archived.read_bytes(), archived.with_suffix(".jsonl.zst")
    packed.write_bytes(zstd.compress(data))
    archived.unlink()
    is_followed_to(packed)
    chat.path.write_bytes(data)
    packed.unlink()
    is_followed_to(chat.add_call().path)


@pytest.mark.parametrize("remove", [shutil.rmtree, lambda path: path.rename(f"{path}.old")], ids=["deleted", "moved"])
def test_chats_keep_their_figures_when_their_roots_go_and_are_followed_when_those_are_made_again(home, remove):
    chats = [agent(home, f"/work/{name}").start().add_call() for name, agent in AGENTS.items()]
    with Sidecar(home) as server:
        followed = [(chat, each) for chat in chats for each in subscribe_each_way(server, chat)]
        contents = [chat.path.read_bytes() for chat in chats]
        for name in AGENTS:
            remove(home / f".{name}")
        for chat, subscription in followed:
            pushed(server, subscription, lambda status: status["session"]["gone"])
            settles(server, subscription, chat)
        for chat, data in zip(chats, contents, strict=True):
            append(chat.path, data + chat.call())
        for _ in range(2):
            for chat, subscription in followed:
                assert not settles(server, subscription, chat)["session"]["gone"]
            for chat in chats:
                chat.spawn().add_call()


@posix_only
def test_linked_roots_link_loops_and_named_pipes_change_nothing(home, tmp_path):
    chats = []
    for name, agent in AGENTS.items():
        (tmp_path / name).mkdir()
        (home / f".{name}").symlink_to(tmp_path / name)
        chats.append(agent(home, f"/work/{name}").start().add_call())
    with launch(home, "no_polling") as server:
        followed = [(chat, each) for chat in chats for each in subscribe_each_way(server, chat)]
        for chat in chats:
            for folder in {chat.path.parent, chat.spawn().add_call().path.parent}:
                (folder / "up").symlink_to("..")
                (folder / "here").symlink_to(".")
                (folder / "loop.jsonl").symlink_to("loop.jsonl")
                os.mkfifo(folder / "x.jsonl")
            chat.add_call()
        for chat, subscription in followed:
            assert settles(server, subscription, chat)["inclusive"]["label"] in ("reported", "estimate")
        for chat in chats:
            for name in ("x.jsonl", "loop.jsonl"):
                assert (
                    server.error("costline/cost", {"target": {"file": str(chat.path.with_name(name))}}).code == -32602
                )
        rows = {row["key"]: row["totals"] for row in server.request("costline/report", {"by": "agent"})["rows"]}
        assert [totals_faults(rows[chat.agent], chat.truth()["inclusive"]) for chat in chats] == [[]] * 3


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_chat_in_a_folder_whose_name_is_not_utf8_is_pushed(server, start):
    chat = start(Claude).add_call()
    path = chat.path.parent.rename(f"{chat.path.parent}-\udce9") / chat.path.name
    subscription = server.subscribe({"sessionId": chat.id})
    append(path, chat.call())
    settles(server, subscription, chat)


def test_a_subscribed_file_that_proves_to_be_no_session_is_reported_once(server, tmp_path):
    chat = Pi(tmp_path)
    subscription = server.subscribe(chat.path)
    append(chat.path, b"shopping list\n")
    server.expect(lambda: server.received("window/showMessage"))
    append(chat.path, b"milk\n")
    assert server.error("costline/status", by_file(chat)).code == -32602
    chat.path.unlink()
    settles(server, subscription, chat.start().add_call())
    (message,) = server.received("window/showMessage")
    assert "not a session file" in message["message"]


@pytest.mark.parametrize("faults", ["no_polling", "exhausted", "silent", "silent,quick_rescan"])
def test_growth_under_a_frozen_time_and_new_files_are_seen_with_hints_alone_or_with_none(home, faults):
    chats = [agent(home, f"/work/{name}").start() for name, agent in AGENTS.items()]
    with launch(home, faults) as server:
        subscriptions = [server.subscribe({"cwd": chat.cwd}) for chat in chats]
        server.drain(0.2)  # Beginning to watch is itself a reason to look.
        # With no append to show that hints are missing, only the rescan can find a new file.
        for chat in chats if "rescan" not in faults else ():
            status = chat.path.stat()
            os.utime(chat.add_call().path, ns=(status.st_atime_ns, status.st_mtime_ns))
        for chat, subscription in zip(chats, subscriptions, strict=True):
            settles(server, subscription, chat)
        chats[0] = Codex(home, chats[0].cwd, chats[0].clock + 5).start().add_call()
        for chat in chats:
            chat.spawn().add_call()
        for chat, subscription in zip(chats, subscriptions, strict=True):
            settles(server, subscription, chat)
        assert "Traceback" not in server.stderr


def test_chats_in_more_folders_than_are_watched_are_all_followed(home, tmp_path):
    chats = [Pi(tmp_path / str(number)).start() for number in range(30)]
    with Sidecar(home) as server:
        subscriptions = [server.subscribe(chat.path, ["status"]) for chat in chats]
        for chat in chats:
            chat.add_call()
        for chat, subscription in zip(chats, subscriptions, strict=True):
            settles(server, subscription, chat)
