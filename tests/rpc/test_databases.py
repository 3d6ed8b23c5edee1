"""Chats that share a SQLite database are followed by change events alone, as files are."""

import time
from contextlib import closing

import pytest

from tests.rpc.checks import launch, pushed
from tests.support.homes.opencode import OpenCode1, OpenCode2


@pytest.fixture(params=[OpenCode1, OpenCode2])
def new_chat(request, home):
    with closing(request.param.connect(home)) as database:
        yield lambda: request.param(database, home, clock=time.time()).start()


def test_commits_and_new_subagents_are_pushed(home, new_chat):
    chat = new_chat().add_call()
    with launch(home, "no_polling") as server:
        subscription = server.subscribe(chat.path)
        server.drain()  # Beginning to watch is itself a reason to look.
        for calls in range(2, 8):
            chat.add_call()
            pushed(server, subscription, lambda status, calls=calls: status["inclusive"]["calls"] == calls)
        chat.spawn().add_call()
        pushed(server, subscription, lambda status: (status["subagents"], status["inclusive"]["calls"]) == (1, 8))


def test_the_overview_gets_new_chats_and_their_calls(home, new_chat):
    first = new_chat()
    with launch(home, "no_polling") as server:
        server.request("costline/subscribe", {"topics": ["overview"]})
        server.drain()
        second = new_chat().add_call()
        second.spawn().add_call()
        first.add_call()

        def calls_by_chat():
            rows = [row for overview in server.received("costline/overview")[-1:] for row in overview["chats"]]
            return {row["session"]["id"]: row["inclusive"]["calls"] for row in rows}

        server.expect(lambda: calls_by_chat() == {first.id: 1, second.id: 2})
