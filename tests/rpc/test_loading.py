"""Progress, cancellation, and whatever else can happen in the middle of a large load."""

import random
import time

import pytest

from tests.rpc.checks import by_file, launch, sent_to, settles, until
from tests.support.homes import AGENTS, Pi
from tests.support.recordings import summary_faults
from tests.support.sidecar import TOPICS

CANCELLED = -32800


class Load:
    """A chat of 9 MB, and a server that cannot get past its first block until `release`."""

    def __init__(self, server, home):
        self.server, self.home = server, home
        self.chat = Pi(home).start().add_call()
        self.subscribing = {**by_file(self.chat), "topics": TOPICS}

    def grow(self):
        """In one step, or the server could read it bit by bit."""
        (self.home / "hold").touch()
        more = b"".join(self.chat.prompt("x" * 100_000) + self.chat.call() for _ in range(90))
        (self.home / "draft").write_bytes(self.chat.path.read_bytes() + more)
        (self.home / "draft").replace(self.chat.path)

    def begin(self, method, params):
        self.grow()
        request = self.server.start_request(f"costline/{method}", params)
        self.server.expect(lambda: self.server.received("$/progress"), "progress")
        self.wait()
        return request

    def wait(self):
        until((self.home / "held").exists, "the load to begin")

    def release(self):
        (self.home / "hold").unlink()

    def kinds(self):
        return [each["value"]["kind"] for each in self.server.received("$/progress")]


@pytest.fixture
def load(home):
    with launch(home, "hold,trace,no_polling", initialize=False) as server:
        server.initialize(capabilities={"window": {"workDoneProgress": True}})
        yield Load(server, home)
        assert "Traceback" not in server.stderr


def test_a_load_reports_progress_on_a_token_that_the_server_creates_and_holds_up_nothing_else(load, home):
    server, small = load.server, Pi(home).start()
    request = load.begin("cost", by_file(load.chat))
    subscription = server.subscribe(small.path)
    settles(server, subscription, small.add_call())
    server.send({"id": request, "result": None})  # A stray reply with the id of the running request.
    assert "pi" in server.request("costline/settings")
    assert request not in server.replies
    load.release()
    assert summary_faults(server.reply(request)["result"], load.chat.truth()) == []
    (creation,), progress = server.server_requests, server.received("$/progress")
    assert creation["method"] == "window/workDoneProgress/create"
    assert {each["token"] for each in progress} == {creation["params"]["token"]}
    assert load.kinds() == ["begin", *["report"] * (len(progress) - 2), "end"]
    percentages = [each["value"]["percentage"] for each in progress[:-1]]
    assert percentages == sorted(set(percentages))
    assert (percentages[0], percentages[-1]) == (0, 100)


def test_a_client_without_the_capability_is_sent_no_progress(server, large_chat):
    assert summary_faults(server.request("costline/status", by_file(large_chat)), large_chat.truth()) == []
    assert (server.server_requests, server.notifications) == ([], [])


@pytest.mark.parametrize("method", ["$/cancelRequest", "window/workDoneProgress/cancel"])
def test_a_cancelled_subscribe_ends_its_progress_and_leaves_nothing_open(load, method):
    server = load.server
    request = load.begin("subscribe", {**load.subscribing, "workDoneToken": "mine"})
    load.chat.add_call()
    server.drain(0.1)
    server.notify(method, {"id": request, "token": "mine"})
    assert server.reply(request)["error"]["code"] == CANCELLED
    assert (load.kinds()[-1], server.server_requests) == ("end", [])
    until(lambda: "[closed]" in server.stderr, "the chat to close")
    assert server.error("costline/status", {"subscription": 1}).code == -32602
    load.release()
    settles(server, server.subscribe(load.chat.path), load.chat)
    assert sent_to(server, 1) == []


def test_cancelling_one_of_two_requests_for_a_chat_leaves_the_other_exact(load):
    first = load.begin("cost", by_file(load.chat))
    second = load.server.start_request("costline/cost", by_file(load.chat))
    load.server.notify("$/cancelRequest", {"id": first})
    assert load.server.reply(first)["error"]["code"] == CANCELLED
    load.release()
    assert summary_faults(load.server.reply(second)["result"], load.chat.truth()) == []


