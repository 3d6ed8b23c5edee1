"""A command remembers which files cannot belong to a chat. That must never cost it one that does."""

import os
import random
import time

import pytest

from tests.support.folders import age_folders
from tests.support.homes import Codex, Pi, totals
from tests.support.looking import Onlooker, report
from tests.support.recordings import recordings, summary_faults


@pytest.fixture(autouse=True)
def _remember_every_search(monkeypatch):
    monkeypatch.setattr("costline.ingest.discovery._MANY_SOURCES", 0)


def brief_look(home, path):
    age_folders(home)
    onlooker = Onlooker(path, is_brief=True).refresh()
    found = onlooker.everything()
    onlooker.services.close()
    return found


@pytest.mark.parametrize("recording", [*recordings("pi"), *recordings("codex")], ids=str)
def test_a_look_after_each_new_piece_ends_at_the_true_totals(recording, home):
    files = recording.chat_files(home)
    for _ in recording.arrive(home, random.Random(recording.name), lambda path, data: [len(data) // 2]):
        for file in filter(os.path.exists, files):
            brief_look(home, file)
    for file, root in zip(files, recording.roots, strict=True):
        assert summary_faults(brief_look(home, file), root) == []


@pytest.mark.parametrize("kind", [Pi, Codex])
def test_a_subagent_that_came_and_went_between_two_looks_counts(kind, home):
    chat = kind(home).start().add_call()
    kind(home).start().add_call()
    brief_look(home, chat.path)

    child = chat.spawn().add_call()
    report()
    child.path.unlink()
    for _ in range(2):
        assert brief_look(home, chat.path)["inclusive"]["calls"] == totals(chat.tree())["calls"]


@pytest.mark.parametrize("kind", [Pi, Codex])
def test_the_folders_of_other_chats_are_not_listed_again(kind, home, monkeypatch):
    chat = kind(home, "/home/dev/shop", clock=time.time() - 3600).start().add_call()
    other = kind(home, "/home/dev/blog", clock=time.time() - 9 * 86_400).start().add_call()
    brief_look(home, chat.path)

    listed, scandir = [], os.scandir
    onlooker = Onlooker(chat.path, is_brief=True)
    monkeypatch.setattr(os, "scandir", lambda folder: listed.append(folder) or scandir(folder))
    assert onlooker.refresh().status()["inclusive"]["calls"] == 1
    assert str(other.path.parent) not in listed
