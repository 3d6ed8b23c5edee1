"""Every recording, through the real server."""

import random
import shutil

import pytest

from tests.support.looking import report
from tests.support.recordings import recordings, summary_faults
from tests.support.sidecar import Sidecar

every_recording = pytest.mark.parametrize("recording", recordings(), ids=str)


def test_no_recording_is_missing():
    counts = {"claude": 28, "codex": 28, "pi": 26, "opencode": 17, "gemini": 15, "copilot": 9, "qwen": 7}
    assert {agent: len(recordings(agent)) for agent in counts} == counts


@every_recording
def test_files_that_were_there_at_the_start_give_the_true_chats_and_totals(recording, home):
    files = recording.lay_out(home)
    with Sidecar(home) as server:
        for file, root in zip(files, recording.roots, strict=True):
            assert summary_faults(server.request("costline/cost", {"target": {"file": str(file)}}), root) == []
            assert server.trends[server.subscribe(file)] or not root["direct"]["calls"]
        chats = server.request("costline/sessions", {})["sessions"]
    listed = {chat["session"]["id"]: chat for chat in chats if chat["inclusive"]["calls"]}
    roots = [root for root in recording.roots if root["inclusive"]["calls"]]
    assert sorted(listed) == sorted(root["session_id"] for root in roots)
    assert len(listed) == sum(bool(chat["inclusive"]["calls"]) for chat in chats)
    assert [fault for root in roots for fault in summary_faults(listed[root["session_id"]], root)] == []


@every_recording
def test_files_that_arrive_in_pieces_settle_on_the_true_totals_and_the_same_trends(recording, home, tmp_path):
    with Sidecar(tmp_path) as server:
        cold_trends = [server.trends[server.subscribe(file)] for file in recording.lay_out(tmp_path)]

    with Sidecar(home) as server:
        subscriptions = [server.subscribe(file) for file in recording.chat_files(home)]
        recording.trickle(home, random.Random(recording.name))

        def faults():
            return [
                f"{topic}: {fault}"
                for subscription, root in zip(subscriptions, recording.roots, strict=True)
                for topic in ("status", "breakdown")
                for fault in recording.live_faults(server.latest[subscription, topic], root)
            ]

        def trends():
            return [server.trends[subscription] for subscription in subscriptions]

        server.wait(lambda: not faults() and trends() == cold_trends, 10)
        server.drain()  # The figures must also stay right.
        assert faults() == []
        assert trends() == cold_trends


@pytest.mark.parametrize("recording", [each for each in recordings() if each.truth["agent"] != "opencode"], ids=str)
def test_no_missing_file_makes_anything_count_twice(recording, home):
    """Another file can then stand in for the missing one, and so can a third. OpenCode's chats share one database."""
    files = recording.files(home)
    recording.lay_out(home)
    for path, data in files.items():
        path.unlink()
        shutil.rmtree(home / ".local/state", ignore_errors=True)
        assert report()["total"]["output"] <= recording.truth["all"]["output"], path
        path.write_bytes(data)