def test_a_subscriber_gets_the_changes_that_a_cancelled_request_was_reading(home):
    with launch(home, "hold,silent,no_polling") as server:
        load = Load(server, home)
        subscription = server.subscribe(load.chat.path)
        server.drain()  # Beginning to watch is itself a reason to look.
        load.grow()
        request = server.start_request("costline/cost", by_file(load.chat))
        load.wait()
        server.notify("$/cancelRequest", {"id": request})
        assert server.reply(request)["error"]["code"] == CANCELLED
        load.release()
        settles(server, subscription, load.chat)


def test_writes_during_the_first_load_in_a_folder_that_is_already_watched_are_seen(load, home):
    server, neighbour, root = load.server, Pi(home).start(), load.chat
    watching = server.subscribe(neighbour.path)
    settles(server, watching, neighbour.add_call())
    load.chat = root.spawn()  # The root is read first, and the load then stops in this.
    request = load.begin("subscribe", load.subscribing)
    root.add_call().spawn().add_call()
    settles(server, watching, neighbour.add_call())
    load.release()
    subscription = server.reply(request)["result"]["subscription"]
    server.expect(lambda: (subscription, "breakdown") in server.latest)
    settles(server, subscription, root)


def test_unsubscribing_stops_a_load_that_an_update_began(load, home):
    server = load.server
    subscription = server.subscribe(load.chat.path)
    load.grow()
    load.wait()
    server.request("costline/unsubscribe", {"subscription": subscription})
    server.notifications.clear()

    def has_stopped():
        (home / "held").unlink(missing_ok=True)
        time.sleep(0.1)
        return not (home / "held").exists()

    until(has_stopped, "the load to stop")
    load.release()
    settles(server, server.subscribe(load.chat.path), load.chat)
    assert sent_to(server, subscription) == []


def test_a_folder_can_be_unsubscribed_and_another_subscription_moved_while_its_next_chat_loads(load, home):
    server, first = load.server, Pi(home, clock=time.time() - 1800).start().add_call()
    leaving, staying = (server.subscribe({"cwd": first.cwd}) for _ in range(2))
    load.chat.clock = time.time() - 1700
    load.grow()
    load.wait()
    server.request("costline/unsubscribe", {"subscription": leaving})
    count = len(sent_to(server, leaving))
    assert server.request("costline/status", {"subscription": staying})["session"]["id"] == first.id
    load.release()
    assert settles(server, staying, load.chat)["session"]["id"] == load.chat.id
    assert len(sent_to(server, leaving)) == count


@pytest.mark.parametrize("seed", [1, 2])
def test_a_storm_of_writes_moves_requests_and_cancellations_ends_exact(home, seed):
    rng = random.Random(seed)
    chats = [agent(home, f"/work/{name}", time.time() - 86_400).start() for name, agent in AGENTS.items()]
    latest, followed, pending = chats[0], {}, {}
    targets = [({"cwd": "/work"}, None)]
    targets += [(target, chat) for chat in chats for target in ({"file": str(chat.path)}, {"sessionId": chat.id})]
    with launch(home, "eager,no_polling") as server:

        def collect(requests):
            for request in requests:
                chat, reply = pending.pop(request), server.reply(request)
                assert "result" in reply or reply["error"]["code"] in (CANCELLED, -32602)
                if "subscription" in (reply.get("result") or {}):
                    followed[reply["result"]["subscription"]] = chat

        for step in range(600):
            action, (target, chat), writer = rng.randrange(8), rng.choice(targets), rng.choice(chats)
            if action == 0 or step == 0:
                writer.clock = max(each.clock for each in chats) + 5
                latest = writer.add_prompt()
            elif action == 1:
                (writer.spawn() if rng.random() < 0.2 else rng.choice(writer.tree())).add_call()
            elif action in (2, 3):
                pending[server.start_request("costline/subscribe", {"target": target, "topics": TOPICS})] = chat
            elif action == 4:
                named = {"subscription": rng.choice([*followed])} if followed and step % 2 else {"target": target}
                pending[server.start_request("costline/cost", named)] = None
            elif action == 5 and pending:
                server.notify("$/cancelRequest", {"id": rng.choice([*pending])})
            elif action == 6 and followed:
                followed.pop(leaving := rng.choice([*followed]))
                pending[server.start_request("costline/unsubscribe", {"subscription": leaving})] = None
            else:
                server.drain(0.005)
                collect([*server.replies])
        collect([*pending])
        assert followed
        for subscription, chat in followed.items():
            server.expect(lambda subscription=subscription: (subscription, "breakdown") in server.latest)
            settles(server, subscription, chat or latest)
        assert server.stderr == ""
