"""A stalled client and a long run take no more than the calls held need."""

import json
import sys
import threading
from pathlib import Path

import psutil

from tests.rpc.checks import launch, pushed, settles, until
from tests.support.homes import AGENTS, Pi
from tests.support.sidecar import PATIENCE, Sidecar

MIB = 1 << 20


def test_changes_are_merged_while_the_client_is_not_reading_and_it_catches_up_exactly(home):
    chat = Pi(home).start()
    with launch(home, "trace") as server:
        subscriptions = [server.subscribe(chat.path) for _ in range(50)]
        server.reading.clear()
        server.notifications.clear()
        for _ in range(200):  # Unmerged, these would be pushed as more than 10 MB.
            updates = server.stderr.count("[updated]")
            chat.add_call()
            until(lambda updates=updates: server.stderr.count("[updated]") > updates, "an update")
        server.reading.set()
        for subscription in subscriptions:
            settles(server, subscription, chat)
        trends = server.received("costline/trends")
        assert sum(len(patch["calls"]) for patch in trends) == 50 * 200
        assert len(trends) < 50 * 20
        assert len(json.dumps(server.received("costline/status"))) < MIB


def test_the_server_stops_reading_requests_while_its_replies_pile_up_and_answers_them_all_later(home):
    names = [f"{number:0{MIB}}" for number in range(120)]
    with Sidecar(home) as server:
        server.reading.clear()
        writer = threading.Thread(target=lambda: [server.send({"id": name, "method": "x"}) for name in names])
        writer.start()
        writer.join(1.5)
        assert writer.is_alive()
        server.reading.set()
        assert all(server.reply(name)["error"]["code"] == -32601 for name in names)
        writer.join(PATIENCE)


def holdings(process):
    """Threads, descriptors and inotify watches."""
    watches = 0
    for path in Path(f"/proc/{process.pid}/fdinfo").glob("*"):
        try:
            watches += path.read_text().count("inotify wd:")
        except OSError:
            continue
    return process.num_threads(), process.num_handles() if sys.platform == "win32" else process.num_fds(), watches


def test_after_a_soak_the_threads_watches_descriptors_and_memory_are_back(home):
    chats = [agent(home, f"/work/{name}").start() for name, agent in AGENTS.items()]
    with launch(home, "trace") as server:
        process = psutil.Process(server.process.pid)

        def cycle(count):
            for number in range(count):
                chat = chats[number % 3]
                target = ({"file": str(chat.path)}, {"sessionId": chat.id}, {"cwd": chat.cwd})[number // 3 % 3]
                subscription = server.subscribe(target)
                for _ in range(3):
                    chat.add_call()
                pushed(server, subscription, lambda status, chat=chat: status["direct"]["calls"] == chat.spent["calls"])
                server.request("costline/unsubscribe", {"subscription": subscription})
            until(lambda: server.stderr.count("[closed]") == server.stderr.count("[opened]"), "every chat to close")

        cycle(27)
        server.drain()
        (threads, descriptors, _), memory = holdings(process), process.memory_info().rss
        cycle(150)

        def is_back():
            now = holdings(process)
            return now[0] <= threads and now[1] <= descriptors and now[2] == 0

        until(is_back, f"{threads} threads, {descriptors} descriptors and no watches")
        assert process.memory_info().rss - memory < 10 * MIB
        for chat in chats:
            settles(server, server.subscribe(chat.path), chat)
        assert "Traceback" not in server.stderr
